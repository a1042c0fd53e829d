"""YARN's applications, whether or not they are MapReduce jobs."""

from dataclasses import dataclass
from itertools import groupby
from typing import Self

from minihadoop.console import words
from minihadoop.console.views.preview import log_text
from minihadoop.console.visit import Done, Page, PlainText, Redirect, Visit, unless_away
from minihadoop.mapreduce.history import ids
from minihadoop.mapreduce.spec import APPLICATION_TYPE as MAPREDUCE
from minihadoop.proto.history_pb2 import JobRecord
from minihadoop.proto.mapreduce_pb2 import RUNNING, SUCCEEDED
from minihadoop.yarn.client import ApplicationNotFound
from minihadoop.yarn.reports import ApplicationReport, State

LOG_TAIL_SIZE = 128 << 10
_MAX_PLAIN_LOG_SIZE = 64 << 20


@dataclass(frozen=True)
class Work:
    """A job or another application, as lists and headings show either."""

    application: str
    name: str
    type: str
    user: str
    queue: str
    state: str  # waiting, running, succeeded, failed or killed
    progress: float
    submitted_at: float
    finished_at: float
    waiting_reason: str

    @classmethod
    def of_application(cls, report: ApplicationReport) -> Self:
        state = "waiting" if report.state is State.ACCEPTED else "running"
        return cls(
            report.id,
            report.name,
            report.type,
            report.user,
            report.queue,
            report.final_status.lower() if report.state.is_final else state,
            1.0 if report.succeeded else report.progress,
            report.start_ms / 1000,
            report.finish_ms / 1000,
            report.waiting_reason,
        )

    @classmethod
    def of_job(cls, job: JobRecord) -> Self:
        status = job.status
        phases = [each.progress for each in (status.maps, status.reduces) if each.total]
        is_waiting = status.state == RUNNING and not job.started_at
        return cls(
            job.application,
            job.name,
            MAPREDUCE,
            job.user,
            job.queue,
            "waiting" if is_waiting else words.state(status.state),
            1.0 if status.state == SUCCEEDED else sum(phases) / max(len(phases), 1),
            job.submitted_at,
            job.finished_at,
            status.waiting_reason,
        )

    @property
    def id(self) -> str:
        return ids.job_id(self.application) if self.type == MAPREDUCE else self.application

    @property
    def link(self) -> str:
        return f"/{'jobs' if self.type == MAPREDUCE else 'applications'}/{self.id}"

    @property
    def is_active(self) -> bool:
        return self.state in ("waiting", "running")


def overview(visit: Visit) -> Page:
    application = visit.clients.yarn.application(visit.parts["application"])
    try:
        report = application.report()
        work = Work.of_application(report)
    except ApplicationNotFound:  # a job, and its logs, can outlast the ResourceManager's memory
        job = unless_away(lambda: visit.clients.history.job(application.id))
        if not job:
            raise
        report, work = None, Work.of_job(job)
    files = unless_away(application.log_files) or []
    logs = {key: list(group) for key, group in groupby(files, lambda file: file.container_id)}
    containers = {each.container.id: each for each in application.containers()} if report else {}
    masters = {each.container.id: each for each in report.attempts} if report else {}
    return Page(
        "application.html",
        live=bool(report and not report.cleaned_up),
        work=work,
        report=report,
        part=visit.part_of(sorted(logs.keys() | containers.keys() | masters.keys())),
        containers=containers,
        masters=masters,
        logs=logs,
    )


def log(visit: Visit) -> Page | PlainText:
    application = visit.clients.yarn.application(visit.parts["application"])
    container, name = visit.parts["container"], visit.parts["log"]
    is_plain = "plain" in visit.query
    size = _MAX_PLAIN_LOG_SIZE if is_plain else LOG_TAIL_SIZE
    report = unless_away(application.report)
    chunks = list(application.logs(container=container, name=name, offset=-size))
    if not chunks:
        raise FileNotFoundError(f"{container} has written nothing to {name}.")
    data = b"".join(chunk.data for chunk in chunks)
    if is_plain:
        return PlainText(data)
    return Page(
        "log.html",
        live=bool(report and not report.cleaned_up),
        application=application.id,
        file=chunks[0].file,
        text=log_text(data),
        skipped=chunks[0].offset,
    )


def track(visit: Visit) -> Redirect:
    """To the best page that there is for an application."""
    application = visit.clients.yarn.application(visit.parts["application"])
    report = unless_away(application.report)
    link = Work.of_application(report).link if report else f"/applications/{application.id}"
    return Redirect(link)


def kill(visit: Visit) -> Done:
    application = visit.clients.yarn.application(visit.parts["application"])
    if application.report().state.is_final:
        return Done("It had already ended.")
    report = application.kill("Killed from the console.")
    return Done("Killed." if report.state is State.KILLED else "It had already ended.")

"""A job that has been submitted, and what came of it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from minihadoop.mapreduce.counters import Counters
from minihadoop.mapreduce.errors import JobFailed, JobKilled
from minihadoop.mapreduce.output import OutputFolder
from minihadoop.mapreduce.spec import JobSpec, job_id_of
from minihadoop.proto.mapreduce_pb2 import FAILED, KILLED, RUNNING, SUCCEEDED, JobStatus
from minihadoop.yarn.client import Application, ApplicationReport


@dataclass(frozen=True)
class JobResult:
    id: str
    name: str
    output: str
    elapsed_s: float
    maps: int
    reducers: int
    counters: Counters

    def locality(self) -> str:
        local, rack, other = (
            self.counters[f"{kind}_LOCAL_MAPS"] for kind in ("DATA", "RACK", "OTHER")
        )
        text = f"{local} of {local + rack + other} maps ran beside their data"
        return text + f", {rack} in its rack" * bool(rack) + f", {other} elsewhere" * bool(other)

    def __str__(self) -> str:
        return (
            f"{self.id} ({self.name}) succeeded in {self.elapsed_s:.2f} s: {self.locality()}.\n"
            f"{self.counters}\nOutput directory: {self.output}"
        )


def status_of(report: ApplicationReport) -> JobStatus:
    """The job's status. YARN has the last word on its state, as the master may have died."""
    status = JobStatus.FromString(report.detail)
    states = {"SUCCEEDED": SUCCEEDED, "FAILED": FAILED, "KILLED": KILLED}
    status.state = states.get(report.final_status, RUNNING)
    status.waiting_reason = report.waiting_reason
    if status.state in (FAILED, KILLED):
        status.error = status.error or report.diagnostics
    return status


class RunningJob:
    """As a context manager, it kills the job if the block is left by Ctrl-C or an exit."""

    def __init__(self, application: Application, spec: JobSpec, folder: OutputFolder) -> None:
        self.application = application
        self.id = job_id_of(application.id)
        self.name = spec.name
        self.output = spec.output
        self._submitted_at = spec.submitted_at
        self._folder = folder
        self._final: JobStatus | None = None
        self._ended_at = 0.0

    def status(self) -> JobStatus:
        return self._final or self._noting(status_of(self.application.report()))

    def done(self) -> bool:
        return self.status().state != RUNNING

    def watch(self) -> Iterator[JobStatus]:
        """The status whenever it changes, to the end of the job."""
        for report in self.application.watch():
            yield self._noting(status_of(report))

    def wait(self) -> JobResult:
        """Raises JobFailed unless the job succeeds."""
        final = self._final or self._noting(status_of(self.application.wait()))
        if final.state == KILLED:
            raise JobKilled(f"{self.id} ({self.name}) was killed. {final.error}".rstrip())
        if final.state == FAILED:
            raise JobFailed(f"{self.id} ({self.name}) failed. {final.error}")
        return JobResult(
            id=self.id,
            name=self.name,
            output=self.output,
            elapsed_s=self._ended_at - self._submitted_at,
            maps=final.maps.total,
            reducers=final.reduces.total,
            counters=Counters(final.counters),
        )

    def kill(self) -> None:
        self.application.kill()
        self._noting(status_of(self.application.wait()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        if kind and not issubclass(kind, Exception) and not self._final:
            self.kill()

    def _noting(self, status: JobStatus) -> JobStatus:
        if status.state != RUNNING and not self._final:
            self._final, self._ended_at = status, time.time()
            if status.state != SUCCEEDED:
                self._folder.abandon(job_has_ended=True)
        return status

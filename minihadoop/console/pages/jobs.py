"""MapReduce jobs, running and past, and their attempts."""

import re
import time
from collections.abc import Callable
from typing import Any

from minihadoop.console import words
from minihadoop.console.pages.applications import LOG_TAIL_SIZE, Work
from minihadoop.console.views import balance, timeline
from minihadoop.console.views.preview import log_text
from minihadoop.console.visit import Page, PlainText, Visit, unless_away
from minihadoop.mapreduce.counters import Counters
from minihadoop.mapreduce.history import ids
from minihadoop.mapreduce.history.client import UnknownJob
from minihadoop.mapreduce.history.tasks import phase_counters
from minihadoop.proto.history_pb2 import JobRecord
from minihadoop.proto.mapreduce_pb2 import (
    FAILED,
    KILLED,
    OFF_RACK,
    RACK_LOCAL,
    RUNNING,
    AttemptRecord,
)

# A job's last attempts reach the history server a moment after its end does.
_SETTLING_S = 10.0
_SECRET = re.compile(r"secret|passw|token|credential|(access|account|api|private)[._-]?key", re.I)
_FILTERS: dict[str, Callable[[AttemptRecord], bool]] = {
    "maps": lambda each: each.is_map,
    "reducers": lambda each: not each.is_map,
    "running": lambda each: each.state == RUNNING,
    "failed": lambda each: each.state == FAILED,
    "killed": lambda each: each.state == KILLED,
    "remote": lambda each: each.locality in (RACK_LOCAL, OFF_RACK),
    "speculative": lambda each: each.speculative,
}


def listing(visit: Visit) -> Page:
    clients = visit.clients
    jobs, applications = unless_away(clients.history.jobs), unless_away(clients.yarn.applications)
    if jobs is None and applications is None:
        applications = clients.yarn.applications()  # to say why
    known = {job.application: Work.of_job(job) for job in jobs or ()}
    known |= {each.id: Work.of_application(each) for each in applications or ()}
    wanted = visit.query.get("q", "").strip().casefold()
    found = [
        work
        for work in sorted(known.values(), key=lambda w: (not w.is_active, -w.submitted_at))
        if wanted in f"{work.name} {work.id} {work.application} {work.user} {work.queue}".casefold()
    ]
    states = ("running", "waiting", "succeeded", "failed", "killed")
    groups = {state: [work for work in found if work.state == state] for state in states}
    return Page(
        "jobs.html",
        any_known=bool(known),
        away="history server" if jobs is None else "ResourceManager" * (applications is None),
        total=len(found),
        groups=groups,
        part=visit.part_of(groups.get(visit.query.get("show", ""), found), 50),
    )


def overview(visit: Visit) -> Page:
    job = visit.clients.history.job(visit.parts["job"])
    found, now = list(visit.clients.history.attempts(job.id)), job.finished_at or time.time()
    start, end = visit.number("from"), visit.number("to")
    window = timeline.Window(start, end) if end > start else None
    failures = [each for each in found if each.state == FAILED]
    return _page(
        "job.html",
        job,
        timeline=timeline.lay_out(found, job.started_at or job.submitted_at, now, window),
        shuffle=balance.shuffle_of(found),
        shuffled_share=balance.shuffled_share(found, job.status.reduces.total),
        spreads=balance.spreads(found, now),
        failures=sorted(failures, key=lambda each: each.finished_at),
        totals=Counters(job.status.counters),
    )


def attempts(visit: Visit) -> Page:
    job = visit.clients.history.job(visit.parts["job"])
    found, now = list(visit.clients.history.attempts(job.id)), job.finished_at or time.time()
    if visit.query.get("order") == "slowest":
        found.sort(key=lambda each: each.started_at - (each.finished_at or now))
    groups = {name: list(filter(wanted, found)) for name, wanted in _FILTERS.items()}
    part = visit.part_of(groups.get(visit.query.get("show", ""), found))
    return _page("attempts.html", job, total=len(found), groups=groups, part=part)


def counters(visit: Visit) -> Page:
    job = visit.clients.history.job(visit.parts["job"])
    maps, reduces = phase_counters(visit.clients.history.tasks(job.id))
    totals = Counters(job.status.counters).groups()
    return _page("counters.html", job, totals=totals, maps=maps.groups(), reduces=reduces.groups())


def settings(visit: Visit) -> Page:
    job = visit.clients.history.job(visit.parts["job"])
    shown = {name: None if _SECRET.search(name) else job.settings[name] for name in job.settings}
    return _page("settings.html", job, settings=sorted(shown.items()))


def attempt(visit: Visit) -> Page:
    history, attempt_id = visit.clients.history, visit.parts["attempt"]
    job = history.job(visit.parts["job"])
    siblings = list(history.attempts(job.id, ids.task_id(attempt_id)))
    found = next((each for each in siblings if each.id == attempt_id), None)
    if not found:
        raise UnknownJob(f"{job.id} has no attempt {attempt_id}.")
    logs = unless_away(lambda: history.logs(job.id, attempt_id)) or {}
    ended_at = found.finished_at or time.time()
    return Page(
        "attempt.html",
        live=time.time() < ended_at + _SETTLING_S,
        work=Work.of_job(job),
        attempt=found,
        ended_at=ended_at,
        siblings=siblings,
        counters=Counters(found.progress.counters).groups(),
        logs={
            name: (log_text(data[-LOG_TAIL_SIZE:]), max(len(data) - LOG_TAIL_SIZE, 0))
            for name, data in sorted(logs.items())
            if data and name in ("stdout", "stderr")
        },
        title=f"{words.task(found)}, attempt {siblings.index(found) + 1}",
    )


def attempt_log(visit: Visit) -> PlainText:
    logs = visit.clients.history.logs(visit.parts["job"], visit.parts["attempt"])
    return PlainText(logs[visit.parts["log"]])


def _page(template: str, job: JobRecord, **values: Any) -> Page:
    work = Work.of_job(job)
    live = work.is_active or time.time() < job.finished_at + _SETTLING_S
    return Page(template, live=live, job=job, work=work, **values)

"""Joining the two accounts of a job: its master's, which is full, and YARN's, which is final.

A job is *settled* once YARN has said how it ended. Nothing changes its state after that.
"""

import copy
from dataclasses import dataclass

from minihadoop.mapreduce.client.running import status_of
from minihadoop.mapreduce.spec import job_id_of
from minihadoop.proto.history_pb2 import JobRecord
from minihadoop.proto.mapreduce_pb2 import FAILED, KILLED, RUNNING, AttemptRecord
from minihadoop.yarn.reports import ApplicationReport


@dataclass(frozen=True)
class Account:
    job: JobRecord
    settled: bool = False


def told_by_master(known: Account | None, told: JobRecord) -> Account | None:
    """None if the word is stale: a later master has spoken, or this one has since said its last."""
    if not known:
        return Account(told)
    before = known.job
    has_finished = bool(before.finished_at) and not known.settled
    if (told.master_attempt, bool(told.finished_at)) < (before.master_attempt, has_finished):
        return None
    job = copy.copy(told)
    job.queue = before.queue or told.queue  # YARN knows the default queue, and of moves
    job.started_at = before.started_at or told.started_at
    if known.settled:
        job.finished_at = before.finished_at
        job.status.CopyFrom(before.status)
    return Account(job, known.settled)


def told_by_yarn(known: Account | None, report: ApplicationReport) -> Account:
    if known and known.settled:
        return known
    job = copy.copy(known.job) if known else _first_heard_of(report)
    job.queue = report.queue
    if report.attempts and not job.started_at:
        job.started_at = report.attempts[0].start_ms / 1000
    status = status_of(report)
    job.status.waiting_reason = status.waiting_reason
    if status.state == RUNNING:
        return Account(job)
    if report.detail:
        job.status.CopyFrom(status)
    job.status.state, job.status.error = status.state, status.error
    return _settled(job, report.finish_ms / 1000)


def forgotten_by_yarn(known: Account, now: float) -> Account:
    job = copy.copy(known.job)
    if job.status.state == RUNNING:
        job.status.state = FAILED
        job.status.error = "The ResourceManager no longer knows the job, and its end is not known."
    return _settled(job, job.finished_at or now)


def cut_short(attempt: AttemptRecord, why: str, now: float) -> AttemptRecord:
    """What became of an attempt whose master could not say."""
    ended = copy.copy(attempt)
    ended.state, ended.error, ended.finished_at = KILLED, why, max(now, attempt.started_at)
    return ended


def _first_heard_of(report: ApplicationReport) -> JobRecord:
    return JobRecord(
        id=job_id_of(report.id),
        application=report.id,
        name=report.name,
        user=report.user,
        submitted_at=report.start_ms / 1000,
    )


def _settled(job: JobRecord, finished_at: float) -> Account:
    job.finished_at = finished_at
    job.status.maps.running = job.status.reduces.running = 0
    job.status.waiting_reason = ""
    return Account(job, settled=True)

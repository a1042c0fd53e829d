"""Asking about jobs, running or past."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from typing import Self

from minihadoop.common.config import Config, load_config
from minihadoop.common.rpc import channel
from minihadoop.mapreduce.history import ids
from minihadoop.mapreduce.history.errors import UnknownJob
from minihadoop.mapreduce.history.logs import attempts_share
from minihadoop.mapreduce.history.tasks import TaskRecord, tasks_of
from minihadoop.proto.history_pb2 import AttemptQuery, JobId, JobQuery, JobRecord
from minihadoop.proto.history_pb2_grpc import JobHistoryStub
from minihadoop.proto.mapreduce_pb2 import RUNNING, AttemptRecord, State
from minihadoop.yarn.client import ApplicationNotFound, YarnClient

__all__ = ["HistoryClient", "TaskRecord", "UnknownJob"]


class HistoryClient:
    """Blocking and thread-safe. A job's id may be given as its application's."""

    def __init__(self, config: Config | None = None, *, user: str | None = None) -> None:
        self.config = config or load_config()
        self._user = user
        self._channel = channel(self.config, self.config.historyserver, "history server")
        self._stub = JobHistoryStub(self._channel)

    def close(self) -> None:
        self._channel.close()
        if "yarn" in vars(self):
            self.yarn.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @cached_property
    def yarn(self) -> YarnClient:
        return YarnClient(self.config, user=self._user)

    def jobs(self, user: str = "", running_only: bool = False, limit: int = 0) -> list[JobRecord]:
        """Newest first, without their settings, counters and failed attempts."""
        query = JobQuery(user=user, running_only=running_only, limit=min(limit, 1 << 30))
        return [job for page in self._stub.ListJobs(query) for job in page.jobs]

    def job(self, job_id: str) -> JobRecord:
        return self._stub.GetJob(JobId(id=ids.job_id(job_id)))

    def attempts(self, job_id: str, of: str = "") -> Iterator[AttemptRecord]:
        """By id. `of` narrows them to "m", "r", one task or one attempt."""
        job_id = ids.job_id(job_id)
        query = AttemptQuery(job=job_id, prefix=ids.attempt_prefix(job_id, of))
        attempts = (each for page in self._stub.ListAttempts(query) for each in page.attempts)
        return (each for each in attempts if each.id == of or not of.startswith("attempt_"))

    def tasks(self, job_id: str, of: str = "") -> list[TaskRecord]:
        return tasks_of(self.attempts(job_id, of))

    def logs(self, job_id: str, attempt_id: str) -> dict[str, bytes]:
        """What the attempt wrote to `stdout` and to `stderr`. YARN keeps these for a time."""
        job = self.job(job_id)
        found = [each for each in self.attempts(job.id, attempt_id) if each.id == attempt_id]
        if not found:
            raise UnknownJob(
                f"{job.id} has no attempt {attempt_id}. "
                f"`mapred job -history all {job.id}` lists its attempts."
            )
        chunks = self.yarn.application(job.application).logs(container=found[0].container)
        logs = {"stdout": b"", "stderr": b""}
        with suppress(ApplicationNotFound):
            for name, file in groupby(chunks, lambda chunk: chunk.file.name):
                logs[name] = attempts_share(attempt_id, (chunk.data for chunk in file))
        return logs

    def kill(self, job_id: str) -> State.ValueType:
        """Returns the state that the job was in: RUNNING, if this is what ended it."""
        application = self.yarn.application(ids.application_id(ids.job_id(job_id)))
        with suppress(ApplicationNotFound):
            if not application.report().state.is_final and not application.kill().succeeded:
                return RUNNING
        return self.job(job_id).status.state

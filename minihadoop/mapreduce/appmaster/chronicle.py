"""The master's link to the history server, which also lets a later master keep finished tasks.

A job never waits for that server, nor fails for want of it: what cannot be recalled is run again.
"""

import copy
import threading
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from minihadoop.common.config import Config
from minihadoop.common.errors import MiniHadoopError
from minihadoop.common.rpc import channel
from minihadoop.proto.history_pb2 import AttemptQuery, JobRecord, JobUpdate
from minihadoop.proto.history_pb2_grpc import JobHistoryStub
from minihadoop.proto.mapreduce_pb2 import AttemptRecord, JobStatus

_DEADLINE_S = 3.0
_ATTEMPTS_PER_UPDATE = 500


class Chronicle:
    def __init__(self, config: Config, job: JobRecord) -> None:
        self._job = job
        self._stub = JobHistoryStub(
            channel(config, config.historyserver, "history server", retry=False)
        )
        self._unsent: dict[str, AttemptRecord] = {}
        self._noting, self._sending = threading.Lock(), threading.Lock()

    def recall(self) -> list[AttemptRecord]:
        """The attempts of the job's earlier masters."""
        with suppress(MiniHadoopError):
            pages = self._stub.ListAttempts(
                AttemptQuery(job=self._job.id), timeout=10 * _DEADLINE_S
            )
            return [attempt for page in pages for attempt in page.attempts]
        return []

    def note(
        self, status: JobStatus, attempts: Iterable[AttemptRecord], ended_at: float = 0
    ) -> None:
        with self._noting:
            self._job.status.CopyFrom(status)
            self._job.finished_at = ended_at
            self._unsent |= {attempt.id: copy.copy(attempt) for attempt in attempts}

    def send_soon(self) -> None:
        if not self._sending.locked():
            threading.Thread(target=self.send, daemon=True).start()

    def send(self) -> None:
        with self._sending, suppress(MiniHadoopError):
            while True:
                with self._noting:
                    attempts = list(islice(self._unsent.values(), _ATTEMPTS_PER_UPDATE))
                    update = JobUpdate(job=self._job, attempts=attempts)
                self._stub.Record(update, timeout=_DEADLINE_S)
                with self._noting:
                    for attempt in attempts:
                        if self._unsent[attempt.id] is attempt:
                            del self._unsent[attempt.id]
                if len(attempts) < _ATTEMPTS_PER_UPDATE:
                    return

"""The Job History Server: it hears from jobs' masters, follows YARN, and answers questions."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from typing import TYPE_CHECKING, ClassVar, TypeVar, TypeVarTuple

from minihadoop.common.daemon import Daemon
from minihadoop.common.errors import InvalidRequest, MiniHadoopError, Retriable
from minihadoop.common.rpc import Context, aio_channel
from minihadoop.mapreduce.history import ids
from minihadoop.mapreduce.history.errors import HistoryUnavailable, UnknownJob
from minihadoop.mapreduce.history.store import PAGE_SIZE, Store
from minihadoop.mapreduce.spec import APPLICATION_TYPE
from minihadoop.proto import yarn_pb2
from minihadoop.proto.common_pb2 import Empty
from minihadoop.proto.history_pb2 import (
    AttemptPage,
    AttemptQuery,
    JobId,
    JobPage,
    JobQuery,
    JobRecord,
    JobUpdate,
)
from minihadoop.proto.yarn_pb2_grpc import ResourceManagerStub
from minihadoop.yarn import wire
from minihadoop.yarn.errors import ApplicationNotFound
from minihadoop.yarn.reports import ApplicationReport

if TYPE_CHECKING:
    from minihadoop.proto.yarn_pb2_grpc import ResourceManagerAsyncStub

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

STORE_FILE = "history.db"
_RECONNECT_S = 0.25
_EXPIRY_PERIOD_S = 60.0
# How long a question waits for YARN's word before it is answered from the store alone.
_YARN_DEADLINE_S = 2.0


def main(daemon: Daemon) -> None:
    daemon.run(serve(daemon))


@asynccontextmanager
async def serve(daemon: Daemon) -> AsyncIterator[None]:
    config = daemon.config
    store = Store(daemon.folder / STORE_FILE, config.mapreduce)
    with closing(store), ThreadPoolExecutor(1, "store") as disk:
        async with aio_channel(
            config, config.addresses("resourcemanager"), "ResourceManager", retry=False
        ) as rm:
            history = History(store, disk, ResourceManagerStub(rm))
            daemon.spawn(history.expire_jobs(config.mapreduce.history_retention_s))
            daemon.spawn(history.follow_yarn())
            await daemon.listen(config.historyserver, history)
            yield


class History:
    SERVICE: ClassVar[str] = "minihadoop.mapreduce.JobHistory"

    def __init__(
        self, store: Store, disk: ThreadPoolExecutor, yarn: "ResourceManagerAsyncStub"
    ) -> None:
        self._store = store
        self._disk = disk
        self._yarn = yarn

    async def Record(self, update: JobUpdate, context: Context) -> Empty:
        if ids.job_id(update.job.id) != update.job.id:
            raise InvalidRequest(f"{update.job.id!r} is not a job's id.")
        await self._stored(self._store.record, update)
        return Empty()

    async def GetJob(self, request: JobId, context: Context) -> JobRecord:
        job_id = ids.job_id(request.id)
        account = await self._stored(self._store.account, job_id)
        if not (account and account.settled):
            # Whoever has just submitted or killed it must find that here.
            with suppress(Retriable):
                await self._ask_yarn(job_id)
            account = await self._stored(self._store.account, job_id)
        if not account:
            raise UnknownJob(f"Could not find job {request.id}")
        return account.job

    async def ListJobs(self, query: JobQuery, context: Context) -> AsyncIterator[JobPage]:
        for page in _pages(await self._stored(self._store.summaries, query)):
            yield page

    async def ListAttempts(
        self, query: AttemptQuery, context: Context
    ) -> AsyncIterator[AttemptPage]:
        after = ""
        while True:
            page = await self._stored(self._store.attempts, query.job, query.prefix, after)
            if not page.attempts:
                return
            yield page
            after = page.attempts[-1].id

    async def follow_yarn(self) -> None:
        """Each connection begins with all that YARN knows, so nothing is missed between two."""
        while True:
            try:
                await self._follow()
            except Retriable:
                await asyncio.sleep(_RECONNECT_S)
            except MiniHadoopError as error:
                log.warning("cannot follow the ResourceManager: %s", error)
                await asyncio.sleep(20 * _RECONNECT_S)

    async def expire_jobs(self, retention_s: float) -> None:
        while True:
            with suppress(HistoryUnavailable):
                await self._stored(self._store.expire, time.time())
            await asyncio.sleep(min(_EXPIRY_PERIOD_S, retention_s / 2))

    async def _follow(self) -> None:
        for job_id in await self._stored(self._store.unsettled):
            await self._ask_yarn(job_id)
        stream = self._yarn.WatchApplications(yarn_pb2.ApplicationType(type=APPLICATION_TYPE))
        try:
            async for report in stream:
                await self._heard(report)
        finally:
            stream.cancel()

    async def _ask_yarn(self, job_id: str) -> None:
        request = yarn_pb2.ApplicationId(id=ids.application_id(job_id))
        try:
            await self._heard(await self._yarn.GetApplication(request, timeout=_YARN_DEADLINE_S))
        except ApplicationNotFound:
            await self._stored(self._store.give_up, job_id, time.time())

    async def _heard(self, message: yarn_pb2.ApplicationReport) -> None:
        if message.type == APPLICATION_TYPE:
            report = wire.decode(message, ApplicationReport)
            await self._stored(self._store.follow, report, time.time())

    async def _stored(
        self, action: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._disk, action, *arguments)
        except sqlite3.DatabaseError as error:
            raise HistoryUnavailable(
                f"The history server cannot use its {STORE_FILE}: {error}. Free some disk; or, if "
                "the file is damaged, stop the server and move the file away."
            ) from None


def _pages(jobs: Sequence[JobRecord]) -> Iterator[JobPage]:
    page, size = JobPage(), 0
    for job in jobs:
        page.jobs.append(job)
        if (size := size + job.ByteSize()) >= PAGE_SIZE:
            yield page
            page, size = JobPage(), 0
    yield page

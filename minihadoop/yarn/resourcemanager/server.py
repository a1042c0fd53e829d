"""The ResourceManager daemon."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from minihadoop.common.audit import AuditLog
from minihadoop.common.daemon import Daemon
from minihadoop.common.journal import Journal, LocalJournal
from minihadoop.yarn.resourcemanager import housekeeping, reporting
from minihadoop.yarn.resourcemanager.dispatch import Dispatcher
from minihadoop.yarn.resourcemanager.service import ClientService
from minihadoop.yarn.resourcemanager.sessions import SessionService
from minihadoop.yarn.storage import Storage

# Only deadlines wait for a tick: expiry, the end of a locality wait, preemption.
_TICK_S = 0.1


def main(daemon: Daemon) -> None:
    daemon.run(serve(daemon))


@asynccontextmanager
async def serve(daemon: Daemon) -> AsyncIterator[None]:
    with (
        closing(LocalJournal(daemon.folder / "journal")) as journal,
        closing(AuditLog(daemon.folder)) as audit,
    ):
        dispatcher = await start_dispatcher(daemon, journal)
        daemon.metrics = lambda: reporting.metrics(dispatcher.core.tables)
        await daemon.listen(
            daemon.config.resourcemanager,
            ClientService(dispatcher, audit),
            SessionService(dispatcher),
        )
        yield


async def start_dispatcher(daemon: Daemon, journal: Journal) -> Dispatcher:
    storage = Storage(daemon.config)
    dispatcher = Dispatcher(daemon, journal, storage)
    dispatcher.settle()
    await dispatcher.durable()
    daemon.every(_TICK_S, dispatcher.tick)
    daemon.spawn(housekeeping.sweep_logs(storage, daemon.config.yarn))
    return dispatcher

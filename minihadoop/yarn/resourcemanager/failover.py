"""The ResourceManager daemon of a cluster with failover.

Its journal is short, and nodes and masters restate the rest, so a standby loads only on winning.
"""

from contextlib import closing
from functools import partial

from minihadoop.common.audit import AuditLog
from minihadoop.common.daemon import Daemon
from minihadoop.common.failover.master import Master, run_master
from minihadoop.yarn.resourcemanager import reporting
from minihadoop.yarn.resourcemanager.server import start_dispatcher
from minihadoop.yarn.resourcemanager.service import ClientService
from minihadoop.yarn.resourcemanager.sessions import SessionService


def main(daemon: Daemon) -> None:
    with closing(AuditLog(daemon.folder)) as audit:
        run_master(daemon, (ClientService, SessionService), partial(_career, audit))


async def _career(audit: AuditLog, master: Master) -> None:
    await master.find_journal(list)
    await master.stand_by(master.journal.look)
    await master.insist(master.journal.load)
    dispatcher = await start_dispatcher(master.daemon, master.journal)
    master.serve(
        partial(reporting.metrics, dispatcher.core.tables),
        ClientService(dispatcher, audit),
        SessionService(dispatcher),
    )

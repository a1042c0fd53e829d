"""The NameNode daemon of a cluster with failover."""

import asyncio
from contextlib import closing
from functools import partial
from typing import Any

from minihadoop.common.audit import AuditLog
from minihadoop.common.config.ha import MEMBERS
from minihadoop.common.daemon import Daemon
from minihadoop.common.failover.journal import EtcdJournal
from minihadoop.common.failover.master import Master, run_master
from minihadoop.hdfs.namenode.admin_service import AdminService
from minihadoop.hdfs.namenode.client_service import ClientService
from minihadoop.hdfs.namenode.keeper import Keeper, next_serial
from minihadoop.hdfs.namenode.server import first_pages, load_core, metrics
from minihadoop.hdfs.namenode.standby import Follower
from minihadoop.hdfs.namenode.steward import Steward
from minihadoop.hdfs.wire.namenode import ClientProtocol, serve_clients
from minihadoop.proto.namenode_admin_pb2 import Term

# How long clients are kept waiting for the DataNodes' fresh reports.
_REPORTS_S = 0.5


def main(daemon: Daemon) -> None:
    with closing(AuditLog(daemon.folder)) as audit:
        run_master(daemon, (ClientService, AdminService, Steward), partial(_career, audit))


async def _career(audit: AuditLog, master: Master) -> None:
    daemon, journal = master.daemon, master.journal
    address = daemon.config.hdfs_addresses[MEMBERS["namenode"].index(master.name)]
    admit: Any = partial(master.admit, ClientProtocol.SERVICE)
    await serve_clients(daemon, address, admit)
    await master.find_journal(first_pages)
    await master.insist(journal.load)
    core = await asyncio.to_thread(load_core, daemon, *journal.recover())
    follower = Follower(daemon, core, journal)
    master.open(follower)
    daemon.metrics = follower.metrics
    await master.stand_by(follower.follow)

    nodes, last_old_session = await follower.dismiss_nodes(), core.namespace.nodes.sessions
    core.replicator.nodes_changed()
    keeper = _ActiveKeeper(daemon, core, journal, audit if core.config.audit_log else None)
    steward = Steward(daemon, keeper, Term(journal=journal.id, epoch=journal.epoch))
    master.open(steward)
    steward.start()
    await keeper.wait_for(
        lambda: all(node.session > last_old_session and node.vouched is None for node in nodes),
        _REPORTS_S,
    )
    daemon.every(core.config.heartbeat_s, keeper.notice_checkpoint)
    clients = ClientService(keeper, steward)
    services = clients, AdminService(keeper), ClientProtocol(keeper, clients)
    master.serve(partial(metrics, keeper), *services)


class _ActiveKeeper(Keeper):
    """Leaves checkpoints to the standby, while there is one."""

    journal: EtcdJournal
    FULL = (
        "etcd is nearly full, so the NameNode accepts only deletions. Raise `ha.etcd_quota`, or "
        "delete files with `hdfs dfs -rm -skipTrash`"
    )
    _noticed_revision = 0

    @property
    def checkpoint_due(self) -> bool:
        return not self.journal.has_standby and super().checkpoint_due

    async def checkpoint(self) -> None:
        await super().checkpoint()
        self._noticed_revision = self.journal.view.checkpoint_revision

    def notice_checkpoint(self) -> None:
        """A new serial number has the DataNodes fetch what the standby has stored."""
        if self._noticed_revision != (revision := self.journal.view.checkpoint_revision):
            self._noticed_revision = revision
            self.core.checkpoint_serial = next_serial(self.core)

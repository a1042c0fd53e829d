"""Safeguards to take out of a round's daemons, to show that the checker then objects.

Each patches the product, and gives the one fault, with its target, that the safeguard is there for.
"""

from contextlib import contextmanager

from minihadoop.cluster.processes import poll
from minihadoop.cluster.roles import DaemonId
from minihadoop.common import disk
from minihadoop.common.failover.admin import Masters
from minihadoop.common.failover.etcd import put
from minihadoop.common.failover.store import Store
from minihadoop.common.journal import local
from minihadoop.hdfs.datanode import replica
from tests.chaos.faults import cut_power, freeze
from tests.chaos.lab import NODES, SETTINGS
from tests.chaos.machines import CLIENT
from tests.support import wait_until


class _Unsynced:
    """In place of the module `disk`. Names are still synced, but not what files hold."""

    def __getattr__(self, name):
        return id if name in ("sync", "sync_files") else getattr(disk, name)


def without_journal_sync(ledger):
    local.disk = _Unsynced()
    # Else a checkpoint might happen to save what the journal did not.
    SETTINGS["hdfs"]["checkpoint_period_s"] = 3600
    return cut_power, ["master1"]


def without_replica_sync(ledger):
    replica.disk = _Unsynced()
    return cut_power, NODES


def without_fencing(ledger):
    def append(store, epoch, number, value):
        store._etcd.transact([], [put(store._keys.slot(number), value)])

    Store.append, Store.confirm = append, lambda store, epoch: None
    return return_to_deposed_master, ledger


@contextmanager
def return_to_deposed_master(lab, dice, ledger):
    """Clients work with a new active NameNode, and can then reach only the one that it replaced."""
    masters = Masters(lab.config, "namenode")
    old = DaemonId("namenode", masters.active())
    new_host = lab.host_of[DaemonId("namenode", masters.other(old.node))]
    with freeze(lab, dice, old):
        wait_until(lambda: masters.state(masters.other(old.node)).state == "active", 60)
        enough = ledger.counts["changes"] + 30
        wait_until(lambda: ledger.counts["changes"] >= enough, 60)
    with lab.network.dropping([(CLIENT, new_host)]):
        poll(lambda: ledger.objections, 30)
    yield True


SABOTAGES = {
    "journal sync": without_journal_sync,
    "replica sync": without_replica_sync,
    "fencing": without_fencing,
}

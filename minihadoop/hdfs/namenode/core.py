"""The NameNode's parts put together, with no I/O: calls and the time go in, and transactions,
commands and recoveries come out."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping

from minihadoop.common.config.hdfs import HdfsConfig
from minihadoop.hdfs.namenode import edits, image, trash
from minihadoop.hdfs.namenode.edits import Outcome, Transaction
from minihadoop.hdfs.namenode.leases import Leases, Recovery
from minihadoop.hdfs.namenode.membership import Membership
from minihadoop.hdfs.namenode.namespace import Namespace
from minihadoop.hdfs.namenode.permissions import Users
from minihadoop.hdfs.namenode.placement import Placer
from minihadoop.hdfs.namenode.replication import Replicator
from minihadoop.hdfs.namenode.safe_mode import Safety
from minihadoop.hdfs.namenode.tree import Tree
from minihadoop.hdfs.namenode.writes import Writes

# What is remembered of calls, for their retries.
_CALLS_KEPT = 200_000
_CALL_LIFE_MS = 600_000
# How many files or blocks a step of background work may touch: some milliseconds' worth.
_STEP = 5000


class Core:
    def __init__(
        self,
        namespace: Namespace,
        calls: Mapping[bytes, Outcome],
        config: HdfsConfig,
        superuser: str,
        clock: Callable[[], float],
    ) -> None:
        self.namespace = namespace
        self.calls = OrderedDict(calls)
        self.config = config
        self.clock = clock
        self.checkpoint_serial = 0
        self.users = Users(config, superuser)
        self.tree = Tree(namespace, config)
        self.placer = Placer(namespace.nodes, config, clock)
        self.leases = Leases(namespace, config, clock)
        self.writes = Writes(namespace, self.tree, self.leases, self.placer, config, clock)
        self.replicator = Replicator(namespace, self.placer, config, clock)
        self.membership = Membership(namespace, self.replicator, config, clock)
        self.safety = Safety(namespace, config, clock)
        self._trash_due_at = 0.0
        self.replicator.nodes_changed()
        self.safety.update()

    @classmethod
    def load(
        cls,
        pages: Iterator[bytes],
        entries: Iterator[bytes],
        config: HdfsConfig,
        superuser: str,
        clock: Callable[[], float],
    ) -> "Core":
        header = image.read_header(next(pages))
        namespace, calls = image.load(header, pages)
        replay(namespace, calls, map(edits.decode, entries))
        core = cls(namespace, calls, config, superuser, clock)
        core.checkpoint_serial = header.serial
        return core

    def commit(self, call_id: bytes = b"", outcome: Outcome | None = None) -> Transaction | None:
        """Close the transaction under way, if it changed anything.

        A call that changed nothing is remembered too: a late copy of it might find work to do.
        """
        namespace = self.namespace
        if call_id and outcome:
            self.calls[call_id] = outcome
        if not namespace.unjournaled:
            return None
        changes, namespace.unjournaled = namespace.unjournaled, []
        if not (call_id and outcome):
            return Transaction(namespace.time_ms, changes)
        return Transaction(namespace.time_ms, changes, call_id, outcome)

    @property
    def has_work(self) -> bool:
        """Whether `work` should be called again at once, rather than on the next tick."""
        if self.safety.starting:
            return False
        treatable = not self.safety.on and self.replicator.has_work
        return bool(self.namespace.doomed) or not self.replicator.surveyed or treatable

    def work(self) -> None:
        """A step of what needs no edit."""
        self.safety.update()
        if not self.safety.starting:
            self.namespace.reap(_STEP)
            self.replicator.survey(_STEP)
        if not self.safety.on and self.replicator.surveyed:
            self.replicator.treat(_STEP)

    def tick(self) -> list[Recovery]:
        """What falls due with time."""
        self.forget_old_calls()
        if self.safety.on:
            return []
        self.writes.expire_reservations()
        self.membership.retire_drained()
        if (interval_s := self.config.trash_interval_s) and self.clock() >= self._trash_due_at:
            self._trash_due_at = self.clock() + min(interval_s / trash.ROLLS_PER_INTERVAL, 60)
            trash.empty(self.namespace, interval_s)
        return self.leases.due_recoveries()

    def spread_checkpoint(self) -> None:
        """Ask nodes to fetch the last checkpoint until enough have it, old keepers first."""
        nodes = [node for node in self.namespace.nodes if self.placer.accepts(node, 1)]
        nodes.sort(key=lambda node: -node.checkpoint)
        for node in nodes[: self.config.checkpoint_copies]:
            if node.checkpoint != self.checkpoint_serial:
                self.namespace.nodes.commands(node).keep_checkpoint = self.checkpoint_serial

    def forget_old_calls(self) -> None:
        too_old = self.namespace.time_ms - _CALL_LIFE_MS
        while self.calls and (
            len(self.calls) > _CALLS_KEPT or next(iter(self.calls.values())).time_ms < too_old
        ):
            self.calls.popitem(last=False)

    def check_invariants(self) -> None:
        self.namespace.check_invariants()
        if not self.safety.starting:
            self.replicator.check_invariants()


def replay(
    namespace: Namespace, calls: dict[bytes, Outcome], transactions: Iterable[Transaction]
) -> None:
    """Redo what the journal records. Every block's health is to be surveyed afterwards."""
    for transaction in transactions:
        namespace.time_ms = transaction.time_ms
        for edit in transaction.edits:
            namespace.apply(edit)
        if transaction.outcome:
            calls[transaction.call_id] = transaction.outcome
    while namespace.doomed:
        namespace.reap(_STEP)
    namespace.blocks.next_id = namespace.block_id_limit
    namespace.blocks.changed.clear()

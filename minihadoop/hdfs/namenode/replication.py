"""Keeping every block at its number of replicas: the most endangered are copied first."""

from collections import Counter
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from minihadoop.common.config.hdfs import HdfsConfig
from minihadoop.hdfs.namenode.inodes import Block
from minihadoop.hdfs.namenode.namespace import Namespace
from minihadoop.hdfs.namenode.nodes import DataNode, bits_of
from minihadoop.hdfs.namenode.placement import Placer

COPIES_PER_NODE = 32


class Ailment(IntEnum):
    """Those that can be treated come first, in the order of their urgency."""

    ENDANGERED = 0  # one more failure would lose it
    UNDER_REPLICATED = 1
    MISPLACED = 2  # all in one rack
    SURPLUS = 3  # or with damaged replicas to clear away
    SHORT_OF_NODES = 4  # under-replicated, and on every live node
    MISSING = 5


class _Copy(NamedTuple):
    target: DataNode
    session: int


class Replicator:
    def __init__(
        self, namespace: Namespace, placer: Placer, config: HdfsConfig, clock: Callable[[], float]
    ) -> None:
        self._blocks = namespace.blocks
        self._nodes = namespace.nodes
        self._placer = placer
        self._clock = clock
        self._retry_s = 3 * config.heartbeat_s
        self.ailing: dict[int, Ailment] = {}
        self.counts: Counter[Ailment] = Counter()
        self.copies: dict[int, _Copy] = {}
        # For blocks that the balancer moves: the node to take them from.
        self.leaving: dict[int, DataNode] = {}
        self._queues: list[set[int]] = [set() for _ in range(Ailment.SHORT_OF_NODES)]
        self._unswept: list[Block] = []
        # Blocks for which nothing can be done just now.
        self._deferred: set[int] = set()
        self._retry_at = 0.0

    @property
    def surveyed(self) -> bool:
        """Whether `ailing` is up to date."""
        return not self._unswept and not self._blocks.changed

    @property
    def has_work(self) -> bool:
        return any(self._queues[Ailment.SURPLUS :]) or (any(self._queues) and self._has_slots())

    def nodes_changed(self) -> None:
        self._unswept = list(self._blocks.by_id.values())
        for block_id, (target, session) in list(self.copies.items()):
            if target.session != session or not target.live:
                self.copy_ended(block_id, target)

    def copy_ended(self, block_id: int, target: DataNode) -> None:
        if block_id not in self.copies or self.copies[block_id].target is not target:
            return
        del self.copies[block_id]
        block = self._blocks.by_id.get(block_id)
        if block and block.holders & target.bit:
            self._blocks.changed.add(block_id)
        else:
            self.leaving.pop(block_id, None)
            self._deferred.add(block_id)

    def survey(self, budget: int) -> None:
        """Look again at up to `budget` blocks of those that may have changed."""
        changed = self._blocks.changed
        for _ in range(min(budget, len(changed))):
            self._review(changed.pop())
        # A sweep meets the same few combinations again and again.
        healthy: set[tuple[int, int]] = set()
        swept, self._unswept[-budget:] = self._unswept[-budget:], []
        for block in swept:
            kind = block.holders, block.replication
            if kind not in healthy or block.id in self.ailing or block.id in self._blocks.damaged:
                self._review(block.id)
                if self._diagnose(block) is None:
                    healthy.add(kind)

    def treat(self, budget: int) -> None:
        if self._clock() >= self._retry_at:
            self._retry_at = self._clock() + self._retry_s
            self._blocks.changed |= self._deferred
            self._deferred = set()
        for ailment, queue in enumerate(self._queues):
            while queue and budget and (ailment == Ailment.SURPLUS or self._has_slots()):
                budget -= 1
                self._review(block_id := queue.pop())  # nothing is done on old knowledge
                if block_id in queue:
                    queue.remove(block_id)
                    treatment = self._trim if ailment == Ailment.SURPLUS else self._replicate
                    if not treatment(self._blocks.by_id[block_id]):
                        self._deferred.add(block_id)

    def copy(self, block: Block, target: DataNode) -> bool:
        """Have `target` fetch the block. It replaces a damaged replica only once it has it all."""
        sources = [node for node in self._nodes.of(block.holders) if self._placer.responsive(node)]
        if sources:
            order = self._nodes.commands(target).copy.add(
                sources=[node.endpoint for node in sources]
            )
            order.block.id, order.block.stamp, order.block.size = block.id, block.stamp, block.size
            self.copies[block.id] = _Copy(target, target.session)
        return bool(sources)

    def depends_on(self, node: DataNode) -> bool:
        """Whether data would be less safe without `node`, which is out of service."""
        if not self.surveyed or any(node.name in each.nodes for each in self._blocks.open.values()):
            return True
        return any(
            ailment != Ailment.SURPLUS and self._blocks.by_id[block_id].holders & node.bit
            for block_id, ailment in self.ailing.items()
        )

    def _has_slots(self) -> bool:
        return len(self.copies) < COPIES_PER_NODE * self._nodes.counted.bit_count()

    def _wanted(self, block: Block) -> int:
        return max(min(block.replication, self._nodes.in_service.bit_count()), 1)

    def _diagnose(self, block: Block) -> Ailment | None:
        nodes = self._nodes
        if not block.holders & nodes.live:
            return Ailment.MISSING
        counted = block.holders & nodes.counted
        count, wanted = counted.bit_count(), self._wanted(block)
        if count < wanted:
            if counted == nodes.counted:
                return Ailment.SHORT_OF_NODES
            return Ailment.ENDANGERED if count <= 1 else Ailment.UNDER_REPLICATED
        if count > wanted or self._blocks.damaged.get(block.id, 0) & nodes.live:
            return Ailment.SURPLUS
        if wanted > 1 and nodes.rack_count > 1 and len(nodes.racks(counted)) == 1:
            return Ailment.MISPLACED
        return None

    def _review(self, block_id: int) -> None:
        if (former := self.ailing.pop(block_id, None)) is not None:
            self.counts[former] -= 1
            if former < len(self._queues):
                self._queues[former].discard(block_id)
        block = None if block_id in self._blocks.open else self._blocks.by_id.get(block_id)
        ailment = self._diagnose(block) if block else None
        if ailment is not None:
            self.ailing[block_id] = ailment
            self.counts[ailment] += 1
            if ailment < len(self._queues) and block_id not in self.copies:
                self._queues[ailment].add(block_id)
        if self.leaving and ailment != Ailment.SURPLUS and block_id not in self.copies:
            self.leaving.pop(block_id, None)

    def _replicate(self, block: Block) -> bool:
        counted = block.holders & self._nodes.counted
        avoid = bits_of(node for node in self._nodes if block.id in node.deleting)
        targets = self._placer.choose(1, block.size, beside=counted, avoid=avoid)
        if targets and self.ailing[block.id] == Ailment.MISPLACED:
            targets = [node for node in targets if node.rack not in self._nodes.racks(counted)]
        return bool(targets) and self.copy(block, targets[0])

    def _trim(self, block: Block) -> bool:
        """Drop replicas only on the fresh word of all the nodes that are to keep theirs."""
        keepers = self._nodes.of(block.holders & self._nodes.counted)
        if not all(self._placer.responsive(node) and node.vouched is None for node in keepers):
            return False
        for node in self._nodes.of(self._blocks.damaged.get(block.id, 0) & self._nodes.live):
            self._blocks.drop_replica(block, node)
        leaving, wanted = self.leaving.pop(block.id, None), self._wanted(block)

        def dispensability(node: DataNode) -> tuple[bool, bool, float]:
            spread = wanted == 1 or len({each.rack for each in keepers if each is not node}) > 1
            return spread, node is leaving, node.usage.used / max(node.usage.capacity, 1)

        while len(keepers) > wanted:
            keepers.remove(node := max(keepers, key=dispensability))
            node.usage.used -= min(block.size, node.usage.used)  # until its next heartbeat
            self._blocks.drop_replica(block, node)
        return True

    def check_invariants(self) -> None:
        assert +self.counts == Counter(self.ailing.values())
        for ailment, queue in enumerate(self._queues):
            assert all(self.ailing[block_id] == ailment for block_id in queue)
        if self.surveyed and all(node.vouched is None for node in self._nodes):
            for block in self._blocks.by_id.values():
                if block.id not in self._blocks.open:
                    assert self.ailing.get(block.id) == self._diagnose(block), block

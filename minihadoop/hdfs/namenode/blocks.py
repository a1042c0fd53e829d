"""Which nodes hold which blocks, by the word of writers and of the nodes themselves.

A replica is good if it has at least its block's stamp and size. Whatever may be longer on disk
than in the namespace, after a truncate or an aborted write, is cut later and harms nothing.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from minihadoop.hdfs.namenode.inodes import Block
from minihadoop.hdfs.namenode.nodes import DataNode, DataNodes, bits_of
from minihadoop.hdfs.replica_file import FIRST_STAMP
from minihadoop.proto.namenode_admin_pb2 import Replicas


@dataclass(slots=True)
class Pipeline:
    """The nodes that a block is being written to."""

    nodes: tuple[str, ...]
    # These bytes were synced, so recovery never settles for fewer.
    durable_size: int
    # A node whose session is later than this may have lost the block since.
    session: int


class BlockMap:
    def __init__(self, nodes: DataNodes) -> None:
        self._nodes = nodes
        self.by_id: dict[int, Block] = {}
        self.open: dict[int, Pipeline] = {}
        # The nodes whose replica of a block is corrupt or outdated.
        self.damaged: dict[int, int] = {}
        # Blocks whose health must be looked at again.
        self.changed: set[int] = set()
        self.next_id = 1
        # Ranges of ids that were given out after the checkpoint from which we were restored.
        self.spared: list[tuple[int, int]] = []
        self.orphans: dict[DataNode, set[int]] = {}

    def add(self, block_id: int, replication: int) -> Block:
        block = self.by_id[block_id] = Block(block_id, FIRST_STAMP, 0, replication)
        return block

    def remove(self, block: Block) -> None:
        del self.by_id[block.id]
        holders = block.holders | self.damaged.pop(block.id, 0)
        if pipeline := self.open.pop(block.id, None):
            holders |= bits_of(self._nodes.named(pipeline.nodes))
        for node in self._nodes.of(holders):
            self._nodes.commands(node).delete.append(block.id)
        self.changed.add(block.id)

    def set_pipeline(self, block: Block, names: tuple[str, ...]) -> None:
        """Open a block, or go on writing it with fewer nodes. Those left out fall behind."""
        former = self.open.get(block.id) or Pipeline((), block.size, self._nodes.sessions)
        left_out = block.holders | bits_of(self._nodes.named(former.nodes))
        if left_out := left_out & ~bits_of(self._nodes.named(names)):
            self.damaged[block.id] = self.damaged.get(block.id, 0) | left_out
        block.holders = 0
        self.open[block.id] = Pipeline(names, former.durable_size, former.session)
        self.changed.add(block.id)

    def finish(self, block: Block) -> None:
        """Every node of the pipeline has acknowledged the whole block."""
        pipeline = self.open.pop(block.id, None)
        if pipeline is None:
            return
        for node in self._nodes.named(pipeline.nodes):
            if node.session:
                block.holders |= node.bit
            if node.vouched is not None:
                node.vouched.add(block.id)
            if node.session > pipeline.session:
                self._nodes.commands(node).confirm.append(block.id)
        self.changed.add(block.id)

    def seal(self, block: Block, nodes: Iterable[DataNode]) -> None:
        for node in nodes:
            self._nodes.commands(node).seal.add(id=block.id, stamp=block.stamp, size=block.size)

    def drop_replica(self, block: Block, node: DataNode) -> None:
        self._forget(block, node)
        node.deleting.add(block.id)
        self._nodes.commands(node).delete.append(block.id)

    def begin_report(self, node: DataNode) -> None:
        node.vouched, node.reported = set(), set() if node.session else None
        node.deleting.clear()
        self.orphans.pop(node, None)
        for block_id in [each for each, bits in self.damaged.items() if bits & node.bit]:
            self._clear_damage(block_id, node)

    def take_report_page(self, node: DataNode, page: Replicas) -> None:
        assert node.vouched is not None
        if node.reported is not None:
            node.reported.update(page.ids)
        find, opened, vouched, bit = self.by_id.get, self.open, node.vouched, node.bit
        for block_id, stamp, size, state in _rows(page):
            block = find(block_id)
            sound = block and not state and stamp == block.stamp and size == block.size
            if block and sound and block_id not in opened:
                block.holders |= bit
            elif block_id not in vouched:
                self._judge(node, block_id, stamp, size, state)

    def end_report(self, node: DataNode) -> None:
        """The node no longer has what it did not name."""
        assert node.vouched is not None
        if node.reported is not None:
            bit, held = node.bit, node.reported
            held |= node.vouched
            for block in self.by_id.values():
                if block.holders & bit and block.id not in held:
                    block.holders ^= bit
        node.vouched = node.reported = None

    def take_changes(self, node: DataNode, changes: Replicas) -> None:
        for block_id, stamp, size, state in _rows(changes):
            block = self.by_id.get(block_id)
            if state == Replicas.GONE:
                node.deleting.discard(block_id)
                self.orphans.get(node, set()).discard(block_id)
                if block:
                    self._forget(block, node)
                    self._doubt_pipeline(block_id)
            elif block and block.holders & node.bit and state != Replicas.CORRUPT:
                continue  # the writer's word came first, and this may be older than it
            elif block_id not in node.deleting:
                self._judge(node, block_id, stamp, size, state)

    def discard_orphans(self) -> None:
        for node, block_ids in self.orphans.items():
            self._nodes.commands(node).delete.extend(block_ids)
        self.spared, self.orphans = [], {}

    def _judge(self, node: DataNode, block_id: int, stamp: int, size: int, state: int) -> None:
        block = self.by_id.get(block_id)
        if block is None:
            if block_id >= self.next_id or any(low <= block_id < high for low, high in self.spared):
                self.orphans.setdefault(node, set()).add(block_id)
            else:
                self._nodes.commands(node).delete.append(block_id)
            return
        pipeline = self.open.get(block_id)
        if pipeline and node.name in pipeline.nodes:
            if state == Replicas.CORRUPT:
                self._doubt_pipeline(block_id)
            return
        self._forget(block, node)
        if pipeline or state == Replicas.CORRUPT or stamp < block.stamp or size < block.size:
            self.damaged[block_id] = self.damaged.get(block_id, 0) | node.bit
            return
        block.holders |= node.bit
        if stamp == block.stamp and (state == Replicas.OPEN or size > block.size):
            self.seal(block, [node])

    def _doubt_pipeline(self, block_id: int) -> None:
        """Its nodes will be asked to confirm their replicas when the block is finished."""
        if pipeline := self.open.get(block_id):
            pipeline.session = 0

    def _forget(self, block: Block, node: DataNode) -> None:
        block.holders &= ~node.bit
        self._clear_damage(block.id, node)
        self.changed.add(block.id)

    def _clear_damage(self, block_id: int, node: DataNode) -> None:
        if others := self.damaged.pop(block_id, 0) & ~node.bit:
            self.damaged[block_id] = others

    def check_invariants(self) -> None:
        assert self.open.keys() <= self.by_id.keys() >= self.damaged.keys()
        for block in self.by_id.values():
            assert block.id < self.next_id
            assert not block.holders & self.damaged.get(block.id, 0), "both good and damaged"
            assert not (block.holders and block.id in self.open)


def _rows(replicas: Replicas) -> Iterable[tuple[int, int, int, int]]:
    columns = replicas.ids[:], replicas.stamps[:], replicas.sizes[:], replicas.states[:]
    return zip(*columns, strict=True)

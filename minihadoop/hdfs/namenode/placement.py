"""Where new replicas go: the writer's node, then another rack, then wherever it is the turn.

Nodes take turns, which spreads blocks evenly at a cost that does not grow with the cluster.
"""

from collections import OrderedDict
from collections.abc import Callable

from minihadoop.common.config.hdfs import HdfsConfig
from minihadoop.hdfs.namenode.nodes import DataNode, DataNodes


class Placer:
    def __init__(self, nodes: DataNodes, config: HdfsConfig, clock: Callable[[], float]) -> None:
        self._nodes = nodes
        self._stale_after_s = config.dead_after_s / 2
        self._clock = clock
        self._turns: OrderedDict[str, DataNode] = OrderedDict()

    def responsive(self, node: DataNode) -> bool:
        return node.live and node.connected and self._clock() - node.heard_at < self._stale_after_s

    def accepts(self, node: DataNode, size: int) -> bool:
        return node.in_service and node.usage.remaining >= size and self.responsive(node)

    def choose(
        self, count: int, size: int, *, beside: int = 0, avoid: int = 0, first: str = ""
    ) -> list[DataNode]:
        """Up to `count` nodes with room for `size` bytes, to join the holders in `beside`."""
        if len(self._turns) != len(self._nodes.by_name):
            self._turns.update(self._nodes.by_name)
        chosen: list[DataNode] = []
        racks = self._nodes.racks(beside)
        avoid |= beside | ~self._nodes.counted
        node = self._nodes.by_name.get(first)
        if node and (node.bit & avoid or not self.accepts(node, size)):
            node = None
        while len(chosen) < count and ~avoid:
            if node is None and len(racks) == 1 and self._nodes.rack_count > 1:
                node = self._next(size, avoid, racks)
            node = node or self._next(size, avoid, set())
            if node is None:
                break
            chosen.append(node)
            self._turns.move_to_end(node.name)
            racks.add(node.rack)
            avoid, node = avoid | node.bit, None
        return chosen

    def _next(self, size: int, avoid: int, avoid_racks: set[str]) -> DataNode | None:
        for node in self._turns.values():
            if not node.bit & avoid and node.rack not in avoid_racks and self.accepts(node, size):
                return node
        return None

"""The DataNodes as the NameNode knows them. A set of nodes is an int with a bit for each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from minihadoop.proto.datanode_pb2 import Endpoint
from minihadoop.proto.namenode_admin_pb2 import Commands, DiskUsage


@dataclass(eq=False, slots=True)
class DataNode:
    name: str
    rack: str
    bit: int
    in_service: bool = True
    # Out of service, and nothing depends on it any more.
    retired: bool = False

    endpoint: Endpoint = field(default_factory=Endpoint)
    storage_id: str = ""
    usage: DiskUsage = field(default_factory=DiskUsage)
    checkpoint: int = 0

    # Its latest registration, of all nodes' in order. 0 until the first.
    session: int = 0
    connected: bool = False
    heard_at: float = 0.0
    # Its replicas count: it has given a whole report, and has not been found dead since.
    live: bool = False
    # Until a session's report is whole: blocks known to be on the node by newer word than it.
    vouched: set[int] | None = None
    # Meanwhile, if the node has been here before: the blocks in the report so far.
    reported: set[int] | None = None
    # Replicas that it has been told to drop. What it said of them before is void.
    deleting: set[int] = field(default_factory=set)


class DataNodes:
    def __init__(self) -> None:
        self.by_name: dict[str, DataNode] = {}
        self._by_index: list[DataNode] = []
        self.sessions = 0
        self.live = 0
        self.in_service = 0
        self.counted = 0  # live and in service
        self.rack_count = 0  # among the counted
        self.outbox: dict[DataNode, Commands] = {}

    def __iter__(self) -> Iterator[DataNode]:
        return iter(self._by_index)

    def put(self, name: str, rack: str, in_service: bool) -> None:
        if name not in self.by_name:
            self._by_index.append(DataNode(name, rack, 1 << len(self._by_index)))
            self.by_name[name] = self._by_index[-1]
        node = self.by_name[name]
        node.rack, node.in_service, node.retired = rack, in_service, False
        node.endpoint.name, node.endpoint.rack = name, rack
        self.recount()

    def recount(self) -> None:
        self.live = sum(node.bit for node in self if node.live)
        self.in_service = sum(node.bit for node in self if node.in_service)
        self.counted = self.live & self.in_service
        self.rack_count = len(self.racks(self.counted))

    def of(self, bits: int) -> list[DataNode]:
        nodes = []
        while bits:
            nodes.append(node := self._by_index[bits.bit_length() - 1])
            bits ^= node.bit
        return nodes[::-1]

    def named(self, names: Iterable[str]) -> list[DataNode]:
        return [self.by_name[name] for name in names if name in self.by_name]

    def racks(self, bits: int) -> set[str]:
        return {node.rack for node in self.of(bits)}

    def commands(self, node: DataNode) -> Commands:
        """Where to put commands for `node`. An absent node's are lost: its report makes up."""
        if not node.connected:
            return Commands()
        if node not in self.outbox:
            self.outbox[node] = Commands()
        return self.outbox[node]


def bits_of(nodes: Iterable[DataNode]) -> int:
    return sum({node.bit for node in nodes})

"""Our files, blocks and nodes as Hadoop's messages."""

from collections.abc import Iterable, Sequence

from minihadoop.common.rpc.transport import split_address
from minihadoop.hdfs.namenode.core import Core
from minihadoop.hdfs.wire.rpc import Call
from minihadoop.proto import hadoop_data_pb2 as data
from minihadoop.proto import hadoop_namenode_pb2 as pb
from minihadoop.proto.datanode_pb2 import Endpoint
from minihadoop.proto.namenode_pb2 import Entry, Lease, LocatedBlock

_DISK = 1


def host_of(endpoint: Endpoint) -> str:
    return split_address(endpoint.address or ":0")[0]


class Shapes:
    def __init__(self, core: Core, call: Call) -> None:
        """A client that has come through the tunnel is told that every DataNode is there."""
        self._pool = "BP-" + core.namespace.cluster_id.removeprefix("CID-")
        self._relay, self._reader_host = call.relay, call.host

    def node(self, endpoint: Endpoint) -> data.Node:
        host, port = host_of(endpoint), endpoint.transfer_port
        if self._relay:
            host, port = split_address(self._relay)
        identity = data.NodeId(
            address=host,
            host=host,
            name=endpoint.name,
            transfer_port=port,
            rpc_port=port,
            web_port=0,
        )
        return data.Node(id=identity, rack=endpoint.rack)

    def block(
        self,
        block: LocatedBlock,
        offset: int,
        nodes: Sequence[Endpoint],
        lease: Lease | None = None,
    ) -> pb.LocatedBlock:
        password = lease.SerializeToString() if lease else b""
        return pb.LocatedBlock(
            block=data.Block(pool=self._pool, id=block.id, stamp=block.stamp, size=block.size),
            offset=offset,
            nodes=map(self.node, nodes),
            corrupt=bool(block.damaged and not nodes),
            token=data.Token(identifier=b"", password=password, kind="", service=""),
            cached=[False] * len(nodes),
            storage_types=[_DISK] * len(nodes),
            storages=[node.name for node in nodes],
        )

    def readable(
        self, block: LocatedBlock, offset: int, endpoints: dict[str, Endpoint]
    ) -> pb.LocatedBlock:
        """Clients take the first node: their own if it answers, else each in turn."""
        nodes = [endpoints[name] for name in block.nodes]
        turn = block.id % (len(nodes) or 1)
        nodes = nodes[turn:] + nodes[:turn]
        nodes.sort(key=lambda node: (not node.folders, host_of(node) != self._reader_host))
        return self.block(block, offset, nodes)

    def status(self, entry: Entry, endpoints: dict[str, Endpoint] | None = None) -> pb.FileStatus:
        """With `endpoints`, a file comes with its locations."""
        status = pb.FileStatus(
            kind=pb.FileStatus.FOLDER if entry.is_dir else pb.FileStatus.FILE,
            name=entry.name.encode(),
            size=entry.size,
            permission=pb.Permission(mode=entry.mode),
            owner=entry.owner,
            group=entry.group,
            mtime_ms=entry.mtime_ms,
            atime_ms=entry.atime_ms,
            replication=entry.replication,
            block_size=entry.block_size,
            id=entry.id,
            children=entry.children,
        )
        if endpoints is not None and not entry.is_dir:
            blocks = [
                self.readable(block, index * entry.block_size, endpoints)
                for index, block in enumerate(entry.blocks)
            ]
            status.locations.CopyFrom(locations(entry.size, entry.open, blocks, blocks[-1:]))
        return status


def locations(
    size: int, is_open: bool, blocks: list[pb.LocatedBlock], last: list[pb.LocatedBlock]
) -> pb.LocatedBlocks:
    # The NameNode hears of every byte before its writer does, so nobody need ask a DataNode.
    return pb.LocatedBlocks(
        file_size=size,
        blocks=blocks,
        open=is_open,
        last=last[0] if last else None,
        last_size_is_known=True,
    )


def by_name(endpoints: Iterable[Endpoint]) -> dict[str, Endpoint]:
    return {endpoint.name: endpoint for endpoint in endpoints}

"""A DataNode's listener for Hadoop's clients. One port serves both block data and RPC."""

from minihadoop.common.daemon import Daemon
from minihadoop.hdfs.datanode.peers import Peers
from minihadoop.hdfs.datanode.service import DataNodeService
from minihadoop.hdfs.datanode.store import ReplicaStore
from minihadoop.hdfs.wire.listener import Link, listen
from minihadoop.hdfs.wire.reach import Reach
from minihadoop.hdfs.wire.rpc import MAGIC, Call, Methods, RpcServer, methods_of
from minihadoop.hdfs.wire.transfer import TransferServer
from minihadoop.proto import hadoop_data_pb2 as pb
from minihadoop.proto.datanode_pb2 import Block

_PROTOCOL = "org.apache.hadoop.hdfs.protocol.ClientDatanodeProtocol"


class _ReplicaCalls:
    def __init__(self, store: ReplicaStore) -> None:
        self._store = store

    async def getReplicaVisibleLength(
        self, request: pb.ReplicaRequest, call: Call
    ) -> pb.ReplicaLength:
        replica = self._store.find(Block(id=request.block.id, stamp=request.block.stamp))
        return pb.ReplicaLength(length=replica.length)


async def serve_clients(
    daemon: Daemon, service: DataNodeService, store: ReplicaStore, peers: Peers
) -> int:
    """Returns the port."""
    node, calls = daemon.node, methods_of(_ReplicaCalls(store))

    async def methods() -> Methods:
        return calls

    rpc = RpcServer(_PROTOCOL, methods)
    transfer = TransferServer(Reach(daemon.config, peers, node.name, service))

    async def serve(link: Link) -> None:
        await (rpc if MAGIC.startswith(link.opening) else transfer).serve(link)

    return await listen(daemon, node.host, node.transfer_port, serve)

"""The NameNode's listener for hdfs://."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from minihadoop.common.daemon import Daemon
from minihadoop.common.rpc.transport import split_address
from minihadoop.hdfs.namenode.client_service import ClientService
from minihadoop.hdfs.namenode.keeper import Keeper
from minihadoop.hdfs.wire.cluster_calls import ClusterCalls
from minihadoop.hdfs.wire.listener import listen
from minihadoop.hdfs.wire.namespace_calls import NamespaceCalls
from minihadoop.hdfs.wire.rpc import Methods, RpcServer, methods_of
from minihadoop.hdfs.wire.write_calls import WriteCalls


class ClientProtocol:
    SERVICE: ClassVar[str] = "org.apache.hadoop.hdfs.protocol.ClientProtocol"

    def __init__(self, keeper: Keeper, service: ClientService) -> None:
        self.methods = methods_of(
            NamespaceCalls(keeper), WriteCalls(keeper, service), ClusterCalls(keeper)
        )

    async def itself(self) -> "ClientProtocol":
        return self


async def serve_clients(
    daemon: Daemon, address: str, admit: Callable[[], Awaitable[ClientProtocol]]
) -> None:
    """`admit` gives the protocol for each call, or raises while this NameNode is a standby."""

    async def methods() -> Methods:
        return (await admit()).methods

    await listen(daemon, *split_address(address), RpcServer(ClientProtocol.SERVICE, methods).serve)

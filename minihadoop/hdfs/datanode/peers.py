"""Other DataNodes."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any

from minihadoop.common.config import Config
from minihadoop.common.errors import MiniHadoopError
from minihadoop.common.rpc import aio_channel
from minihadoop.hdfs import packets
from minihadoop.hdfs.errors import CorruptReplica, MissingBlock
from minihadoop.proto.datanode_pb2 import Block, Endpoint, ReadRequest
from minihadoop.proto.datanode_pb2_grpc import DataNodeStub


class Peers:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.are_beside = config.is_local
        self._stubs: dict[str, tuple[str, Any]] = {}  # by name: the address and the stub

    def stub(self, name: str, address: str) -> Any:
        if name not in self._stubs or self._stubs[name][0] != address:
            channel = aio_channel(self._config, address, f"DataNode {name}", retry=False)
            self._stubs[name] = address, DataNodeStub(channel)
        return self._stubs[name][1]

    async def fetch(self, block: Block, sources: Sequence[Endpoint]) -> AsyncIterator[memoryview]:
        """A block's verified bytes, from each source in turn for as long as it serves them."""
        offset, timeout_s, faults = 0, self._config.hdfs.io_timeout_s, []
        turn = block.id % len(sources)
        for source in [*sources[turn:], *sources[:turn]]:
            stub = self.stub(source.name, source.address)
            try:
                while offset < block.size:
                    end = min(offset + packets.PACKET_SIZE, block.size)
                    request = ReadRequest(block=block, offset=offset, end=end)
                    frame = await stub.Read(request, timeout=timeout_s)
                    yield packets.verified_reply(frame, offset, end)
                    offset = end
                return
            except (MiniHadoopError, OSError) as error:
                faults.append(f"{source.name}: {error}")
                if isinstance(error, CorruptReplica):
                    with suppress(MiniHadoopError, OSError):
                        await stub.Suspect(request, timeout=timeout_s)
        raise MissingBlock("; ".join(faults))

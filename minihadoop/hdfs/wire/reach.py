"""The services that the data transfer protocol is translated to."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from minihadoop.common.config import Config
from minihadoop.common.errors import MiniHadoopError
from minihadoop.common.rpc import aio_channel, unpack
from minihadoop.hdfs import checksums
from minihadoop.hdfs.datanode.peers import Peers
from minihadoop.hdfs.datanode.service import DataNodeService
from minihadoop.hdfs.errors import CorruptReplica, MissingBlock
from minihadoop.proto.datanode_pb2 import Block, Chunks, Endpoint, ReadRequest
from minihadoop.proto.namenode_pb2 import LocatedBlock
from minihadoop.proto.namenode_pb2_grpc import NameNodeStub

FAILURES = (MiniHadoopError, OSError)

# Readers ask for the rest of the block and leave when they seek, so pieces start small.
_FIRST_PIECE_SIZE = 256 << 10
_PIECE_SIZE = 2 << 20


class _InProcess:
    """A service of this process, called as its stub would be."""

    def __init__(self, service: DataNodeService) -> None:
        self._service = service

    def __getattr__(self, method: str) -> Callable[..., Awaitable[Any]]:
        return lambda request, timeout: getattr(self._service, method)(request, None)


class Reach:
    """On a DataNode, its own replicas and its peers'. In the tunnel, every node is a peer."""

    def __init__(
        self, config: Config, peers: Peers, name: str = "", service: DataNodeService | None = None
    ) -> None:
        self.name = name
        self.timeout_s = config.hdfs.io_timeout_s
        self._config = config
        self._peers = peers
        self._own = _InProcess(service) if service else None

    @cached_property
    def namenode(self) -> Any:
        addresses = self._config.addresses("namenode")
        return NameNodeStub(aio_channel(self._config, addresses, "NameNode"))

    def node(self, endpoint: Endpoint) -> Any:
        if endpoint.name == self.name:
            return self._own
        return self._peers.stub(endpoint.name, endpoint.address)

    async def locate(self, block_id: int) -> tuple[LocatedBlock, dict[str, Endpoint]]:
        """Addresses come from the NameNode alone: a client must not choose whom we dial."""
        placement = await self.namenode.LocateBlock(Block(id=block_id))
        if not placement.blocks:
            raise MissingBlock(f"Block {block_id} belongs to no file.")
        return placement.blocks[0], {each.name: each for each in placement.endpoints}

    async def holders(self, block_id: int) -> list[Any]:
        if self._own:
            return [self._own]
        endpoints = (await self.locate(block_id))[1].values()
        return [self.node(each) for each in sorted(endpoints, key=lambda each: not each.folders)]

    async def read(
        self, block: Block, offset: int, end: int
    ) -> AsyncGenerator[tuple[int, memoryview, bytes], None]:
        """The verified chunks around a range, up to `block.size`: start, bytes and sums."""
        offset, end = checksums.whole_chunks(offset, end, block.size)
        piece_size, failure = _FIRST_PIECE_SIZE, Exception()
        for node in await self.holders(block.id):
            try:
                while offset < end:
                    piece_end = min(offset + piece_size, end)
                    yield offset, *await self._read_piece(node, block, offset, piece_end)
                    offset, piece_size = piece_end, min(2 * piece_size, _PIECE_SIZE)
                return
            except FAILURES as error:
                failure = error
        raise MissingBlock(f"Cannot read block {block.id}: {str(failure) or 'no node has it'}")

    async def _read_piece(
        self, node: Any, block: Block, offset: int, end: int
    ) -> tuple[memoryview, bytes]:
        request = ReadRequest(block=block, offset=offset, end=end)
        header, data = unpack(Chunks, await node.Read(request, timeout=self.timeout_s))
        try:
            checksums.verify(data, offset, header.sums)
        except CorruptReplica:
            with suppress(*FAILURES):
                await node.Suspect(request, timeout=self.timeout_s)
            raise
        if len(data) == end - offset:
            return data, header.sums
        # The replica is longer than the block that the reader knows.
        return data[: end - offset], checksums.compute(data[: end - offset])

"""Hadoop's data transfer protocol, version 28: reading, writing, copying and summing a block."""

import asyncio
import logging
from contextlib import aclosing, suppress

from crc32c import crc32c
from google.protobuf.message import Message

from minihadoop.common.errors import MiniHadoopError
from minihadoop.hdfs import checksums
from minihadoop.hdfs.errors import LeaseLost, MissingBlock
from minihadoop.hdfs.wire import data_packets, framing
from minihadoop.hdfs.wire.block_write import BlockWrite, NodeFailed, send_packet
from minihadoop.hdfs.wire.framing import Malformed
from minihadoop.hdfs.wire.listener import REFUSAL, SILENCE_S, Link
from minihadoop.hdfs.wire.reach import FAILURES, Reach
from minihadoop.proto import hadoop_data_pb2 as pb
from minihadoop.proto.datanode_pb2 import Block, Packet

log = logging.getLogger(__name__)

_VERSION = 28
_WRITE, _READ, _DIGEST, _TRANSFER = 80, 81, 85, 86
_REQUESTS: dict[int, type[Message]] = {
    _WRITE: pb.WriteBlock,
    _READ: pb.ReadBlock,
    _DIGEST: pb.DigestBlock,
    _TRANSFER: pb.TransferBlock,
}
_LINGER_S = 5.0


class TransferServer:
    def __init__(self, reach: Reach) -> None:
        self._reach = reach

    async def serve(self, link: Link) -> None:
        opening = link.opening
        while True:
            async with asyncio.timeout(SILENCE_S):
                *version, operation = opening + await link.reader.readexactly(3 - len(opening))
                if version != [0, _VERSION]:
                    raise Malformed(f"This port serves data transfer, version {_VERSION}.")
                if operation not in _REQUESTS:
                    return await _refuse(link, f"Unknown op {operation}.", pb.ERROR_UNSUPPORTED)
                request = await link.receive(_REQUESTS[operation])
            if not link.admitted:
                return await _refuse(link, REFUSAL)
            try:
                match request:
                    case pb.ReadBlock():
                        await self._read(link, request)
                    case pb.DigestBlock():
                        await self._digest(link, request)
                    case pb.TransferBlock():
                        await self._transfer(link, request)
                    case pb.WriteBlock():
                        return await BlockWrite(self._reach, link, request).run()
            except NodeFailed as failure:
                log.warning("A write from %s failed at %s", link.host, failure)
                return await _linger(link)
            except Malformed:
                raise
            except MiniHadoopError as error:
                log.info("Refused op %d from %s: %s", operation, link.host, error)
                return await _refuse(link, str(error))
            opening = b""

    async def _read(self, link: Link, request: pb.ReadBlock) -> None:
        stated, end = request.header.base.block, request.offset + request.length
        if end >> 63:
            raise Malformed("A read lies beyond any block.")
        block = Block(id=stated.id, stamp=stated.stamp, size=max(stated.size, end))
        offset = checksums.whole_chunks(request.offset, end, block.size)[0]
        kind = pb.Checksum.CRC32C if request.send_sums else pb.Checksum.NONE
        checksum = pb.Checksum(kind=kind, chunk_size=checksums.CHUNK_SIZE)
        reading = pb.BlockReply.Reading(checksum=checksum, offset=offset)
        # It goes with the first packet, so that a missing replica can still be refused in words.
        reply, number = framing.delimited(pb.BlockReply(status=pb.SUCCESS, reading=reading)), 0
        try:
            async with aclosing(self._reach.read(block, request.offset, end)) as pieces:
                async for start, data, sums in pieces:
                    head = data_packets.head(start, number, len(data), sums if kind else b"")
                    await link.send(reply + head, data)
                    reply, number, offset = b"", number + 1, start + len(data)
        except MissingBlock as error:
            raise error if reply else ConnectionAbortedError() from None
        await link.send(reply + data_packets.head(offset, number, 0, b""))
        async with asyncio.timeout(SILENCE_S):
            await link.receive(pb.BlockReply)  # the reader's verdict, before it asks for more

    async def _digest(self, link: Link, request: pb.DigestBlock) -> None:
        stated = request.header.block
        block = Block(id=stated.id, stamp=stated.stamp, size=stated.size)
        is_composite = request.options.kind == pb.DigestOptions.COMPOSITE_CRC
        digest = pb.BlockReply.Digest(
            chunk_size=checksums.HADOOP_CHUNK_SIZE,
            chunks=-(-block.size // checksums.HADOOP_CHUNK_SIZE),
            digest=await (self._crc(block) if is_composite else self._md5(block)),
            kind=pb.Checksum.CRC32C,
            options=pb.DigestOptions(kind=request.options.kind),
        )
        await link.send(framing.delimited(pb.BlockReply(status=pb.SUCCESS, digest=digest)))

    async def _crc(self, block: Block) -> bytes:
        crc = 0
        async for _, data, _ in self._reach.read(block, 0, block.size):
            crc = crc32c(data, crc)
        return crc.to_bytes(checksums.SUM_SIZE)

    async def _md5(self, block: Block) -> bytes:
        for node in await self._reach.holders(block.id):
            with suppress(*FAILURES):
                return bytes((await node.Digest(block, timeout=None)).md5)
        raise MissingBlock(f"There is no sound replica of block {block.id} here.")

    async def _transfer(self, link: Link, request: pb.TransferBlock) -> None:
        """Bring a node that has joined a pipeline up to what the others have acknowledged."""
        located, endpoints = await self._reach.locate(request.header.base.block.id)
        block = Block(id=located.id, stamp=located.stamp, size=located.size)
        names = [target.id.name for target in request.targets]
        if not (located.open and names and set(names) <= set(located.nodes)):
            raise LeaseLost(f"Block {block.id} is not being written to those nodes.")
        nodes, copy = [endpoints[name] for name in names], Block(id=block.id, stamp=block.stamp)
        try:
            async for offset, data, _ in self._reach.read(block, 0, block.size):
                await send_packet(self._reach, nodes, copy, offset, data, Packet.CONTINUE)
            await send_packet(self._reach, nodes, copy, block.size, b"", Packet.SYNC)
        except NodeFailed as failure:
            raise MissingBlock(f"Cannot copy block {block.id} to {failure}") from None
        await link.send(framing.delimited(pb.BlockReply(status=pb.SUCCESS)))


async def _refuse(link: Link, message: str, status: pb.Status.ValueType = pb.ERROR) -> None:
    await link.send(framing.delimited(pb.BlockReply(status=status, message=message)))
    await _linger(link)


async def _linger(link: Link) -> None:
    """Let the client close first. A reset could overtake our answer, which names who failed."""
    async with asyncio.timeout(_LINGER_S):
        while await link.reader.read(1 << 20):
            pass

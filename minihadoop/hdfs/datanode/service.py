"""The DataNode's service: the write pipeline, and reads."""

import asyncio
import hashlib
import logging
from collections import Counter
from contextlib import suppress
from typing import ClassVar

from minihadoop.common.errors import InvalidRequest, MiniHadoopError
from minihadoop.common.rpc import Context, pack, unpack
from minihadoop.hdfs import checksums, loans, packets
from minihadoop.hdfs.datanode.peers import Peers
from minihadoop.hdfs.datanode.replica import Replica
from minihadoop.hdfs.datanode.store import ReplicaStore
from minihadoop.hdfs.packets import PACKET_SIZE
from minihadoop.proto import datanode_pb2 as pb
from minihadoop.proto.common_pb2 import Empty, Frame

log = logging.getLogger(__name__)

# Reads beyond these wait their turn, which bounds memory and leaves threads for writes.
_CONCURRENT_READS = 8


class DataNodeService:
    SERVICE: ClassVar[str] = "minihadoop.hdfs.DataNode"

    def __init__(self, name: str, store: ReplicaStore, peers: Peers, io_timeout_s: float) -> None:
        self._name = name
        self._store = store
        self._peers = peers
        self._io_timeout_s = io_timeout_s
        self._read_turns = asyncio.Semaphore(_CONCURRENT_READS)
        self.counters = Counter(read_bytes_total=0, written_bytes_total=0, failed_packets_total=0)

    async def Write(self, frame: Frame, context: Context) -> pb.Ack:
        packet, data = unpack(pb.Packet, frame)
        if packet.HasField("loan"):
            try:
                data = loans.borrow(packet.loan)
            except OSError as error:
                return pb.Ack(failed_node=self._name, reason=str(error), needs_payload=True)
        names = [hop.name for hop in packet.pipeline]
        if self._name not in names or len(packet.sums) != checksums.size_for(
            packet.offset, len(data)
        ):
            raise InvalidRequest(f"This packet is malformed, or not for {self._name}.")
        rest = packet.pipeline[names.index(self._name) + 1 :]
        # The last node verifies for them all: what reached it sound passed through the others.
        storing = asyncio.shield(self._store_packet(packet, data, verify=not rest))
        downstream = pb.Ack()
        if rest:
            timeout_s = packets.write_timeout_s(self._io_timeout_s, len(rest))
            if packet.HasField("loan") and not self._peers.are_beside:
                packet.ClearField("loan")
                frame = pack(packet, data)
            try:
                peer = self._peers.stub(rest[0].name, rest[0].address)
                downstream = await peer.Write(frame, timeout=timeout_s)
            except (MiniHadoopError, OSError) as error:
                downstream = packets.fault(rest[0].name, error)
        return await storing or downstream

    async def Store(self, frame: Frame, context: Context) -> Empty:
        blocks, data = unpack(pb.WholeBlocks, frame)
        ids, sizes = blocks.ids[:], blocks.sizes[:]
        if not ids or len(ids) != len(sizes) or sum(sizes) != len(data):
            raise InvalidRequest("This batch of blocks is malformed.")
        await asyncio.shield(self._store.store_whole(ids, sizes, data, blocks.sums))
        self.counters["written_bytes_total"] += len(data)
        return Empty()

    async def Read(self, request: pb.ReadRequest, context: Context) -> Frame:
        def read(replica: Replica) -> Frame:
            start, data, sums = replica.read(request.offset, request.end)
            return pack(pb.Chunks(offset=start, sums=sums), data)

        _check_range(request)
        async with self._read_turns:
            frame = await self._store.read(request.block, read)
        self.counters["read_bytes_total"] += request.end - request.offset
        return frame

    async def Reopen(self, request: pb.ReopenRequest, context: Context) -> pb.Block:
        reopening = self._store.reopen(request.block, request.new_stamp, request.cut)
        replica = await asyncio.shield(reopening)
        return pb.Block(id=replica.id, stamp=replica.stamp, size=replica.length)

    async def Seal(self, block: pb.Block, context: Context) -> Empty:
        await asyncio.shield(self._store.seal(block))
        return Empty()

    async def Suspect(self, request: pb.ReadRequest, context: Context) -> Empty:
        _check_range(request)
        with suppress(MiniHadoopError, OSError):
            await self._store.read(
                request.block, lambda replica: replica.read_verified(request.offset, request.end)
            )
        return Empty()

    async def Digest(self, block: pb.Block, context: Context) -> pb.BlockDigest:
        def digest(replica: Replica) -> bytes:
            md5 = hashlib.md5(usedforsecurity=False)
            for offset in range(0, block.size, PACKET_SIZE):
                data = replica.read_verified(offset, min(offset + PACKET_SIZE, block.size))
                md5.update(checksums.compute(data, chunk_size=checksums.HADOOP_CHUNK_SIZE))
            return md5.digest()

        async with self._read_turns:
            return pb.BlockDigest(md5=await self._store.read(block, digest))

    async def _store_packet(
        self, packet: pb.Packet, data: memoryview, verify: bool
    ) -> pb.Ack | None:
        try:
            await self._store.append(packet, data, verify)
        except (MiniHadoopError, OSError) as error:
            log.warning("Cannot write block %d at %d: %r", packet.block_id, packet.offset, error)
            self.counters["failed_packets_total"] += 1
            return packets.fault(self._name, error)
        self.counters["written_bytes_total"] += len(data)
        return None


def _check_range(request: pb.ReadRequest) -> None:
    if not request.offset < request.end <= min(request.block.size, request.offset + PACKET_SIZE):
        raise InvalidRequest(f"A read takes 1 to {PACKET_SIZE} bytes from within its block.")

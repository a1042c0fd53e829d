"""One block from a Hadoop writer, carried by our own pipeline.

The first node does the translating. It verifies the writer's small packets, joins them into large
ones with our checksums, and sends those down the pipeline as our own client would.

Hadoop's `hflush` is no more than waiting for an acknowledgement, so any packet may end one. Each
is therefore acknowledged only once it is flushed and the NameNode knows the block's new size.
That is what makes it visible to every reader, and what lease recovery keeps.
"""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from minihadoop.common.disk import Buffer
from minihadoop.common.rpc import pack
from minihadoop.hdfs import checksums, packets
from minihadoop.hdfs.errors import LeaseLost
from minihadoop.hdfs.identity import os_user
from minihadoop.hdfs.wire import data_packets, framing
from minihadoop.hdfs.wire.framing import Malformed
from minihadoop.hdfs.wire.listener import Link
from minihadoop.hdfs.wire.reach import FAILURES, Reach
from minihadoop.proto import hadoop_data_pb2 as pb
from minihadoop.proto import namenode_pb2 as ours
from minihadoop.proto.datanode_pb2 import Ack, Block, Endpoint, Packet, ReopenRequest

# A batch leaves when it has this much, or when the pipeline is idle and the writer may be waiting.
_BATCH_SIZE = 3 << 20
# A smaller packet is a flush. After a larger one, only this much silence suggests one.
_BULK_SIZE = 32 << 10
_QUIET_S = 0.004
# Beyond this, the writer's packets wait in the socket.
_UNACKNOWLEDGED_SIZE = 16 << 20
_NO_PACKET = -2
_MAX_WAITING = 1024  # packets and batches, however small


@dataclass(slots=True)
class _Batch:
    offset: int
    size: int = 0
    parts: list[memoryview] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    then: Packet.Then.ValueType = Packet.FLUSH


class NodeFailed(Exception):
    def __init__(self, ack: Ack, status: pb.Status.ValueType = pb.ERROR) -> None:
        super().__init__(f"{ack.failed_node}: {ack.reason}")
        self.name = ack.failed_node
        self.status = status


async def send_packet(
    reach: Reach,
    nodes: list[Endpoint],
    block: Block,
    offset: int,
    data: Buffer,
    then: Packet.Then.ValueType,
) -> None:
    """`block.size` is how much the nodes have acknowledged."""
    packet = Packet(
        block_id=block.id,
        stamp=block.stamp,
        offset=offset,
        acknowledged=block.size,
        sums=checksums.compute(data, offset),
        then=then,
        pipeline=[Packet.Hop(name=node.name, address=node.address) for node in nodes],
    )
    timeout_s = packets.write_timeout_s(reach.timeout_s, len(nodes))
    try:
        ack = await reach.node(nodes[0]).Write(pack(packet, data), timeout=timeout_s)
    except FAILURES as error:
        ack = packets.fault(nodes[0].name, error)
    if ack.failed_node:
        raise NodeFailed(ack)


class BlockWrite:
    def __init__(self, reach: Reach, link: Link, request: pb.WriteBlock) -> None:
        self._reach = reach
        self._link = link
        self._request = request
        base = request.header.base
        if request.checksum.kind and not request.checksum.chunk_size:
            raise Malformed("A checksum cannot be over 0 bytes.")
        self._lease = framing.parse(ours.Lease, base.token.password)
        self._caller = ours.Caller(user=os_user())
        self._names = [reach.name or request.storage, *(each.id.name for each in request.targets)]
        self._nodes: list[Endpoint] = []
        self._block = Block(id=base.block.id)  # its size is what has been acknowledged
        self._pending = _Batch(0)
        self._flights: deque[tuple[_Batch, asyncio.Task[None]]] = deque()
        self._writing = 0
        self._more_expected: asyncio.TimerHandle | None = None
        self._launched, self._acknowledged = asyncio.Event(), asyncio.Event()

    async def run(self) -> None:
        try:
            await self._set_up()
        except NodeFailed as failure:
            bad = [each.id for each in self._request.targets if each.id.name == failure.name]
            first_bad = f"{bad[0].address}:{bad[0].transfer_port}" if bad else ""
            reply = pb.BlockReply(status=pb.ERROR, first_bad_node=first_bad, message=str(failure))
            await self._link.send(framing.delimited(reply))
            raise
        await self._link.send(framing.delimited(pb.BlockReply(status=pb.SUCCESS)))
        if self._request.stage != pb.WriteBlock.CLOSE_RECOVERY:
            await self._stream()

    async def _set_up(self) -> None:
        located, endpoints = await self._reach.locate(self._block.id)
        if not located.open:
            raise LeaseLost(f"Block {located.id} is no longer being written.")
        if not self._names[0]:  # through the tunnel, from a client that names no storage
            self._names[0] = next((n for n in located.nodes if n not in self._names), "")
        for name in self._names:
            if name not in endpoints or name not in located.nodes or self._names.count(name) > 1:
                raise NodeFailed(Ack(failed_node=name, reason="it is not in the pipeline"))
        self._nodes = [endpoints[name] for name in self._names]
        self._block.stamp, self._block.size = located.stamp, located.size
        self._pending = _Batch(located.size)
        if self._request.stage != pb.WriteBlock.CREATE or located.size:
            await self._reopen()
        if self._request.stage == pb.WriteBlock.CLOSE_RECOVERY:
            await self._write(_Batch(located.size, then=Packet.FINISH))

    async def _reopen(self) -> None:
        """Cut every replica to what was acknowledged, under a new stamp.

        Java gets that stamp and applies it itself. Rust and Go append under the old one, which
        would leave an absent node's replica looking good, so we do both for them.
        """
        namenode, stamp = self._reach.namenode, self._request.new_stamp
        if is_ours := stamp <= max(self._block.stamp, self._request.header.base.block.stamp):
            issue = ours.LeaseRequest(caller=self._caller, lease=self._lease)
            stamp = (await namenode.NewStamp(issue)).stamp
        else:
            await self._tell_size(self._block.size)  # only the lease's holder may go on
        request = ReopenRequest(block=self._block, new_stamp=stamp, cut=True)
        calls = [
            self._reach.node(node).Reopen(request, timeout=self._reach.timeout_s)
            for node in self._nodes
        ]
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
        for name, outcome in zip(self._names, outcomes, strict=True):
            if isinstance(outcome, Exception):
                raise NodeFailed(packets.fault(name, outcome))
        self._block.stamp = stamp
        if is_ours:
            await namenode.UpdatePipeline(
                ours.PipelineRequest(
                    caller=ours.Caller(user=self._caller.user, call_id=b"stamp %d" % stamp),
                    lease=self._lease,
                    stamp=stamp,
                    nodes=self._names,
                )
            )

    async def _stream(self) -> None:
        tasks = [asyncio.create_task(self._receive()), asyncio.create_task(self._acknowledge())]
        try:
            await asyncio.gather(*tasks)
        except NodeFailed as failure:
            sound = self._names.index(failure.name) if failure.name in self._names else 0
            waiting = (self._flights[0][0] if self._flights else self._pending).numbers
            statuses = [pb.SUCCESS] * sound + [failure.status]
            ack = pb.PacketAck(number=waiting[0] if waiting else _NO_PACKET, statuses=statuses)
            await self._link.send(framing.delimited(ack))
            raise
        finally:
            self._pending.numbers.clear()  # so that nothing more is launched
            tasks += [write for _, write in self._flights]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _receive(self) -> None:
        read, checksum = self._link.reader.readexactly, self._request.checksum
        while True:
            header_size, payload_size = data_packets.sizes(await read(data_packets.PREFIX.size))
            packet = memoryview(await read(header_size + payload_size))
            header = framing.parse(pb.PacketHeader, bytes(packet[:header_size]))
            if not 0 <= header.size <= payload_size:
                raise Malformed("A packet's data is longer than the packet.")
            data_start = len(packet) - header.size
            data = packet[data_start:]
            if data and not data_packets.is_sound(data, packet[header_size:data_start], checksum):
                reason = f"checksum mismatch in the packet at {header.offset}"
                raise NodeFailed(Ack(failed_node=self._names[0], reason=reason), pb.ERROR_CHECKSUM)
            self._take(header, data)
            if header.last:
                return
            while self._is_swamped():
                self._acknowledged.clear()
                await self._acknowledged.wait()

    def _take(self, header: pb.PacketHeader, data: memoryview) -> None:
        batch = self._pending
        # After a flush or a recovery, writers send again what we have.
        known = batch.offset + batch.size - header.offset
        if data and known < 0:
            raise Malformed(f"The packet at {header.offset} leaves a gap in the block.")
        batch.parts.append(data[known:])
        batch.size += len(batch.parts[-1])
        batch.numbers.append(header.number)
        if header.last or header.sync:
            batch.then = Packet.FINISH if header.last else Packet.SYNC
        if self._more_expected:
            self._more_expected.cancel()
            self._more_expected = None
        if len(data) >= _BULK_SIZE and batch.then == Packet.FLUSH:
            self._more_expected = asyncio.get_running_loop().call_later(_QUIET_S, self._fell_quiet)
        self._launch()

    def _fell_quiet(self) -> None:
        self._more_expected = None
        self._launch()

    def _is_swamped(self) -> bool:
        batch = self._pending
        return (
            batch.offset + batch.size - self._block.size > _UNACKNOWLEDGED_SIZE
            or len(batch.numbers) + len(self._flights) > _MAX_WAITING
        )

    def _launch(self) -> None:
        batch, is_idle = self._pending, not (self._writing or self._more_expected)
        # Nodes put writes in order by offset, which an empty one shares with the next.
        may_overlap = not self._writing or self._flights[-1][0].size
        if batch.numbers and (is_idle or (batch.size >= _BATCH_SIZE and may_overlap)):
            self._pending = _Batch(batch.offset + batch.size)
            self._writing += 1
            self._flights.append((batch, write := asyncio.create_task(self._write(batch))))
            write.add_done_callback(self._written)
            self._launched.set()

    def _written(self, write: asyncio.Task[None]) -> None:
        self._writing -= 1
        if not write.cancelled() and not write.exception():
            self._launch()

    async def _write(self, batch: _Batch) -> None:
        if batch.size or batch.then != Packet.FLUSH:  # else it is only heartbeats
            data, batch.parts = b"".join(batch.parts), []
            await send_packet(self._reach, self._nodes, self._block, batch.offset, data, batch.then)

    async def _acknowledge(self) -> None:
        statuses = [pb.SUCCESS] * len(self._nodes)
        while True:
            await self._launched.wait()
            await self._flights[0][1]
            written = []
            for batch, write in self._flights:
                if not write.done() or write.exception():
                    break
                written.append(batch)
                if batch.then != Packet.FLUSH:  # what follows a sync is not durable
                    break
            end, is_last = written[-1].offset + written[-1].size, written[-1].then == Packet.FINISH
            durable = written[-1].then != Packet.FLUSH
            if end > self._block.size or (durable and not is_last):
                try:
                    await self._tell_size(end, durable)
                except FAILURES as error:
                    raise NodeFailed(packets.fault(self._names[0], error)) from None
            self._block.size = end
            for _ in written:
                self._flights.popleft()
            if not self._flights:
                self._launched.clear()
            self._acknowledged.set()
            numbers = [number for batch in written for number in batch.numbers]
            acks = [pb.PacketAck(number=number, statuses=statuses) for number in numbers]
            await self._link.send(framing.delimited(*acks))
            if is_last:
                return

    async def _tell_size(self, size: int, durable: bool = False) -> None:
        await self._reach.namenode.Flush(
            ours.FlushRequest(
                caller=self._caller,
                lease=self._lease,
                last_size=size,
                durable=durable,
                block_id=self._block.id,
            )
        )

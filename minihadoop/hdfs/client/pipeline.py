"""Writing one block down a pipeline of DataNodes, and going on when one of them fails."""

import errno
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

from minihadoop.common.disk import Buffer
from minihadoop.common.rpc import backoff, pack, unpack
from minihadoop.hdfs import checksums, loans, packets
from minihadoop.hdfs.client.connection import FAILURES, Connection, caller
from minihadoop.hdfs.client.status import BlockLocation, Endpoint, locations
from minihadoop.hdfs.errors import NoDataNodes, os_error
from minihadoop.proto import namenode_pb2 as pb
from minihadoop.proto.common_pb2 import Frame
from minihadoop.proto.datanode_pb2 import Ack, Block, Packet, ReopenRequest


@dataclass(frozen=True, slots=True)
class Grant:
    """The right to write a file."""

    connection: Connection
    user: str
    path: str
    lease: pb.Lease
    lender: loans.Lender = field(default_factory=loans.Lender)


@dataclass(slots=True)
class _Flight:
    frame: Frame
    end: int
    outcome: Callable[[], Ack]  # waits for it


class Pipeline:
    def __init__(self, grant: Grant, block: BlockLocation, is_new: bool) -> None:
        self._grant = grant
        self._connection = grant.connection
        self._config = grant.connection.config.hdfs
        self._id, self._stamp, self._nodes = block.block_id, block.stamp, list(block.endpoints)
        self._is_new = is_new
        self._needs_reopening = not is_new
        self._flights: deque[_Flight] = deque()
        self._faults: dict[str, Ack] = {}
        self._pauses: Iterator[float] | None = None
        self._acknowledged = self.size = block.length
        # Packets have been sent, and the last was not the block's end.
        self.unfinished = False

    @classmethod
    def next_block(cls, grant: Grant, last_size: int, first_bytes: int) -> "Pipeline":
        return cls(grant, _add_block(grant, last_size, first_bytes, []), is_new=True)

    def send(self, data: Buffer, then: Packet.Then.ValueType) -> None:
        """Copies `data`. Anything but CONTINUE also waits until all nodes have all of it."""
        if self._needs_reopening:
            self._needs_reopening = False
            self._reopen()
        packet = Packet(offset=self.size, sums=checksums.compute(data, self.size), then=then)
        self.size, self.unfinished = self.size + len(data), then != Packet.FINISH
        waiting = then != Packet.CONTINUE
        self._launch(packet, data, inline=waiting and not self._flights)
        while len(self._flights) > (0 if waiting else packets.WINDOW - 1):
            ack = self._flights[0].outcome()
            if ack.failed_node:
                self._recover(ack)
            else:
                self._acknowledged, self._pauses = self._flights.popleft().end, None

    def _launch(self, packet: Packet, data: Buffer, inline: bool = False) -> None:
        packet.block_id, packet.stamp, packet.acknowledged = (
            self._id,
            self._stamp,
            self._acknowledged,
        )
        del packet.pipeline[:]
        packet.pipeline.extend(Packet.Hop(name=n.name, address=n.address) for n in self._nodes)
        may_lend = self._connection.may_lend and self._connection.is_beside(self._nodes[0])
        if loan := self._grant.lender.lend(data) if may_lend else None:
            packet.loan.CopyFrom(loan)
        frame = pack(packet) if loan else pack(packet, data)
        timeout_s = packets.write_timeout_s(self._config.io_timeout_s, len(self._nodes))
        write = partial(self._write, self._nodes[0], frame, timeout_s)
        future: Future[Ack] | None = None if inline else self._connection.submit(write)
        self._flights.append(
            _Flight(frame, packet.offset + len(data), future.result if future else write)
        )

    def _write(self, node: Endpoint, frame: Frame, timeout_s: float) -> Ack:
        try:
            return self._connection.datanode(node).Write(frame, timeout=timeout_s)
        except FAILURES as error:
            return packets.fault(node.name, error)

    def _recover(self, ack: Ack) -> None:
        """Go back to the last acknowledged byte, and send the rest again without that node."""
        unacknowledged = [_contents(flight.frame) for flight in self._flights]
        self._flights.clear()
        if ack.needs_payload:
            self._connection.may_lend = False
            self._reopen()
        else:
            self._faults[ack.failed_node] = ack
            if self._is_new and not self._acknowledged:
                self._start_elsewhere()
            else:
                self._leave_out([ack])
                self._reopen()
        for packet, data in unacknowledged:
            self._launch(packet, data)

    def _start_elsewhere(self) -> None:
        while True:
            try:
                block = _add_block(self._grant, 0, self.size, list(self._faults))
                break
            except NoDataNodes:
                self._pause_or_give_up()
                self._faults.clear()
        self._id, self._stamp, self._nodes = block.block_id, block.stamp, list(block.endpoints)

    def _reopen(self) -> None:
        """Move the block to a new stamp, so that whichever nodes miss it are known as outdated."""
        grant, namenode = self._grant, self._connection.namenode
        while True:
            issue = pb.LeaseRequest(caller=caller(grant.user), lease=grant.lease)
            block = Block(id=self._id, stamp=self._stamp, size=self._acknowledged)
            request = ReopenRequest(block=block, new_stamp=namenode.NewStamp(issue).stamp, cut=True)
            acks = self._connection.at_once(partial(self._reopen_on, request), self._nodes)
            failed = [ack for ack in acks if ack.failed_node]
            all_failed = len(failed) == len(acks)
            self._leave_out(failed)
            if not all_failed:
                break
        self._stamp, names = request.new_stamp, [node.name for node in self._nodes]
        namenode.UpdatePipeline(
            pb.PipelineRequest(
                caller=caller(grant.user), lease=grant.lease, stamp=self._stamp, nodes=names
            )
        )

    def _reopen_on(self, request: ReopenRequest, node: Endpoint) -> Ack:
        try:
            self._connection.datanode(node).Reopen(request, timeout=self._config.io_timeout_s)
        except FAILURES as error:
            return packets.fault(node.name, error)
        return Ack()

    def _leave_out(self, failed: list[Ack]) -> None:
        """The last nodes are not given up at once: the fault may be a passing one, or our own."""
        self._faults |= {ack.failed_node: ack for ack in failed}
        names = {ack.failed_node for ack in failed}
        if survivors := [node for node in self._nodes if node.name not in names]:
            self._nodes = survivors
            return
        self._faults = {name: self._faults[name] for name in names}
        self._pause_or_give_up()
        # A node that has restarted may listen elsewhere now.
        for block in locations(self._connection.namenode.LocateBlock(Block(id=self._id))):
            moved = {node.name: node for node in block.endpoints}
            self._nodes = [moved.get(node.name, node) for node in self._nodes]

    def _pause_or_give_up(self) -> None:
        self._pauses = self._pauses or backoff(self._config.io_patience_s)
        pause_or_give_up(self._pauses, self._grant.path, list(self._faults.values()))


def _contents(frame: Frame) -> tuple[Packet, Buffer]:
    packet, payload = unpack(Packet, frame)
    data = loans.take_back(packet.loan) if packet.HasField("loan") else payload
    packet.ClearField("loan")
    return packet, data


def pause_or_give_up(pauses: Iterator[float], path: str, faults: list[Ack]) -> None:
    """Every node has failed. Wait a little if one of them may yet come back."""
    pause_s = next(pauses, None)
    if pause_s is None or not any(ack.unreachable for ack in faults):
        raise no_node_left(path, faults) from None
    time.sleep(pause_s)


def no_node_left(path: str, faults: list[Ack]) -> OSError:
    if faults and all(ack.disk_full for ack in faults):
        names = ", ".join(ack.failed_node for ack in faults)
        message = f"No space left on {names}. Free some with `hdfs dfs -rm -skipTrash`"
        return os_error(errno.ENOSPC, path, message)
    why = "; ".join(f"{ack.failed_node}: {ack.reason}" for ack in faults) or "none is alive"
    return NoDataNodes(
        f"No DataNode is left to write {path} to ({why}). `minihadoop status` shows them, and "
        "`minihadoop up` starts them."
    )


def _add_block(grant: Grant, last_size: int, first_bytes: int, avoid: list[str]) -> BlockLocation:
    request = pb.AddBlockRequest(
        caller=caller(grant.user),
        lease=grant.lease,
        last_size=last_size,
        writer=pb.Writer(node=grant.connection.node_name, avoid=avoid),
        first_bytes=first_bytes,
    )
    return locations(grant.connection.namenode.AddBlock(request))[0]

"""Block data on the wire, for clients and DataNodes alike. No I/O."""

import errno

from minihadoop.common.errors import Unreachable
from minihadoop.common.rpc import unpack
from minihadoop.hdfs import checksums
from minihadoop.hdfs.errors import CorruptReplica
from minihadoop.proto.common_pb2 import Frame
from minihadoop.proto.datanode_pb2 import Ack, Chunks

# A call costs as much as moving some hundred kilobytes, so packets are large.
PACKET_SIZE = 4 << 20
# Packets of one file that may be on their way at once.
WINDOW = 3


def write_timeout_s(io_timeout_s: float, node_count: int) -> float:
    """Longer for a longer pipeline, so that the node next to a silent one gives up first."""
    return io_timeout_s * (0.75 + 0.25 * node_count)


def fault(node_name: str, error: Exception) -> Ack:
    return Ack(
        failed_node=node_name,
        reason=str(error) or type(error).__name__,
        disk_full=getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT),
        unreachable=isinstance(error, Unreachable | TimeoutError),
    )


def verified(
    start: int, data: bytes | memoryview, sums: bytes, offset: int, end: int
) -> memoryview:
    """Bytes `offset` to `end` of a block, out of the whole chunks that begin at `start`."""
    if not start <= offset <= end <= start + len(data):
        raise CorruptReplica("the replica is too short")
    checksums.verify(data, start, sums)
    return memoryview(data)[offset - start : end - start]


def verified_reply(frame: Frame, offset: int, end: int) -> memoryview:
    header, data = unpack(Chunks, frame)
    return verified(header.offset, data, header.sums, offset, end)

"""CRC32C for each 64 KiB chunk of a block. A run of them is big-endian bytes, as on disk."""

import struct
from collections.abc import Callable
from functools import cache

from minihadoop.common.disk import Buffer
from minihadoop.hdfs.errors import CorruptReplica

CHUNK_SIZE = 64 << 10
SUM_SIZE = 4
# What Hadoop sums at a time. Its file checksum is built on that.
HADOOP_CHUNK_SIZE = 512


@cache
def _crc32c() -> Callable[..., int]:
    """Imported late: it costs a seventh of the time of a command that moves no data."""
    from crc32c import crc32c

    return crc32c


def compute(data: Buffer, offset: int = 0, chunk_size: int = CHUNK_SIZE) -> bytes:
    """The sums of `data`, which lies at `offset` in its block.

    If that is inside a chunk, the first sum covers only the bytes of it that are in `data`.
    """
    crc32c, view = _crc32c(), memoryview(data)
    starts = range(-(offset % chunk_size), len(view), chunk_size) if view else ()
    # The lock is kept: taking it back after every chunk would cost far more than the sum.
    sums = [crc32c(view[max(start, 0) : start + chunk_size], 0, 0) for start in starts]
    return struct.pack(f">{len(sums)}I", *sums)


def verify(data: Buffer, offset: int, sums: Buffer) -> None:
    if compute(data, offset) != sums:
        raise CorruptReplica(f"checksum mismatch in bytes {offset} to {offset + len(data)}")


def extend(table: bytes, length: int, data: Buffer, sums: bytes) -> bytes:
    """The sums of a replica of `length` bytes once `data`, with its `sums`, is appended."""
    if not length % CHUNK_SIZE or not data:
        return table + sums
    unfinished = int.from_bytes(table[-SUM_SIZE:])
    joined = _crc32c()(memoryview(data)[: -length % CHUNK_SIZE], unfinished)
    return table[:-SUM_SIZE] + joined.to_bytes(SUM_SIZE) + sums[SUM_SIZE:]


def table_size(length: int) -> int:
    """The bytes that the sums of `length` bytes take."""
    return -(-length // CHUNK_SIZE) * SUM_SIZE


def whole_chunks(offset: int, end: int, length: int) -> tuple[int, int]:
    """The smallest range around `offset` to `end` that can be verified in `length` bytes."""
    return offset - offset % CHUNK_SIZE, min(end + -end % CHUNK_SIZE, length)


def size_for(offset: int, length: int) -> int:
    """The bytes of sums that `compute` gives for so much data at `offset`."""
    return table_size(offset % CHUNK_SIZE + length) if length else 0

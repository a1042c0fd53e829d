"""A finished replica on disk: the block's bytes, their checksums, then a footer.

DataNodes write these files, and clients on the same machine read them too.
"""

import os
import struct

from minihadoop.hdfs import checksums
from minihadoop.hdfs.errors import CorruptReplica

VERSION = 1
# Every block begins with this generation stamp.
FIRST_STAMP = 1

_FOOTER = struct.Struct(">QQI4s")  # block id, length, version, mark
_MARK = b"MHBK"


def shelf(volume: str, block_id: int) -> str:
    """The folder of a block. Neighbours share one, so a batch has few folders to sync."""
    return f"{volume}/finished/{block_id >> 10 & 0xFF:02x}"


def path(volume: str, block_id: int, stamp: int, length: int) -> str:
    """The name holds all that a block report needs, so that starting opens no replica."""
    return f"{shelf(volume, block_id)}/blk_{block_id}_{stamp}_{length}"


def trailer(block_id: int, length: int, sums: bytes) -> bytes:
    return sums + _FOOTER.pack(block_id, length, VERSION, _MARK)


def read_sums(descriptor: int, block_id: int, length: int) -> bytes:
    size = checksums.table_size(length)
    found = os.pread(descriptor, size + _FOOTER.size + 1, length)
    if found[size:] != trailer(block_id, length, b""):
        raise CorruptReplica("the file has the wrong length or footer")
    return found[:size]


def read_chunks(
    descriptor: int, sums: bytes, length: int, offset: int, end: int
) -> tuple[int, bytes, bytes]:
    """The whole chunks around `offset` to `end`: where they start, their bytes and their sums."""
    start, end = checksums.whole_chunks(offset, end, length)
    data = os.pread(descriptor, end - start, start)
    if len(data) < end - start:
        raise CorruptReplica("the file is cut short")
    return start, data, sums[checksums.table_size(start) : checksums.table_size(end)]

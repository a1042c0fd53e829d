"""The packets in which Hadoop moves a block's bytes. No I/O."""

import struct
import zlib
from collections.abc import Callable
from itertools import starmap

from crc32c import crc32c

from minihadoop.hdfs.wire.framing import Malformed
from minihadoop.proto.hadoop_data_pb2 import Checksum, PacketHeader

# The payload's size, which counts its own four bytes; then the header's.
PREFIX = struct.Struct(">IH")
MAX_PACKET_SIZE = 16 << 20  # Hadoop's own limit

_SUMS: dict[int, Callable[..., int]] = {Checksum.CRC32: zlib.crc32, Checksum.CRC32C: crc32c}


def head(offset: int, number: int, size: int, sums: bytes) -> bytes:
    """All of a packet that comes before its data. One without data ends the block."""
    header = PacketHeader(offset=offset, number=number, last=not size, size=size)
    encoded = header.SerializeToString()
    return PREFIX.pack(4 + len(sums) + size, len(encoded)) + encoded + sums


def sizes(prefix: bytes) -> tuple[int, int]:
    """The sizes of the header and of the payload that follow `prefix`."""
    payload_size, header_size = PREFIX.unpack(prefix)
    if not 4 <= payload_size <= MAX_PACKET_SIZE:
        raise Malformed(f"A packet may have {MAX_PACKET_SIZE} bytes, not {payload_size}.")
    return header_size, payload_size - 4


def sums_of(data: bytes | memoryview, checksum: Checksum) -> bytes:
    """The sums that a writer sends with `data`. Its chunks count from the packet's start."""
    if checksum.kind == Checksum.NONE:
        return b""
    # There are 2,048 chunks in a megabyte, so no Python code runs for each.
    add_up, end = _SUMS[checksum.kind], len(data) - len(data) % checksum.chunk_size
    sums = list(starmap(add_up, struct.iter_unpack(f"{checksum.chunk_size}s", data[:end])))
    if end < len(data):
        sums.append(add_up(data[end:]))
    return struct.pack(f">{len(sums)}I", *sums)


def is_sound(data: memoryview, sums: memoryview, checksum: Checksum) -> bool:
    chunks = -(-len(data) // checksum.chunk_size) if checksum.kind else 0
    return len(sums) == 4 * chunks and sums_of(data, checksum) == bytes(sums)

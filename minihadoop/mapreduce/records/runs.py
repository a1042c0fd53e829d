"""Sorted runs on a local disk.

A run is a sequence of chunks, each a length, a CRC32C and an Arrow IPC stream of one batch.
Chunks carry their own schema because the types in a run may change from one to the next.
"""

import os
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa
from crc32c import crc32c

from minihadoop.mapreduce.errors import DamagedRun
from minihadoop.mapreduce.records.batch import Batch

_CHUNK_HEADER = struct.Struct("<QI")
_NAMES = ["key", "value", "sort"]


class Run(NamedTuple):
    path: Path
    offset: int
    size: int
    origin: str = ""  # the map attempt that wrote it


def write_run(file: BinaryIO, chunks: Iterable[Batch]) -> tuple[int, int]:
    """Append a run to `file`, and return its offset and size."""
    offset = file.tell()
    for chunk in chunks:
        arrays = chunk.columns()
        table = pa.RecordBatch.from_arrays(arrays, _NAMES[: len(arrays)])
        schema, body = table.schema.serialize(), table.serialize()
        file.write(_CHUNK_HEADER.pack(schema.size + body.size, crc32c(body, crc32c(schema))))
        file.write(schema)
        file.write(body)
    return offset, file.tell() - offset


def read_run(run: Run) -> Iterator[Batch]:
    position, end = run.offset, run.offset + run.size
    while position < end:
        try:
            chunk = _read_chunk(run.path, position, end)
        except (OSError, ValueError, struct.error) as cause:
            error = DamagedRun(f"Cannot read {run.path} at byte {position}: {cause}")
            error.origin = run.origin
            raise error from None
        position += _CHUNK_HEADER.size + len(chunk)
        yield Batch(*pa.ipc.open_stream(chunk).read_next_batch().columns)


def _read_chunk(path: Path, position: int, end: int) -> bytes:
    # Opened for each chunk, so that a merge of any width holds no descriptors.
    descriptor = os.open(path, os.O_RDONLY)
    try:
        size, checksum = _CHUNK_HEADER.unpack(os.pread(descriptor, _CHUNK_HEADER.size, position))
        chunk = os.pread(descriptor, min(size, end - position), position + _CHUNK_HEADER.size)
    finally:
        os.close(descriptor)
    if not 0 < size == len(chunk) or crc32c(chunk) != checksum:
        raise ValueError("its checksum is wrong")
    return chunk

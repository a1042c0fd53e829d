"""Sorted runs on a local disk.

A run is a sequence of chunks: two lengths, a CRC32C, then a schema and a batch as Arrow sends them.
Chunks carry their own schema because the types in a run may change from one to the next.
"""

import os
import struct
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa
from crc32c import crc32c

from minihadoop.common import disk
from minihadoop.mapreduce.errors import DamagedRun
from minihadoop.mapreduce.records.batch import Batch

_CHUNK_HEADER = struct.Struct("<IQI")
_NAMES = ["key", "value", "sort"]


class Run(NamedTuple):
    path: Path
    offset: int
    size: int
    origin: str = ""  # the map attempt that wrote it


def write_run(file: BinaryIO, chunks: Iterable[Batch]) -> tuple[int, int]:
    """Append a run to `file`, and return its offset and size."""
    offset, written = file.tell(), 0
    for chunk in chunks:
        arrays = chunk.columns()
        table = pa.RecordBatch.from_arrays(arrays, _NAMES[: len(arrays)])
        head, body = table.schema.serialize(), table.serialize()
        header = _CHUNK_HEADER.pack(len(head), body.size, crc32c(body, crc32c(head)))
        written += sum(map(file.write, (header, head, body)))
    return offset, written


def read_run(run: Run) -> Iterator[Batch]:
    position, end = run.offset, run.offset + run.size
    while position < end:
        try:
            head, body = _read_chunk(run.path, position, end)
        except (OSError, ValueError, struct.error) as cause:
            error = DamagedRun(f"Cannot read {run.path} at byte {position}: {cause}")
            error.origin = run.origin
            raise error from None
        position += _CHUNK_HEADER.size + len(head) + len(body)
        yield Batch(*pa.ipc.read_record_batch(pa.py_buffer(body), _schema_in(head)).columns)


def _read_chunk(path: Path, position: int, end: int) -> tuple[bytes, memoryview]:
    # Opened for each chunk, so that a merge of any width holds no descriptors.
    with disk.opened(path) as file:
        header = os.pread(file, _CHUNK_HEADER.size, position)
        head_size, body_size, checksum = _CHUNK_HEADER.unpack(header)
        size = head_size + body_size
        chunk = os.pread(file, min(size, end - position), position + len(header))
    if not 0 < size == len(chunk) or crc32c(chunk) != checksum:
        raise ValueError("its checksum is wrong")
    return chunk[:head_size], memoryview(chunk)[head_size:]


@lru_cache(maxsize=64)
def _schema_in(head: bytes) -> Any:
    return pa.ipc.read_schema(pa.py_buffer(head))

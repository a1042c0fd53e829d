"""A map's output file: each spill's sorted runs, partition by partition, and then an index.

The index has, for each partition, the offset and size of its run in every spill and a CRC32C of
those. The file ends with the numbers of partitions and spills. Spills are never merged here: the
reducer merges anyway, so that pass would only copy.
"""

import os
import re
import struct
from collections.abc import Mapping, Sequence
from itertools import count
from operator import add
from pathlib import Path

from crc32c import crc32c

from minihadoop.common import disk
from minihadoop.common.errors import InvalidRequest

Extent = tuple[int, int]  # offset, size

_EXTENT = struct.Struct("<QQ")
_CHECKSUM = struct.Struct("<I")
_TRAILER = struct.Struct("<II")


def output_path(app_folder: Path, attempt: str) -> Path:
    if not re.fullmatch(r"\w+", attempt):
        raise InvalidRequest(f"{attempt!r} is not the id of an attempt.")
    return app_folder / f"{attempt}.out"


def encode_index(spills: Sequence[Mapping[int, Extent]], partitions: int) -> bytes:
    """Each spill gives the extents of the partitions that it has records for."""
    rows = [bytes(_EXTENT.size * len(spills))] * partitions
    for part in set[int]().union(*spills):
        rows[part] = b"".join(_EXTENT.pack(*spill.get(part, (0, 0))) for spill in spills)
    sums = map(_CHECKSUM.pack, map(crc32c, rows, count(1)))
    return b"".join([*map(add, rows, sums), _TRAILER.pack(partitions, len(spills))])


def read_extents(path: Path, partition: int) -> list[Extent] | None:
    """Where the partition's runs lie, or None if the file is missing or damaged."""
    try:
        with disk.opened(path) as file:
            end = os.fstat(file).st_size - _TRAILER.size
            partitions, spills = _TRAILER.unpack(os.pread(file, _TRAILER.size, end))
            row_size = spills * _EXTENT.size + _CHECKSUM.size
            row = os.pread(file, min(row_size, end), end - (partitions - partition) * row_size)
    except (OSError, OverflowError):
        return None
    extents, checksum = row[: -_CHECKSUM.size], row[-_CHECKSUM.size :]
    if checksum != _CHECKSUM.pack(crc32c(extents, partition + 1)):
        return None
    return [(offset, size) for offset, size in _EXTENT.iter_unpack(extents) if size]

"""A map's output file: each spill's sorted runs, partition by partition, and then an index.

The index has, for each partition, the offset and size of its run in every spill and a CRC32C of
those. The file ends with the numbers of partitions and spills. Spills are never merged here: the
reducer merges anyway, so that pass would only copy.
"""

import os
import re
import struct
from collections.abc import Sequence
from pathlib import Path

from crc32c import crc32c

from minihadoop.common.errors import InvalidRequest

Extent = tuple[int, int]  # offset, size

_EXTENT = struct.Struct("<QQ")
_CHECKSUM = struct.Struct("<I")
_TRAILER = struct.Struct("<II")


def output_path(app_folder: Path, attempt: str) -> Path:
    if not re.fullmatch(r"\w+", attempt):
        raise InvalidRequest(f"{attempt!r} is not the id of an attempt.")
    return app_folder / f"{attempt}.out"


def encode_index(spills: Sequence[Sequence[Extent]], partitions: int) -> bytes:
    rows = (b"".join(_EXTENT.pack(*spill[part]) for spill in spills) for part in range(partitions))
    index = b"".join(row + _CHECKSUM.pack(crc32c(row, part + 1)) for part, row in enumerate(rows))
    return index + _TRAILER.pack(partitions, len(spills))


def read_extents(path: Path, partition: int) -> list[Extent] | None:
    """Where the partition's runs lie, or None if the file is missing or damaged."""
    try:
        with path.open("rb", buffering=0) as file:
            end = file.seek(-_TRAILER.size, os.SEEK_END)
            partitions, spills = _TRAILER.unpack(file.read(_TRAILER.size))
            row_size = spills * _EXTENT.size + _CHECKSUM.size
            file.seek(end - (partitions - partition) * row_size)
            row = file.read(min(row_size, end))
    except (OSError, OverflowError):
        return None
    extents, checksum = row[: -_CHECKSUM.size], row[-_CHECKSUM.size :]
    if checksum != _CHECKSUM.pack(crc32c(extents, partition + 1)):
        return None
    return [(offset, size) for offset, size in _EXTENT.iter_unpack(extents) if size]

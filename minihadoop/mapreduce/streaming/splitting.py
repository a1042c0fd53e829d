"""Hadoop's rule for the number of maps, which shows in a map-only job's files."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from minihadoop.hdfs.client import FileStatus, FileSystem
from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.formats import InputFormat
from minihadoop.proto.mapreduce_pb2 import Piece

if TYPE_CHECKING:
    from minihadoop.mapreduce.records.batch import Batch

# A file's last split may be this much larger than the others, rather than leave a sliver.
_SLOP = 1.1


@dataclass(frozen=True)
class HadoopSplits(InputFormat):
    """Reads as `format` does, in splits of `goal` bytes, but no more than a block."""

    format: InputFormat
    goal: int
    least: int = 1

    def cuts(self, fs: FileSystem, file: FileStatus) -> list[int]:
        if (fixed := self.format.cuts(fs, file)) is not None:
            return fixed
        size = max(self.least, min(self.goal, file.block_size))
        return [at for at in range(size, file.size, size) if (file.size - at + size) / size > _SLOP]

    def read(self, piece: Piece, context: Context) -> Iterator["Batch"]:
        return self.format.read(piece, context)

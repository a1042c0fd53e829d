"""Cutting the input into the work of map tasks, each as near to its data as can be."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from minihadoop.mapreduce.spec import InputFile, JobSpec
from minihadoop.proto.mapreduce_pb2 import Piece

# A block is shared among maps only when slots would idle, and never in parts smaller than this.
_MIN_SHARE = 16 << 20
# Up to this many small files get a map each.
_MAX_LONE_FILES = 64
_MAX_PACK_SIZE = 64 << 20
# Opening a file costs about as much as mapping this many bytes.
_OPEN_COST = 64 << 10


@dataclass
class Split:
    pieces: list[Piece] = field(default_factory=list)
    nodes: tuple[str, ...] = ()
    racks: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return sum(piece.length for piece in self.pieces)

    def __str__(self) -> str:
        first, others = self.pieces[0], len(self.pieces) - 1
        if others:
            return f"{first.path} and {others} more files"
        return f"{first.path}:{first.start}+{first.length}"


def plan_splits(spec: JobSpec) -> list[Split]:
    share = max(_MIN_SHARE, -(-sum(file.size for file in spec.files) // spec.slots))
    splits = [split for file in spec.files for split in _cut(file, spec.split_size or share)]
    small = [split for split in splits if _is_small_file(split.pieces[0])]
    if not spec.pack_small_files or len(small) <= _MAX_LONE_FILES:
        return splits
    large = [split for split in splits if not _is_small_file(split.pieces[0])]
    return large + _pack(small, spec.slots)


def _cut(file: InputFile, limit: int) -> Iterator[Split]:
    if file.cuts is not None:
        starts = [0, *file.cuts]
    else:
        starts = [
            block.offset + part * block.length // parts
            for block in file.blocks
            for parts in [-(-block.length // limit)]
            for part in range(parts)
        ] or [0]
    offsets = [block.offset for block in file.blocks]
    for start, end in pairwise([*starts, file.size]):
        split = Split()
        split.pieces.append(
            Piece(
                path=file.path,
                start=start,
                length=end - start,
                file_size=file.size,
                input=file.input,
            )
        )
        if file.blocks:
            block = file.blocks[bisect_right(offsets, start) - 1]
            split.nodes, split.racks = block.nodes, block.racks
        yield split


def _is_small_file(piece: Piece) -> bool:
    return piece.length == piece.file_size < _MIN_SHARE


def _pack(files: list[Split], slots: int) -> list[Split]:
    """Put files that have a replica on the same node together, and load the nodes evenly."""
    capacity = min(_MAX_PACK_SIZE, sum(file.size + _OPEN_COST for file in files) // slots)
    load: Counter[str] = Counter()
    packs: dict[tuple[int, str, int], Split] = {}
    for file in files:
        node = min(file.nodes, key=load.__getitem__, default="")
        key = file.pieces[0].input, node, load[node] // capacity
        pack = packs.setdefault(key, Split([], file.nodes, file.racks))
        pack.pieces += file.pieces
        pack.nodes = tuple(each for each in pack.nodes if each in file.nodes)
        pack.racks = tuple(each for each in pack.racks if each in file.racks)
        load[node] += file.size + _OPEN_COST
    return list(packs.values())

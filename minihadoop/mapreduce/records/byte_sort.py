"""A stable sort of byte strings, several times as fast as a comparison sort.

Each round packs, for every row that is still tied, its group, the next few bytes of its key and
its position into one integer, and has NumPy sort those.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from minihadoop.common.text import common_prefix
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.columns import Column, Indices

# A group, a position and a length must leave room for one byte of key in 64 bits.
MAX_ROWS = 1 << 24

_FEW_ROWS = 200  # Arrow's own sort wins below this
_MAX_ROUNDS = 10  # and on keys that stay tied for this long
_LENGTH_BITS = 3
_BLOCK_ROWS = 12_000
_MAX_SKIP, _SKIP_MEMORY = 256, 8 << 20


class Sorting(NamedTuple):
    order: Indices  # the rows, from the least key to the greatest
    starts: Indices  # where in `order` each distinct key begins


class _Ties(NamedTuple):
    """Whole groups of rows whose keys agree in their first `depth` bytes."""

    slots: Indices  # their places in the order
    is_first: NDArray[np.bool_]  # of its group
    depth: int
    rounds: int


def sort_bytes(keys: Column) -> Sorting:
    order, is_start = np.arange(len(keys)), np.zeros(len(keys), bool)
    depth = _common_prefix(keys) if len(keys) > _FEW_ROWS else 0
    pending, leftovers = [_Ties(order.copy(), np.zeros(1, bool), depth, 0)], []
    while pending:
        ties = pending.pop()
        if len(ties.slots) <= _FEW_ROWS or ties.rounds == _MAX_ROUNDS:
            leftovers.append(ties.slots)
        else:
            pending += _blocks(_round(keys, order, is_start, ties))
    if leftovers and len(slots := np.sort(np.concatenate(leftovers))):
        rest = columns.take(keys, rows := order[slots])
        by_key = pc.sort_indices(rest)
        order[slots] = rows[by_key.to_numpy()]
        is_start[slots[changes(columns.take(rest, by_key))]] = True
    return Sorting(order, np.flatnonzero(is_start))


def _round(keys: Column, order: Indices, is_start: NDArray[np.bool_], ties: _Ties) -> _Ties:
    """Order each group by the next bytes of its keys. Returns the rows that are still tied."""
    offsets, data = columns.layout(keys)
    count = len(ties.slots)
    places = slice(None) if count == len(order) else ties.slots
    rows = order[places]
    bounds = (offsets[:-1], offsets[1:])
    begins, ends = (bound.take(rows) if ties.rounds else bound for bound in bounds)
    groups = np.cumsum(ties.is_first, dtype=np.uint64)
    position_bits = (count - 1).bit_length()
    width = min(6, (64 - int(groups[-1]).bit_length() - _LENGTH_BITS - position_bits) // 8)

    packed = _digits(data, begins + ties.depth, ends, width)
    packed |= groups << np.uint64(8 * width + _LENGTH_BITS)
    packed <<= position_bits
    packed |= np.arange(count, dtype=np.uint64)
    packed.sort()
    positions = packed.view(np.int64) & (1 << position_bits) - 1
    order[places] = rows.take(positions) if ties.rounds else positions
    packed >>= position_bits
    is_start[places] = first = changes(packed)

    goes_on = packed.astype(np.uint8) & (1 << _LENGTH_BITS) - 1 > width
    tied = np.flatnonzero(goes_on & ~(first & np.append(first[1:], True)))
    left = _Ties(ties.slots.take(tied), first.take(tied), ties.depth + width, ties.rounds + 1)
    is_stalled = np.count_nonzero(first) <= max(groups[-1], 1) and len(tied) > _FEW_ROWS
    return _skip_agreement(keys, order, left) if is_stalled else left


def _skip_agreement(keys: Column, order: Indices, ties: _Ties) -> _Ties:
    """Go past the bytes that part no group, such as the middle of a URL."""
    offsets, data = columns.layout(keys)
    rows = order.take(ties.slots)
    begins = offsets.take(rows) + ties.depth
    shortest = int((offsets.take(rows + 1) - begins).min())
    span = min(shortest, _MAX_SKIP, _SKIP_MEMORY // len(rows))
    windows = sliding_window_view(data, span)[begins]
    differs = windows[1:] != windows[:-1]
    differs[ties.is_first[1:]] = False
    return ties._replace(depth=ties.depth + int(np.append(differs.any(axis=0), True).argmax()))


def _blocks(ties: _Ties) -> list[_Ties]:
    """Few rows at a time stay in the cache, and leave more of the 64 bits for the key."""
    if len(ties.slots) <= _BLOCK_ROWS:
        return [ties]
    firsts = np.append(np.flatnonzero(ties.is_first), len(ties.slots))
    wanted = np.append(np.arange(0, len(ties.slots), _BLOCK_ROWS), len(ties.slots))
    cuts = np.unique(firsts[np.searchsorted(firsts, wanted)])
    return [
        ties._replace(slots=ties.slots[a:b], is_first=ties.is_first[a:b]) for a, b in pairwise(cuts)
    ]


def _digits(
    data: NDArray[np.uint8], begins: Indices, ends: Indices, width: int
) -> NDArray[np.uint64]:
    """`width` bytes from each of `begins`, zero past the key's end, then how many were left.

    The count tells a short key from one that goes on with zeros; `width + 1` means "more".
    """
    if len(data) < 8:
        data = np.pad(data, (0, 8))
    last = len(data) - 8
    windows = np.ndarray((last + 1,), np.uint64, data, strides=(1,))
    words = windows[np.minimum(begins, last)].byteswap(inplace=True)
    late = np.flatnonzero(begins > last)
    words[late] <<= (8 * (begins[late] - last)).astype(np.uint64)
    left = np.minimum(ends - begins, width + 1)
    masks = [~0 << 8 * (8 - min(count, width)) & (1 << 64) - 1 for count in range(width + 2)]
    words &= np.array(masks, np.uint64).take(left)
    words >>= 64 - 8 * width - _LENGTH_BITS
    words |= left.view(np.uint64)
    return words


def _common_prefix(keys: Column) -> int:
    if not _shared_length(keys[0], keys[-1]):
        return 0
    extremes = pc.min_max(keys)
    return _shared_length(extremes["min"], extremes["max"])


def _shared_length(left: Column, right: Column) -> int:
    return len(common_prefix([left.as_py(), right.as_py()]))


def changes(values: Column | NDArray[np.integer]) -> NDArray[np.bool_]:
    """Which of the bytes or numbers differ from the one before."""
    differs = np.ones(len(values), bool)
    if isinstance(values, np.ndarray):
        np.not_equal(values[1:], values[:-1], out=differs[1:])
    else:
        differs[1:] = pc.not_equal(values[1:], values[:-1]).to_numpy(zero_copy_only=False)
    return differs

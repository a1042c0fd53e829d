"""A stable sort of byte strings, several times as fast as a comparison sort.

NumPy sorts plain 64-bit integers with vector instructions. So each round packs, for every row
that is still tied, its group, the next few bytes of its key and its position into one integer.
"""

from itertools import pairwise
from os.path import commonprefix
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.columns import BYTES, Column, Indices

# A group, a position and a length must leave room for one byte of key in 64 bits.
MAX_ROWS = 1 << 24

_FEW_ROWS = 200  # Arrow's own sort wins below this
_MAX_ROUNDS = 10  # and on keys that stay tied for this long
_SAMPLE_ROWS = 2048
_LENGTH_BITS = 3
_BLOCK_ROWS = 12_000


class Sorting(NamedTuple):
    order: Indices  # the rows, from the least key to the greatest
    starts: Indices  # where in `order` each distinct key begins


def sort(keys: Column, *, probably_sorted: bool = False) -> Sorting:
    """Sort a text or bytes column by its bytes."""
    keys = keys.view(BYTES)
    if probably_sorted and not pc.any(pc.greater(keys[:-1], keys[1:])).as_py():
        return Sorting(np.arange(len(keys)), run_starts(keys))
    if not _often_repeated(keys):
        return _sort_by_rounds(keys)
    encoded = keys.dictionary_encode()
    ranks = np.empty(len(encoded.dictionary), np.int64)
    ranks[_sort_by_rounds(encoded.dictionary).order] = np.arange(len(ranks))
    return sort_codes(ranks.take(encoded.indices.to_numpy()))


def sort_codes(codes: Indices) -> Sorting:
    """Sort numbers from 0 to 2**31, in place."""
    codes <<= 32
    codes |= np.arange(len(codes))
    codes.sort()
    halves = codes.view(np.int32)
    starts = np.flatnonzero(_changes(halves[1::2]))
    codes &= 0xFFFFFFFF
    return Sorting(codes, starts)


def run_starts(keys: Column) -> Indices:
    """Where each stretch of equal neighbours begins."""
    differs = pc.not_equal(keys[1:], keys[:-1]).to_numpy(zero_copy_only=False)
    return np.flatnonzero(np.concatenate([[len(keys) > 0], differs]))


def _often_repeated(keys: Column) -> bool:
    if len(keys) < 4 * _SAMPLE_ROWS:
        return False
    # Multiples of the golden ratio spread evenly, yet keep step with no pattern in the rows.
    rows = (np.arange(_SAMPLE_ROWS) * 0.6180339887 % 1 * len(keys)).astype(np.int64)
    return len(columns.take(keys, rows).unique()) < 0.75 * _SAMPLE_ROWS


class _Ties(NamedTuple):
    """Whole groups of rows whose keys agree in their first `depth` bytes."""

    slots: Indices  # their places in the order
    is_first: NDArray[np.bool_]  # of its group
    depth: int
    rounds: int


def _sort_by_rounds(keys: Column) -> Sorting:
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
        is_start[slots[run_starts(columns.take(rest, by_key))]] = True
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
    is_start[places] = first = _changes(packed)

    goes_on = packed.astype(np.uint8) & (1 << _LENGTH_BITS) - 1 > width
    tied = np.flatnonzero(goes_on & ~(first & np.append(first[1:], True)))
    return _Ties(ties.slots.take(tied), first.take(tied), ties.depth + width, ties.rounds + 1)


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
    return len(commonprefix([left.as_py(), right.as_py()]))  # noqa: RUF071


def _changes(values: NDArray[np.integer]) -> NDArray[np.bool_]:
    changes = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes

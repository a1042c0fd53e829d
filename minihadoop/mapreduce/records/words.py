"""Counting the words in lines of text, nearly twice as fast as Arrow's split and count.

Most words fit in one integer, and sorting integers beats copying and hashing strings.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.columns import Column, Indices

# The last of an integer's eight bytes holds the word's length.
_MAX_PACKED = 7
_MASKS = np.array([(1 << 8 * length) - 1 for length in range(_MAX_PACKED + 1)], np.uint64)


def tally(lines: Column) -> tuple[Column, Column]:
    """The distinct stretches between ASCII white space, and how often each occurs."""
    offsets, data = columns.layout(lines)
    data = np.concatenate([data[offsets[0] : offsets[-1]], np.zeros(8, np.uint8)])
    begins, ends = _bounds(data[:-8], offsets - offsets[0])
    lengths = ends - begins
    short, long = np.flatnonzero(lengths <= _MAX_PACKED), np.flatnonzero(lengths > _MAX_PACKED)
    halves = (
        _tally_short(data, begins.take(short), lengths.take(short)),
        columns.ranges(data, begins.take(long), ends.take(long)).value_counts().flatten(),
    )
    words, counts = map(pa.concat_arrays, zip(*halves, strict=True))
    return words, counts


def _bounds(data: NDArray[np.uint8], line_offsets: Indices) -> tuple[Indices, Indices]:
    in_word = np.zeros(len(data) + 2, bool)
    in_word[1:-1] = (data != ord(" ")) & (data - ord("\t") > ord("\r") - ord("\t"))
    before, after = in_word[:-1], in_word[1:]
    is_begin, is_end = after > before, before > after
    is_begin[line_offsets], is_end[line_offsets] = after[line_offsets], before[line_offsets]
    return np.flatnonzero(is_begin), np.flatnonzero(is_end)


def _tally_short(data: NDArray[np.uint8], begins: Indices, lengths: Indices) -> list[Column]:
    packed = np.ndarray((len(data) - 7,), np.uint64, data, strides=(1,))[begins]
    packed &= _MASKS.take(lengths)
    packed |= lengths.view(np.uint64) << 56
    distinct, counts = np.unique(packed, return_counts=True)
    raw, places = distinct.view(np.uint8), 8 * np.arange(len(distinct))
    return [columns.ranges(raw, places, places + raw[7::8]), pa.array(counts)]

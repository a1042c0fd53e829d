"""A stable sort of any keys, which never compares two of them.

NumPy sorts plain 64-bit integers with vector instructions. So each field of a key becomes a
number, text by its rank, and the numbers are packed into integers together with the row's position.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pyarrow.compute as pc

from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.byte_sort import Sorting, changes, sort_bytes
from minihadoop.mapreduce.records.columns import Column, Indices
from minihadoop.mapreduce.records.keys import Numbers, comparable_fields

__all__ = ["Sorting", "run_starts", "sort"]

_SAMPLE_ROWS = 2048
# A hash table of more keys than this falls out of the cache, and sorting them all is faster.
_MAX_HASHED_KEYS = 50_000


def sort(keys: Column, *, probably_sorted: bool = False) -> Sorting:
    if not len(keys):
        return Sorting(np.arange(0), np.arange(0))
    first, *others = fields = comparable_fields(keys)
    if not others and not isinstance(first, np.ndarray):
        if probably_sorted and not pc.any(pc.greater(first[:-1], first[1:])).as_py():
            return Sorting(np.arange(len(first)), run_starts(first))
        if not _often_repeated(first):
            return sort_bytes(first)
    return _sort_numbers(
        [each if isinstance(each, np.ndarray) else _ranks(each) for each in fields]
    )


def run_starts(keys: Column) -> Indices:
    """Where each stretch of equal neighbours begins."""
    return np.flatnonzero(reduce(np.logical_or, map(changes, comparable_fields(keys))))


def _sort_numbers(fields: Sequence[Numbers]) -> Sorting:
    """Passes go from the least significant digit to the most. Most keys need only one."""
    count = len(fields[0])
    position_bits = (count - 1).bit_length()
    digits = list(_digits(fields, room=64 - position_bits))
    order, packed = _sort_digit(digits.pop(), position_bits)
    starts = changes(packed)
    while digits:
        earlier_ranks = np.cumsum(starts, dtype=np.int32)
        moves, packed = _sort_digit(digits.pop().take(order), position_bits)
        order, starts = order.take(moves), changes(packed) | changes(earlier_ranks.take(moves))
    return Sorting(order, np.flatnonzero(starts))


def _digits(fields: Sequence[Numbers], room: int) -> Iterator[Numbers]:
    """The same order, in as few numbers of `room` bits as will hold it. Uses up `fields`."""
    digit, used = None, 0
    for field in fields:
        field -= field.min()
        bits = int(field.max()).bit_length()
        parts: list[tuple[Any, int]] = [(field, bits)]
        if bits > room:
            parts = [(field >> room, bits - room), (field & (1 << room) - 1, room)]
        for part, width in parts:
            if digit is None:
                digit, used = part, width
            elif used + width <= room:
                digit <<= width
                digit |= part
                used += width
            else:
                yield digit
                digit, used = part, width
    assert digit is not None
    yield digit


def _sort_digit(digit: Numbers, position_bits: int) -> tuple[Indices, Numbers]:
    """The order, and `digit` itself, now sorted."""
    digit <<= position_bits
    digit |= np.arange(len(digit), dtype=np.uint64)
    digit.sort()
    order = digit.view(np.int64) & (1 << position_bits) - 1
    digit >>= position_bits
    return order, digit


def _ranks(texts: Column) -> Numbers:
    """Numbers that compare as the texts do."""
    encoded = texts.dictionary_encode() if _often_repeated(texts) else None
    order, starts = sort_bytes(texts if encoded is None else encoded.dictionary)
    ranks = np.empty(len(order), np.uint64)
    ranks[order] = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(order)))
    return ranks if encoded is None else ranks.take(encoded.indices.to_numpy())


def _often_repeated(texts: Column) -> bool:
    """Whether to hash first, and sort only the distinct ones. It goes by the birthday paradox."""
    if len(texts) < 4 * _SAMPLE_ROWS:
        return False
    # Squares times the golden ratio keep step with no pattern in the rows.
    places = np.arange(_SAMPLE_ROWS) ** 2 * 0.6180339887498949 % 1
    rows = np.unique((places * len(texts)).astype(np.int64))
    repeats = len(rows) - len(columns.take(texts, rows).unique())
    kinds = len(rows) ** 2 / (2 * repeats) if repeats else len(texts)
    return 4 * repeats > len(rows) or kinds < min(len(texts) / 4, _MAX_HASHED_KEYS)

"""One stable hash for all keys. For str and bytes it is Hadoop's, so parts match Hadoop's."""

from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.columns import BYTES, PICKLED, TEXT, Column, Indices
from minihadoop.mapreduce.records.keys import encode, encode_column

Hashes = NDArray[np.uint32]

_STRETCH_BYTES = 1 << 18


def hash_partitions(keys: Column, partitions: int) -> Indices:
    return partitions_of(_hash_keys(keys), partitions)


def partitions_of(hashes: Hashes, partitions: int) -> Indices:
    return ((hashes & 0x7FFFFFFF) % np.uint32(partitions)).astype(np.int64)


def hash_bytes(column: Column, seed: Hashes | int) -> Hashes:
    """For each row, `h = 31 * h + signed byte` over its bytes, from `seed`, modulo 2**32."""
    offsets, data = columns.layout(column)
    hashes = np.full(len(column), seed, np.uint32)
    first = 0
    while first < len(column):
        end = int(np.searchsorted(offsets, offsets[first] + _STRETCH_BYTES, "right")) - 1
        end = max(end, first + 1)
        bounds = offsets[first : end + 1] - offsets[first]
        stretch = data[offsets[first] : offsets[end]].view(np.int8)
        powers, inverses = _powers(len(stretch).bit_length())
        # 31 has an inverse modulo 2**32, so a byte's term, byte / 31**position, suits any row.
        terms = np.zeros(len(stretch) + 1, np.uint32)
        terms[:-1] = stretch
        terms[:-1] *= inverses[1 : len(stretch) + 1]
        lengths = np.diff(bounds)
        sums = np.add.reduceat(terms, bounds[:-1], dtype=np.uint32) * (lengths > 0)
        hashes[first:end] *= powers[lengths]
        hashes[first:end] += sums * powers[bounds[1:]]
        first = end
    return hashes


def _hash_keys(keys: Column) -> Hashes:
    if keys.type in (TEXT, BYTES):
        return hash_bytes(keys, 1)
    if keys.type != PICKLED:
        return _scramble(hash_bytes(encode_column(keys), 1))
    hashes: Hashes = columns.through_python(keys, _hash_mixed).to_numpy()
    return hashes


def _hash_mixed(values: list[Any]) -> Column:
    raw = [columns.text_bytes(key) if isinstance(key, str) else key for key in values]
    hashed = [key if isinstance(key, bytes) else encode(values[row]) for row, key in enumerate(raw)]
    hashes = hash_bytes(pa.array(hashed, BYTES), 1)
    return pa.array(np.where([isinstance(key, bytes) for key in raw], hashes, _scramble(hashes)))


def _scramble(hashes: Hashes) -> Hashes:
    """Encoded numbers end in zeros, which would leave some partitions empty."""
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):
        hashes = (hashes ^ (hashes >> 15)) * np.uint32(multiplier)
    hashes ^= hashes >> 16
    return hashes


@cache
def _powers(bits: int) -> tuple[Hashes, Hashes]:
    def table(base: int) -> Hashes:
        factors = np.full(1 << bits, base, np.uint32)
        factors[0] = 1
        return np.cumprod(factors, dtype=np.uint32)

    return table(31), table(pow(31, -1, 1 << 32))

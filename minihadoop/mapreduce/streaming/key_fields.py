"""KeyFieldBasedComparator and KeyFieldBasedPartitioner, on whole columns of keys.

The engine sorts bytes and never calls a comparator. So each range of a key is encoded in a way
that makes bytes compare as the comparator would, and that no encoding begins with another: they
can then be joined, and inverting one reverses its order.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.columns import BYTES, TEXT, Column, Indices
from minihadoop.mapreduce.records.hashing import Hashes, hash_bytes, partitions_of
from minihadoop.mapreduce.records.keys import END, encode_column
from minihadoop.mapreduce.streaming.fields import Fields
from minihadoop.mapreduce.streaming.key_specs import KeySpec

Mask = NDArray[np.bool_]

# It matches any text: whatever is not a number counts as zero.
_NUMBER = r"^(?P<minus>-?)0*(?P<whole>[0-9]*)(?:\.(?P<fraction>[0-9]*[1-9]))?"


def sort_keys(keys: Column, specs: Sequence[KeySpec], separator: bytes) -> Column:
    encodings = []
    for spec, (texts, present) in zip(specs, _ranges(keys, specs, separator), strict=True):
        body = _encode_numbers(texts) if spec.numeric else _encode_texts(texts)
        encoding = columns.join_bytes(_fixed_width(present + np.uint8(1)), body)
        encodings.append(_inverted(encoding) if spec.reverse else encoding)
    return columns.join_bytes(*encodings)


def partitions(keys: Column, specs: Sequence[KeySpec], separator: bytes, count: int) -> Indices:
    keys = _as_java_strings(keys)
    if not specs:
        return partitions_of(_string_hashes(keys), count)
    hashes = np.zeros(len(keys), np.uint32)
    for texts, _ in _ranges(keys, specs, separator):
        hashes = hash_bytes(texts, hashes)
    return partitions_of(hashes, count)


def _ranges(
    keys: Column, specs: Sequence[KeySpec], separator: bytes
) -> Iterator[tuple[Column, Mask]]:
    """For each spec, its range of every key, and which keys are long enough to have one."""
    fields = Fields.of_column(keys, separator)
    for spec in specs:
        begins = np.minimum(fields.begin_of(spec.field) + spec.byte - 1, fields.ends)
        if not spec.end_field:
            ends = fields.ends
        elif spec.end_byte:
            ends = fields.begin_of(spec.end_field) + spec.end_byte
        else:
            ends = fields.end_of(spec.end_field)
        yield fields.between(begins, np.clip(ends, begins, fields.ends)), begins < fields.ends


def _encode_texts(texts: Column) -> Column:
    return columns.join_bytes(encode_column(texts, nested=True), END)


def _encode_numbers(texts: Column) -> Column:
    """The sign, the count of whole digits, and the digits: exact at any length."""
    minus, whole, fraction = pc.extract_regex(texts.view(BYTES), _NUMBER).flatten()
    is_negative = (_lengths(minus) > 0) & (_lengths(whole) + _lengths(fraction) > 0)
    size = _fixed_width(_lengths(whole).astype(">u4"))
    magnitude = _inverted(columns.join_bytes(size, whole, fraction, END), is_negative)
    return columns.join_bytes(_fixed_width(np.uint8(2) - is_negative), magnitude)


def _inverted(column: Column, rows: Mask | None = None) -> Column:
    offsets, data = _own_bytes(column)
    flips = 0xFF if rows is None else np.repeat(rows * np.uint8(0xFF), np.diff(offsets))
    return columns.from_layout(BYTES, offsets, data ^ flips)


def _fixed_width(numbers: NDArray[np.integer]) -> Column:
    offsets = np.arange(len(numbers) + 1) * numbers.itemsize
    return columns.from_layout(BYTES, offsets, numbers.view(np.uint8))


def _lengths(column: Column) -> Indices:
    return np.diff(columns.layout(column)[0])


def _own_bytes(column: Column) -> tuple[Indices, NDArray[np.uint8]]:
    offsets, data = columns.layout(column)
    return offsets - offsets[0], data[offsets[0] : offsets[-1]]


def _as_java_strings(keys: Column) -> Column:
    """Hadoop's partitioner decodes each key first, which replaces what is not UTF-8."""
    try:
        keys.validate(full=True)
    except pa.ArrowInvalid:
        return pa.array([key.decode(errors="replace") for key in keys.view(BYTES).tolist()], TEXT)
    return keys


def _string_hashes(keys: Column) -> Hashes:
    """Java's String.hashCode, which runs over UTF-16 units."""
    offsets, data = _own_bytes(keys)
    units = np.frombuffer(data.tobytes().decode().encode("utf-16-le"), "<u2")
    units_begun = (data & 0xC0 != 0x80).astype(np.int64) + (data >= 0xF0)
    unit_offsets = np.append(0, np.cumsum(units_begun))[offsets]
    # The hash is linear in the units, so it is the sum of the hashes of their 7-bit digits.
    hashes = np.zeros(len(keys), np.uint32)
    for shift in (0, 7, 14):
        digits = (units >> shift & 0x7F).astype(np.uint8)
        hashes += hash_bytes(columns.from_layout(BYTES, unit_offsets, digits), 0) << shift
    return hashes

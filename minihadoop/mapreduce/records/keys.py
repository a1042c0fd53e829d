"""One order for all keys: None, numbers by value, str, bytes, then tuples, field by field.

Every key has an encoding whose bytes compare as the keys do, and keys that are equal in Python
have the same one. It defines the order. A column of one type is compared without it, and faster.
"""

import math
import numbers
import struct
import sys
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.columns import BYTES, FLOAT, INT, TEXT, Column

Numbers = NDArray[np.uint64]

END, NONE, NUMBER, STR, ODD_STR, BINARY, TUPLE = (bytes([tag]) for tag in range(7))
_ESCAPED_END = END + b"\xff"

# A number is the nearest float, then what an int is off from that, so that both sort together.
_NUMBER_LAYOUT = np.dtype([("tag", "u1"), ("nearest", ">u8"), ("rest", ">u2")])
_SIGN = 1 << 63
_REST_ZERO = 1 << 15
_LARGEST = int(sys.float_info.max)


def encode(key: object, *, nested: bool = False) -> bytes:
    if isinstance(key, str):
        raw = columns.text_bytes(key)
        if raw is None:
            return _encode_bytes(ODD_STR, key.encode(errors="surrogatepass"), nested)
        return _encode_bytes(STR, raw, nested)
    if isinstance(key, bytes):
        return _encode_bytes(BINARY, key, nested)
    if isinstance(key, tuple):
        return b"".join([TUPLE, *(encode(field, nested=True) for field in key), END])
    if key is None:
        return NONE
    if isinstance(key, float | np.floating):
        return _encode_number(float(key), 0)
    if isinstance(key, int | np.bool_ | numbers.Integral):
        whole = int(key)
        nearest = float(max(-_LARGEST, min(whole, _LARGEST)))
        return _encode_number(nearest, whole - int(nearest))
    remedy = "Use a tuple." if isinstance(key, list | set) else "Convert it to one of those."
    raise InvalidJob(
        "A key must be a str, bytes, int, float, bool, None or a tuple of those, "
        f"but {key!r:.80} is a {type(key).__name__}. {remedy}"
    )


def encode_column(keys: Column, *, nested: bool = False) -> Column:
    """`encode` of every key."""
    if keys.type in (TEXT, BYTES):
        tag = STR if keys.type == TEXT else BINARY
        if not nested:
            return columns.join_bytes(tag, keys)
        escaped = keys.view(BYTES)
        if not columns.layout(keys)[1].all():
            escaped = pc.replace_substring(escaped, END, _ESCAPED_END)
        return columns.join_bytes(tag, escaped, END)
    if keys.type in (INT, FLOAT):
        return _encode_numbers(keys.to_numpy())
    if columns.is_tuple(keys):
        fields = [encode_column(field, nested=True) for field in keys.flatten()]
        return columns.join_bytes(TUPLE, *fields, END)
    return columns.through_python(
        keys, lambda some: pa.array([encode(key, nested=nested) for key in some], BYTES)
    )


def comparable_fields(keys: Column) -> list[Column | Numbers]:
    """Bytes columns and new arrays of numbers that, taken in turn, compare as the keys do."""
    fields: list[Column] = []
    for field in _flattened(keys):
        if not any(map(field.equals, fields)):  # a group key often repeats a field of the key
            fields.append(field)
    return list(map(_comparable, fields))


class Encodings:
    """The encodings of a column's keys, one at a time, for `bisect`."""

    def __init__(self, keys: Column) -> None:
        self._count, self._encode = len(keys), _row_encoder(keys, nested=False)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, row: int) -> bytes:
        return self._encode(row)


def _flattened(keys: Column) -> list[Column]:
    if not columns.is_tuple(keys):
        return [keys]
    return [leaf for field in keys.flatten() for leaf in _flattened(field)]


def _comparable(field: Column) -> Column | Numbers:
    if field.type in (TEXT, BYTES):
        return field.view(BYTES)
    if field.type == FLOAT:
        return _ordered_bits(field.to_numpy())
    if field.type in (INT, pa.bool_()):
        return field.cast(INT).to_numpy().view(np.uint64) ^ np.uint64(_SIGN)
    return np.zeros(len(field), np.uint64) if field.type == pa.null() else encode_column(field)


def _row_encoder(keys: Column, nested: bool) -> Callable[[int], bytes]:
    if keys.type in (TEXT, BYTES):
        tag = STR if keys.type == TEXT else BINARY
        offsets, data = (each.data for each in columns.layout(keys))
        return lambda row: _encode_bytes(tag, bytes(data[offsets[row] : offsets[row + 1]]), nested)
    if keys.type in (INT, FLOAT):
        numbers = keys.to_numpy().data
        return lambda row: encode(numbers[row])
    if columns.is_tuple(keys):
        fields = [_row_encoder(field, nested=True) for field in keys.flatten()]
        return lambda row: b"".join([TUPLE, *(field(row) for field in fields), END])
    return lambda row: encode(columns.to_python(keys[row : row + 1])[0], nested=nested)


def _ordered_bits(floats: NDArray[np.float64]) -> Numbers:
    plain = floats + 0.0
    plain[np.isnan(plain)] = math.nan
    bits = plain.view(np.int64)
    ordered: NDArray[np.int64] = bits ^ ((bits >> 63) | -_SIGN)
    return ordered.view(np.uint64)


def _encode_bytes(tag: bytes, raw: bytes, nested: bool) -> bytes:
    return tag + raw.replace(END, _ESCAPED_END) + END if nested else tag + raw


def _encode_number(nearest: float, rest: int) -> bytes:
    # Adding zero makes -0.0 zero. Every NaN is one key, after infinity.
    (bits,) = struct.unpack(
        ">Q", struct.pack(">d", math.nan if math.isnan(nearest) else nearest + 0.0)
    )
    head: bytes = NUMBER + (bits ^ (2 * _SIGN - 1 if bits & _SIGN else _SIGN)).to_bytes(8)
    if abs(rest) < _REST_ZERO - 1:
        return head + (_REST_ZERO + rest).to_bytes(2)
    size = (abs(rest).bit_length() + 7) // 8
    tail = b"\xff\xff" + size.to_bytes(4) + abs(rest).to_bytes(size)
    return head + (tail if rest > 0 else bytes(0xFF - byte for byte in tail))


def _encode_numbers(values: np.ndarray) -> Column:
    nearest = values.astype(np.float64)
    rows = np.empty(len(values), _NUMBER_LAYOUT)
    rows["tag"] = NUMBER[0]
    if values.dtype == np.float64:
        rows["rest"] = _REST_ZERO
    else:
        # The largest ints round up to 2**63, which wraps; the difference is right all the same.
        whole = np.where(nearest < _SIGN, nearest, -float(_SIGN)).astype(np.int64)
        rows["rest"] = values - whole + _REST_ZERO
    rows["nearest"] = _ordered_bits(nearest)
    offsets = np.arange(len(values) + 1) * _NUMBER_LAYOUT.itemsize
    return columns.from_layout(BYTES, offsets, rows.view(np.uint8))

"""Python values as Arrow arrays, and back exactly as they went in.

| Every value is | Column |
|---|---|
| None, bool, float, bytes | null, bool, float64, large_binary |
| an int of 64 bits | int64 |
| str | large_string; bytes that are not UTF-8 stay in it, and Python sees surrogate escapes |
| a tuple of one length | a struct of columns |
| a dict that was a table's row | a struct of one field, `row`: a struct of any Arrow arrays |
| what a line of JSON holds | a struct of one field, `json`: the line |
| anything else, or a mixture | a struct of one field, `pickle` |

A column has no nulls, unless it is of the null type or they are fields of a row.
"""

import json
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from itertools import repeat
from operator import iadd
from typing import Any, TypeAlias

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from minihadoop.mapreduce.records import pickles

Column: TypeAlias = Any  # a pyarrow.Array, which has no type stubs
Indices: TypeAlias = NDArray[np.int64]

TEXT = pa.large_string()
BYTES = pa.large_binary()
INT = pa.int64()
FLOAT = pa.float64()
PICKLED = pa.struct([("pickle", BYTES)])
JSON = pa.struct([("json", BYTES)])

SCALAR_TYPES = frozenset({type(None), bool, int, float, str, bytes})

_PYTHON_ROWS = 8192


def snapshot(value: object) -> object:
    """`value`, safe from later changes by the function that yielded it."""
    if type(value) is tuple and SCALAR_TYPES.issuperset(map(type, value)):
        return value
    return pickles.Pickled(pickles.dumps(value))


def from_python(values: Sequence[Any], kind: type | None = None) -> Column:
    """`kind` spares a pass, when the caller knows it to be the exact type of every value."""
    kind = kind or _shared(list(map(type, values)))
    if kind is str and (column := _text_column(values)) is not None:
        return column
    if kind is int:
        with suppress(ValueError):  # small counts are common, and convert fastest
            return pa.array(np.frombuffer(bytearray(values), np.uint8).astype(np.int64))
        with suppress(struct.error):
            return pa.Array.from_buffers(INT, len(values), [None, _buffer("q", values)])
    if kind is float:
        return pa.Array.from_buffers(FLOAT, len(values), [None, _buffer("d", values)])
    if kind is bytes:
        return pa.array(values, BYTES)
    if kind is bool:
        return pa.array(values, pa.bool_())
    if kind is type(None):
        return pa.nulls(len(values))
    if kind is tuple and (fields := _fields(values)):
        return tuple_column(list(map(from_python, fields)))
    return _pickled(values)


def keys_from_python(keys: Sequence[Any]) -> Column:
    """As `from_python`, but faster, since a key of a subclass of str may become a plain str."""
    with suppress(TypeError):
        if (column := _text_column(keys)) is not None:
            return column
    kind = _shared(list(map(type, keys)))
    if kind is tuple and (fields := _fields(keys)):
        return tuple_column(list(map(keys_from_python, fields)))
    return from_python(keys, kind)


def to_python(column: Column) -> list[Any]:
    if column.type == PICKLED:
        return pickles.loads_each(column.field(0))
    if column.type == JSON:
        return _loads_each(to_python(column.field(0)))
    if is_rows(column):
        return _dicts(table_of_rows(column))
    if pa.types.is_struct(column.type):
        return list(zip(*map(to_python, column.flatten()), strict=True))
    if pa.types.is_null(column.type):
        return [None] * len(column)
    try:
        values: list[Any] = column.to_numpy(zero_copy_only=False).tolist()
    except (pa.ArrowException, UnicodeDecodeError):  # text that is not UTF-8
        return [raw.decode(errors="surrogateescape") for raw in to_python(column.view(BYTES))]
    return values


def through_python(column: Column, convert: Callable[[list[Any]], Column]) -> Column:
    """A little at a time, since Python's objects take several times the memory of a column."""
    firsts = range(0, max(len(column), 1), _PYTHON_ROWS)
    return concat([convert(to_python(column[first : first + _PYTHON_ROWS])) for first in firsts])


def from_arrow(data: Any) -> Column:
    """Any Arrow or NumPy array, list or table, as a column of the same values."""
    if hasattr(data, "columns"):
        return rows_column(pa.table(data))
    if isinstance(data, pa.ChunkedArray):
        data = data.combine_chunks()
    elif isinstance(data, np.ndarray):
        numeric = data.ndim == 1 and data.dtype.kind in "biuf"
        data = pa.array(data) if numeric else data.tolist()
    if not isinstance(data, pa.Array):
        return from_python(list(data))
    kind = data.type
    if pa.types.is_dictionary(kind):
        return from_arrow(data.dictionary_decode())
    if kind == PICKLED or pa.types.is_null(kind):
        return data
    if pa.types.is_struct(kind) and kind.num_fields:
        column = tuple_column([from_arrow(field) for field in data.flatten()])
    elif (target := _column_type(kind)) is not None:
        try:
            column = (data.drop_null() if data.null_count else data).cast(target)
        except pa.ArrowInvalid:  # a uint64 past the largest int64
            return from_python(data.to_pylist())
    else:
        return from_python(data.to_pylist())
    if not data.null_count:
        return column
    present = data.is_valid()
    values = iter(to_python(column.filter(present) if len(column) == len(data) else column))
    return from_python([next(values) if valid else None for valid in present.to_pylist()])


def tuple_column(fields: Sequence[Column]) -> Column:
    return pa.StructArray.from_arrays(fields, [str(index) for index in range(len(fields))])


def is_tuple(column: Column) -> bool:
    return bool(pa.types.is_struct(column.type) and column.type[0].name == "0")


def rows_column(table: Any) -> Column:
    """The rows of a Table or RecordBatch."""
    fields = list(map(_plain_array, table.columns))
    rows = pa.Array.from_buffers(
        pa.struct(zip(table.column_names, (field.type for field in fields), strict=True)),
        len(table),
        [None],
        children=fields,
    )
    return pa.StructArray.from_arrays([rows], ["row"])


def is_rows(column: Column) -> bool:
    return bool(pa.types.is_struct(column.type) and column.type[0].name == "row")


def table_of_rows(column: Column) -> Any:
    return pa.RecordBatch.from_struct_array(column.field(0))


def json_column(lines: Column) -> Column:
    return pa.StructArray.from_arrays([lines], ["json"])


def concat(columns: Sequence[Column]) -> Column:
    first = columns[0]
    if len(columns) == 1:
        return first
    if all(column.type == first.type for column in columns):
        return pa.concat_arrays(columns)
    if all(is_tuple(each) and each.type.num_fields == first.type.num_fields for each in columns):
        fields = zip(*(column.flatten() for column in columns), strict=True)
        return tuple_column([concat(field) for field in fields])
    return pa.concat_arrays(
        [each if each.type == PICKLED else _pickled(to_python(each)) for each in columns]
    )


def take(column: Column, rows: Any) -> Column:
    return pc.take(column, rows, boundscheck=False)


def join_bytes(*parts: Column | bytes) -> Column:
    """Row by row, the bytes of text or bytes columns and of constants, one after another."""
    views = [pa.scalar(p, BYTES) if isinstance(p, bytes) else p.view(BYTES) for p in parts]
    return pc.binary_join_element_wise(*views, pa.scalar(b"", BYTES))


def layout(column: Column) -> tuple[Indices, NDArray[np.uint8]]:
    """The offsets and the data of a text or bytes column, not copied."""
    _, offsets, data = column.buffers()
    return (
        np.frombuffer(offsets, np.int64, len(column) + 1, 8 * column.offset),
        np.frombuffer(data or b"", np.uint8),
    )


def joined(column: Column) -> memoryview:
    """All the bytes of a text or bytes column, not copied."""
    offsets, data = layout(column)
    return data[offsets[0] : offsets[-1]].data


def as_lines(column: Column) -> memoryview:
    """Each row and a line end. Joining one list is four times as fast as adding to each row."""
    rows = pa.concat_arrays([column.view(BYTES), pa.array([b""], BYTES)])
    whole = pa.LargeListArray.from_arrays([0, len(rows)], rows)
    return joined(pc.binary_join(whole, pa.scalar(b"\n", BYTES)))


def repeated(value: object, count: int) -> Column:
    single = from_python([value])
    if single.type == INT:
        return pa.repeat(single[0], count)
    return take(single, np.zeros(count, np.int64))


def from_layout(kind: Any, offsets: Indices, data: Any) -> Column:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(kind, len(offsets) - 1, buffers)


def ranges(data: Any, begins: Indices, ends: Indices) -> Column:
    """A text column of ranges of `data`, which come in order and do not overlap."""
    # An array of the gaps and the ranges in turn lies over the data; taking copies the ranges.
    bounds = np.zeros(2 * len(begins) + 1, np.int64)
    bounds[1::2], bounds[2::2] = begins, ends
    return take(from_layout(TEXT, bounds, data), np.arange(1, len(bounds), 2))


def row_sizes(column: Column) -> Indices | int:
    """The bytes that each row takes, or that every row takes."""
    if column.type in (TEXT, BYTES):
        return np.diff(layout(column)[0]) + 8
    if column.type in (pa.string(), pa.binary()):
        return row_sizes(column.cast(BYTES))
    if pa.types.is_struct(column.type):
        return sum(map(row_sizes, column.flatten()))
    if pa.types.is_nested(column.type):
        return int(column.nbytes // max(len(column), 1))
    return 0 if pa.types.is_null(column.type) else 8


def text_bytes(text: str) -> bytes | None:
    """The bytes that `text` was decoded from, or None for surrogates that no bytes decode to."""
    with suppress(UnicodeEncodeError):
        raw = text.encode(errors="surrogateescape")
        if text.isascii() or raw.decode(errors="surrogateescape") == text:
            return raw
    return None


def _shared(items: list[Any]) -> Any:
    """The item that fills the list, or None."""
    return items[0] if items and items.count(items[0]) == len(items) else None


def _fields(tuples: Sequence[tuple[Any, ...]]) -> list[list[Any]]:
    """The first items, the second and so on. Nothing if the lengths differ."""
    width = _shared(list(map(len, tuples))) or 0
    flat: list[Any] = reduce(iadd, tuples, []) if width else []
    return [flat[index::width] for index in range(width)]


def _text_column(texts: Sequence[str]) -> Column | None:
    """Encoded as one, which is as fast as Arrow's conversion, and keeps surrogate escapes."""
    joined = "\0".join(texts)
    try:
        raw: bytes | None = joined.encode()
    except UnicodeEncodeError:
        raw = text_bytes(joined)
    if raw is None:
        return None
    gaps = np.flatnonzero(np.frombuffer(raw, np.uint8) == 0)
    if len(gaps) + 1 != len(texts):  # some hold a NUL of their own
        return pa.array(list(map(text_bytes, texts)), BYTES).view(TEXT)
    data = raw.replace(b"\0", b"")
    return from_layout(TEXT, np.concatenate([[0], gaps - np.arange(len(gaps)), [len(data)]]), data)


def _plain_array(values: Any) -> Any:
    """One array, of a type that can be taken from and spilled."""
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if values.type in (pa.string_view(), pa.binary_view()):
        return values.cast(_column_type(values.type))
    return values


def _dicts(table: Any) -> list[Any]:
    """As `to_pylist`, but through NumPy where that changes no value, which is faster."""
    fields = [
        field.to_pylist() if field.null_count or not _column_type(field.type) else to_python(field)
        for field in table.columns
    ]
    rows = zip(*fields, strict=True) if fields else repeat((), len(table))
    return list(map(dict, map(zip, repeat(table.column_names), rows)))


def _loads_each(lines: list[bytes]) -> list[Any]:
    try:
        return list(map(msgspec.json.decode, lines))
    except msgspec.DecodeError:  # NaN, or a number too large for a float
        return list(map(json.loads, lines))


def _buffer(code: str, numbers: Sequence[Any]) -> Any:
    return pa.py_buffer(struct.pack(f"{len(numbers)}{code}", *numbers))


def _column_type(kind: Any) -> Any:
    if pa.types.is_integer(kind):
        return INT
    if pa.types.is_floating(kind):
        return FLOAT
    if kind in (pa.string(), TEXT, pa.string_view()):
        return TEXT
    if kind in (pa.binary(), BYTES, pa.binary_view()):
        return BYTES
    return kind if pa.types.is_boolean(kind) else None


def _pickled(values: Sequence[Any]) -> Column:
    return pa.StructArray.from_arrays([pickles.dumps_each(values)], ["pickle"])

"""A record's key and value as the named fields of one row."""

import dataclasses
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import pyarrow as pa

from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats.outputs import RowOutput
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import (
    FLOAT,
    INT,
    JSON,
    PICKLED,
    SCALAR_TYPES,
    TEXT,
    Column,
)

# An Arrow array, or a list where the values may be of any types.
Values = Any


def rows_of(format: RowOutput, batch: Batch) -> list[dict[Any, Any]]:
    values = _fields_of_each(batch.values, format.value)
    if format.key is None or pa.types.is_null(batch.keys.type):
        return values
    return list(map(_joined, _fields_of_each(batch.keys, format.key), values))


def columns_of(format: RowOutput, batch: Batch) -> dict[str, Values]:
    """The same fields as `rows_of` gives, a column at a time. What a row lacks is None."""
    sides = [(batch.keys, format.key), (batch.values, format.value)]
    if any(side.type in (PICKLED, JSON) for side, names in sides if names is not None):
        rows = rows_of(format, batch)
        names = list(dict.fromkeys(chain.from_iterable(rows)))
        if odd := [name for name in names if not isinstance(name, str)]:
            raise InvalidJob(f"A column's name must be a str, but a dict has the key {odd[0]!r}.")
        return {name: [row.get(name) for row in rows] for name in names}
    return _joined(*(_column_fields(side, names) for side, names in sides))


def refuse_new(names: Iterable[str], known: Sequence[str], remedy: str) -> None:
    for name in names:
        if name not in known:
            raise InvalidJob(
                f"A record has the field {name!r}, but the file's columns are already "
                f"{list(known)!s:.200}. {remedy}"
            )


def _fields_of_each(side: Column, names: Sequence[str]) -> list[dict[Any, Any]]:
    items = columns.to_python(side)
    if len(names) == 1 and side.type in (TEXT, INT, FLOAT):
        return [{names[0]: item} for item in items]
    return [item if type(item) is dict else _fields(item, names) for item in items]


def _fields(side: Any, names: Sequence[str]) -> dict[Any, Any]:
    if side is None:
        return {}
    if isinstance(side, dict):
        return side
    if type(side) in SCALAR_TYPES and len(names) == 1:
        return {names[0]: side}
    if dataclasses.is_dataclass(side):
        return {field.name: getattr(side, field.name) for field in dataclasses.fields(side)}
    if isinstance(side, tuple):
        own = getattr(side, "_fields", None) if len(names) != len(side) else None
        return dict(zip(own or _spread(names, len(side)), side, strict=True))
    return {_spread(names, 1)[0]: side}


def _column_fields(side: Column, names: Sequence[str] | None) -> dict[str, Values]:
    if names is None or pa.types.is_null(side.type):
        return {}
    if columns.is_rows(side):
        table = columns.table_of_rows(side)
        return dict(zip(table.column_names, table.columns, strict=True))
    fields = side.flatten() if columns.is_tuple(side) else [side]
    values = [columns.to_python(each) if pa.types.is_struct(each.type) else each for each in fields]
    return dict(zip(_spread(names, len(values)), values, strict=True))


def _spread(names: Sequence[str], count: int) -> Sequence[str]:
    if len(names) == count:
        return names
    if len(names) != 1:
        raise InvalidJob(f"The output names {len(names)} fields, {list(names)}, but got {count}.")
    return [f"{names[0]}_{index}" for index in range(count)]


def _joined(key: dict[Any, Any], value: dict[Any, Any]) -> dict[Any, Any]:
    row = key | value
    if len(row) < len(key) + len(value):
        name = next(name for name in key if name in value)
        raise InvalidJob(
            f"Both a record's key and its value have a field {name!r}. Give the output format "
            "key=None to leave keys out, or another name for them."
        )
    return row

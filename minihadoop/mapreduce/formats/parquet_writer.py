"""Records as the rows of a Parquet file. Its first row group fixes its columns."""

import datetime
import decimal
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats import codecs
from minihadoop.mapreduce.formats.fields import Values, columns_of, refuse_new
from minihadoop.mapreduce.formats.options import arrow_types
from minihadoop.mapreduce.formats.outputs import ParquetOutput
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import BYTES, TEXT

_REMEDY = "Yield values of one type, or choose it with ParquetOutput(types={...})."
_USUAL_TYPES = {TEXT: pa.string(), BYTES: pa.binary()}
_CONVERSION_ERRORS = (pa.ArrowException, OverflowError, TypeError, ValueError)
_DECIMAL_DIGITS = 38


class ParquetWriter:
    def __init__(self, format: ParquetOutput, file: BinaryIO) -> None:
        self._format = format
        self._sink = codecs.compressing(file, None)
        self._declared = arrow_types(format.types)
        self._types: dict[str, Any] = {}
        self._tables: list[Any] = []
        self._size = 0
        self._writer: Any = None

    def write(self, batch: Batch) -> None:
        fields = columns_of(self._format, batch)
        if not fields:
            raise InvalidJob("A record with no fields cannot be a row of Parquet.")
        if self._writer:
            refuse_new(fields, list(self._types), "Name it in ParquetOutput(types={...}).")
        table = pa.table({name: self._array(name, values) for name, values in fields.items()})
        for column in table.schema:
            self._agree(column.name, column.type)
        self._tables.append(table)
        self._size += table.nbytes
        if self._size >= self._format.row_group_size:
            self._write_row_group()

    def close(self) -> None:
        self._write_row_group()
        self._writer.close()

    def _array(self, name: str, values: Values) -> Any:
        declared = self._declared.get(name)
        try:
            if isinstance(values, list):
                if declared is None:
                    _refuse_mixed(name, values)
                is_nested = declared is not None and pa.types.is_nested(declared)
                values = pa.array(values, declared if is_nested else None)
                if pa.types.is_decimal(values.type):
                    values = values.cast(_widest(values.type))
            if values.type == TEXT:
                values.validate(full=True)  # it may hold bytes that are not UTF-8
            return _as(declared or _USUAL_TYPES.get(values.type, values.type), values)
        except InvalidJob:
            raise
        except _CONVERSION_ERRORS as error:
            raise InvalidJob(
                f"Parquet cannot hold the field {name!r}: {error}. {_REMEDY}"
            ) from None

    def _agree(self, name: str, kind: Any) -> None:
        """Until the file begins, a column may still gain a type where it had only None."""
        before = self._types.get(name, kind)
        try:
            both = pa.unify_schemas([pa.schema({name: before}), pa.schema({name: kind})])[0].type
        except pa.ArrowException:
            both = None
        if both is None or (self._writer and both != before):
            raise InvalidJob(f"The field {name!r} was {before}, and then {kind}. {_REMEDY}")
        self._types[name] = both

    def _write_row_group(self) -> None:
        if not self._writer:
            self._types |= self._declared
            self._writer = pq.ParquetWriter(
                self._sink,
                pa.schema(self._types),
                compression=self._format.compression or "none",
                write_page_checksum=True,
            )
        if self._tables:
            self._writer.write_table(pa.concat_tables(map(self._filled_out, self._tables)))
        self._tables, self._size = [], 0

    def _filled_out(self, table: Any) -> Any:
        fields = dict(zip(table.column_names, table.columns, strict=True))
        nothing = pa.nulls(len(table))
        return pa.table({n: _as(kind, fields.get(n, nothing)) for n, kind in self._types.items()})


def _as(kind: Any, values: Any) -> Any:
    if values.type == kind:
        return values
    # Arrow's own cast of a nested array miscounts the fields that hold only None.
    return pa.array(values.to_pylist(), kind) if pa.types.is_nested(kind) else values.cast(kind)


def _widest(kind: Any) -> Any:
    """Arrow counts the digits that a batch happens to need; the next may need more."""
    return pa.decimal128(_DECIMAL_DIGITS, kind.scale) if kind.precision < _DECIMAL_DIGITS else kind


def _refuse_mixed(name: str, values: list[Any]) -> None:
    """Arrow would quietly make floats of ints, bytes of str, and dates of times."""
    present = [value for value in values if value is not None]
    kinds = {_kind(each) for each in {type(value): value for value in present}.values()}
    if kinds == {datetime.datetime} and len({value.tzinfo is None for value in present}) > 1:
        raise InvalidJob(f"The field {name!r} has times with a zone and without. {_REMEDY}")
    if len(kinds) > 1:
        names = " and ".join(sorted(kind.__name__ for kind in kinds))
        raise InvalidJob(f"The field {name!r} has both {names} values. {_REMEDY}")
    if kinds == {dict}:
        for key in dict.fromkeys(chain.from_iterable(present)):
            _refuse_mixed(f"{name}.{key}", [value.get(key) for value in present])
    elif kinds == {list}:
        _refuse_mixed(name, list(chain.from_iterable(present)))


def _kind(value: Any) -> type:
    if isinstance(value, list | tuple | set):
        return list
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    known = (dict, datetime.datetime, decimal.Decimal, str)
    return next((kind for kind in known if isinstance(value, kind)), type(value))

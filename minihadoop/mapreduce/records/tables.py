"""Columns of dicts as the tables that batch steps take."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.columns import BYTES, JSON, Column

_FRACTION = r"([:,\[]\s*)(-?\d+[.eE][-+\d.eE]*|NaN|-?Infinity)"
_REMEDY = (
    "Choose the fields and their types, as in JsonLinesInput(fields={'price': float}), "
    "or use a step that takes one record at a time."
)


def for_mapper(values: Column) -> Any:
    """A RecordBatch if the values are rows, else the column itself."""
    if values.type == JSON:
        values = columns.rows_column(_infer(values.field(0)))
    return columns.table_of_rows(values) if columns.is_rows(values) else values


def for_reducer(groups: Column) -> Column:
    """The same lists, of structs with the rows' own fields if they are lists of rows."""
    rows = for_mapper(groups.values)
    if not isinstance(rows, pa.RecordBatch):
        return groups
    return pa.LargeListArray.from_arrays(groups.offsets, rows.to_struct_array())


def parse_json(lines: Column, schema: Any = None) -> Any:
    import pyarrow.json

    if pc.match_substring_regex(lines.view(BYTES), r"^\s*\{").false_count:
        raise pa.ArrowInvalid("a line holds something other than an object")
    text = columns.as_lines(lines)
    return pyarrow.json.read_json(
        pa.BufferReader(text),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
        pyarrow.json.ParseOptions(
            schema, unexpected_field_behavior="ignore" if schema else "infer"
        ),
    )


def _infer(lines: Column) -> Any:
    """Arrow's own inference, less its guesses: text stays text, and an int is never a float."""
    try:
        table = parse_json(lines)
        guessed = pa.struct(table.schema)
        # Older releases of Arrow also lose the nulls in a list whose type they have yet to learn.
        if _unguessed(guessed) != guessed or "list<" in str(guessed):
            table = parse_json(lines, pa.schema(_unguessed(guessed)))
        floats = [leaf for _, leaf in _leaves(table) if pa.types.is_floating(leaf.type)]
        if any(pc.any(pc.equal(pc.floor(leaf), leaf)).as_py() for leaf in floats):
            _refuse_ints_among_floats(lines, table.schema)
    except pa.ArrowException as error:
        raise InvalidJob(f"These JSON lines make no table: {error}. {_REMEDY}") from None
    return table


def _refuse_ints_among_floats(lines: Column, schema: Any) -> None:
    """With every fraction struck out, any number left in a float column was written as an int."""
    struck = pc.replace_substring_regex(lines.view(BYTES), _FRACTION, r"\1null")
    for name, leaf in _leaves(parse_json(struck, schema)):
        if pa.types.is_floating(leaf.type) and leaf.null_count < len(leaf):
            raise InvalidJob(
                f"The JSON field {name!r} has whole numbers that a column could hold only as "
                f"floats, such as {leaf.drop_null()[0].as_py():.0f}. {_REMEDY}"
            )


def _leaves(table: Any) -> Iterator[tuple[str, Any]]:
    pending = list(zip(table.column_names, table.columns, strict=True))
    for name, values in pending:
        if pa.types.is_struct(values.type):
            names = (f"{name}.{field.name}" for field in values.type)
            pending += zip(names, values.flatten(), strict=True)
        elif pa.types.is_list(values.type):
            pending.append((name, pc.list_flatten(values)))
        else:
            yield name, values


def _unguessed(kind: Any) -> Any:
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _unguessed(field.type)) for field in kind])
    if pa.types.is_list(kind):
        is_unknown = pa.types.is_null(kind.value_type)
        return pa.list_(pa.string() if is_unknown else _unguessed(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) else kind

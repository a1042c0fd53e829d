"""JSON Lines, in and out."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats.codecs import Sink
from minihadoop.mapreduce.formats.fields import rows_of
from minihadoop.mapreduce.formats.inputs import JsonLinesInput
from minihadoop.mapreduce.formats.lines import read_lines, without_blanks
from minihadoop.mapreduce.formats.options import arrow_types
from minihadoop.mapreduce.formats.outputs import JsonLinesOutput
from minihadoop.mapreduce.records import columns, tables
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import BYTES, TEXT, Column
from minihadoop.proto.mapreduce_pb2 import Piece

# Checks syntax and builds nothing: the values are made only when a step wants them.
_SYNTAX = msgspec.json.Decoder(msgspec.Raw)


def read_json_lines(format: JsonLinesInput, piece: Piece, context: Context) -> Iterator[Batch]:
    schema = pa.schema(arrow_types(format.fields))
    for batch in filter(None, map(without_blanks, read_lines(piece, context))):
        if not _is_json(batch.values):
            _check_each(batch, piece.path)
        if format.fields:
            yield Batch(batch.keys, columns.rows_column(_fields(batch, schema, piece.path)))
        else:
            yield Batch(batch.keys, columns.json_column(batch.values.view(BYTES)))


def _is_json(lines: Column) -> bool:
    """Whether the lines are strict JSON in UTF-8, at a glance."""
    with suppress(ValueError, RecursionError):
        lines.view(TEXT).validate(full=True)
        # In brackets of its own, no line can finish a value that another has begun.
        wrapped = columns.joined(columns.join_bytes(b"[", lines, b"]\n"))
        _SYNTAX.decode_lines(wrapped)
        return len(_SYNTAX.decode_lines(columns.as_lines(lines))) == len(lines)
    return False


def _check_each(batch: Batch, path: str) -> None:
    """Python's parser has the last word: it also takes NaN, which Python's writer writes."""
    for offset, line in zip(batch.keys.to_pylist(), batch.values.view(BYTES), strict=True):
        try:
            json.loads(line.as_py().decode())
        except (ValueError, RecursionError) as error:
            raise InvalidJob(
                f"{path}: the line at offset {offset}, {line.as_py()[:100]!r}, is not JSON in "
                f"UTF-8: {error}. JSON Lines has one whole value on each line; "
                "read a file that is one document with input_format='wholefile'."
            ) from None


def _fields(batch: Batch, schema: Any, path: str) -> Any:
    try:
        return tables.parse_json(batch.values, schema)
    except pa.ArrowException as error:
        if len(batch) > 1:  # halve it until the line is found
            half = len(batch) // 2
            return pa.concat_tables(_fields(b, schema, path) for b in (batch[:half], batch[half:]))
        raise InvalidJob(
            f"{path}: the line at offset {batch.keys[0].as_py()} does not fit `fields`: {error}. "
            "Change that type, or leave `fields` out to get each value as it is."
        ) from None


class JsonLinesWriter:
    def __init__(self, format: JsonLinesOutput, sink: Sink) -> None:
        self._format = format
        self._sink = sink

    def write(self, batch: Batch) -> None:
        rows = rows_of(self._format, batch)
        text = _quickly(_FAST_ENCODER.encode_lines, rows)
        self._sink.write(text or b"\n".join([*map(dumps, rows), b""]))

    def close(self) -> None:
        self._sink.close()


def dumps(value: Any) -> bytes:
    """JSON that `json.loads` turns back into `value`, where JSON has such a value."""
    try:
        text = _quickly(_FAST_ENCODER.encode, value)
        return text or _EXACT_ENCODER.encode(value).encode(errors="backslashreplace")
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidJob(f"{value!r:.200} cannot be written as JSON: {error}.") from None


def _quickly(encode: Callable[[Any], bytes], value: Any) -> bytes | None:
    """msgspec is much faster, but refuses surrogates and writes NaN as null."""
    try:
        text = encode(value)
    except (TypeError, ValueError, RecursionError):
        return None
    return None if b"null" in text else text


def _from_numpy(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"convert the {type(value).__name__} to a dict, list, str or number first")


_FAST_ENCODER = msgspec.json.Encoder(enc_hook=_from_numpy)
_EXACT_ENCODER = json.JSONEncoder(
    ensure_ascii=False,
    separators=(",", ":"),
    default=partial(msgspec.to_builtins, enc_hook=_from_numpy),
)

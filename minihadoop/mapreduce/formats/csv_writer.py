"""Records as the rows of a CSV file."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats.codecs import Sink
from minihadoop.mapreduce.formats.fields import Values, columns_of, refuse_new
from minihadoop.mapreduce.formats.json_lines import dumps
from minihadoop.mapreduce.formats.outputs import CsvOutput
from minihadoop.mapreduce.formats.text import text_of
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import BYTES, TEXT, Column


class CsvWriter:
    def __init__(self, format: CsvOutput, sink: Sink) -> None:
        self._format = format
        self._sink = sink
        self._names: list[str] = []
        if format.columns:
            self._begin(list(format.columns))

    def write(self, batch: Batch) -> None:
        fields = columns_of(self._format, batch)
        if not self._names:
            self._begin(list(fields))
        refuse_new(fields, self._names, "List them all in CsvOutput(columns=[...]).")
        self._write([fields.get(name, [None] * len(batch)) for name in self._names])

    def close(self) -> None:
        self._sink.close()

    def _begin(self, names: list[str]) -> None:
        if not names:
            raise InvalidJob("A record with no fields cannot be a row of CSV.")
        self._names = names
        if self._format.header:
            self._write([[name] for name in names])

    def _write(self, fields: list[Values]) -> None:
        delimiter = self._format.delimiter.encode()
        # Alone on its line, a blank field would be taken for no row at all.
        needs_quotes = rf'[\x{delimiter[0]:02x}"\r\n]' + r"|^[ \t]*$" * (len(fields) == 1)
        parts = [part for each in fields for part in (_quoted(each, needs_quotes), delimiter)]
        self._sink.write(columns.joined(columns.join_bytes(*parts[:-1], b"\n")))


def _quoted(values: Values, needs_quotes: str) -> Column:
    texts = _texts(values)
    special = pc.match_substring_regex(texts, needs_quotes)
    if not special.true_count:
        return texts
    quoted = columns.join_bytes(b'"', pc.replace_substring(texts, '"', '""'), b'"')
    return pc.if_else(special, quoted, texts)


def _texts(values: Values) -> Column:
    if not isinstance(values, list):
        if pa.types.is_integer(values.type):
            values = values.cast(TEXT)
        if values.type in (TEXT, BYTES, pa.string(), pa.binary()):
            return values.cast(BYTES).fill_null(b"")
        values = values.to_pylist()
    return pa.array(list(map(_text, values)), BYTES)


def _text(value: Any) -> bytes:
    if value is None:
        return b""
    return dumps(value) if isinstance(value, dict | list | tuple | set) else text_of(value)

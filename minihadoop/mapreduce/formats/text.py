"""Records as lines of text."""

import pyarrow as pa

from minihadoop.mapreduce.formats.codecs import Sink
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import BYTES, FLOAT, INT, JSON, PICKLED, TEXT, Column


class TextWriter:
    def __init__(self, sink: Sink, separator: str) -> None:
        self._sink = sink
        self._separator = text_of(separator)

    def write(self, batch: Batch) -> None:
        self._sink.write(format_lines(batch, self._separator))

    def close(self) -> None:
        self._sink.close()


def format_lines(batch: Batch, separator: bytes) -> memoryview:
    sides = [side for side in (batch.keys, batch.values) if not pa.types.is_null(side.type)]
    if not sides or any(side.type in (PICKLED, JSON) for side in sides):  # None may be in any row
        rows = zip(columns.to_python(batch.keys), columns.to_python(batch.values), strict=True)
        texts = ([text_of(side) for side in row if side is not None] for row in rows)
        return memoryview(b"".join(separator.join(row) + b"\n" for row in texts if row))
    keys, *values = map(as_text, sides)
    if not values:
        return columns.as_lines(keys)
    return columns.joined(columns.join_bytes(keys, separator, *values, b"\n"))


def as_text(column: Column) -> Column:
    """Bytes as they are, and everything else as `str` gives it."""
    if column.type in (TEXT, BYTES):
        return column
    if column.type == INT:
        return column.cast(TEXT)
    if column.type == FLOAT or columns.is_tuple(column):
        texts = columns.from_python(list(map(str, columns.to_python(column))), str)
        if texts.type == TEXT:
            return texts
    return pa.array(list(map(text_of, columns.to_python(column))), BYTES)


def text_of(value: object) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")

"""The rows of a CSV file as records."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats.csv_rows import RowFinder
from minihadoop.mapreduce.formats.inputs import CsvInput
from minihadoop.mapreduce.formats.options import arrow_types, check_columns
from minihadoop.mapreduce.formats.source import end_of
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.proto.mapreduce_pb2 import Piece

_HEADER_READ_SIZE = 4096
_OTHER_DELIMITERS = ";\t|"


def read_csv(format: CsvInput, piece: Piece, context: Context) -> Iterator[Batch]:
    batches = RowFinder(format, piece, context).rows(end_of(piece))
    if piece.start:
        top = Piece(path=piece.path, length=_HEADER_READ_SIZE, file_size=piece.file_size)
        first = _from_row(format.skip_rows, RowFinder(format, top, context).rows(None))
    elif first := _from_row(format.skip_rows, batches):
        batches = chain([first], batches)
    if not first:
        return
    parser = _Parser(format, piece.path, first[:1])
    body_start = first.keys[0].as_py() + format.header
    for batch in batches:
        if rows := batch[int(np.searchsorted(batch.keys.to_numpy(), body_start)) :]:
            yield Batch(rows.keys, columns.rows_column(parser.parse(rows)))


def _from_row(number: int, batches: Iterator[Batch]) -> Batch | None:
    """The rest of the batch that holds that row."""
    for batch in batches:
        if number < len(batch):
            return batch[number:]
        number -= len(batch)
    return None


class _Parser:
    def __init__(self, format: CsvInput, path: str, first_row: Batch) -> None:
        self._format = format
        self._path = path
        fields = self._fields(first_row)
        self._names = self._column_names(fields)
        # A first column without a name is a row index, as pandas and R write it.
        blank = (f"_c{index}" for index, field in enumerate(fields) if index and not field.strip())
        named_by_file = format.header and not format.names and not format.columns
        self._unnamed = list(blank) if named_by_file else []
        check_columns(path, [*format.columns, *format.types], self._names)
        self._parsing = pyarrow.csv.ParseOptions(
            delimiter=format.delimiter or ",",
            quote_char=format.quote or False,
            newlines_in_values=True,
        )
        self._converting = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(self._names, pa.string()) | arrow_types(format.types),
            include_columns=list(format.columns),
            null_values=list(format.missing),
        )

    def parse(self, rows: Batch) -> Any:
        offsets, data = columns.layout(rows.values)
        text = data[offsets[0] : offsets[-1]].tobytes()
        if self._format.encoding != "utf-8":
            text = self._decode(text, rows).encode()
        if text.startswith(BOM_UTF8):  # here it is part of a field, but Arrow would drop it
            text = b"\n" + text
        reading = pyarrow.csv.ReadOptions(
            column_names=self._names, block_size=len(text) + 1, use_threads=False
        )
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(text), reading, self._parsing, self._converting
            )
        except pa.ArrowException as error:
            raise self._explain(str(error), rows) from None
        for name in self._unnamed:  # spreadsheets pad short rows, titles too, with delimiters
            if (
                row := pc.index(pc.not_equal(table[name].cast(pa.string()), ""), True).as_py()
            ) >= 0:
                raise InvalidJob(
                    f"{self._place(rows[row:])} has a value in a column that the header gives no "
                    "name. If the first row is a title, pass over it with CsvInput(skip_rows=1); "
                    "else name all the columns with names=[...]."
                )
        return table.drop_columns(self._unnamed)

    def _column_names(self, fields: list[str]) -> list[str]:
        format = self._format
        if len(fields) == 1 and format.delimiter is None:
            for other in (each for each in _OTHER_DELIMITERS if each in fields[0]):
                raise InvalidJob(
                    f"{self._path} begins with {fields[0]!r:.80}, which has no comma. "
                    f"Use CsvInput(delimiter={other!r}), or delimiter=',' if it is one column."
                )
        if format.names:
            return list(format.names)
        names = [
            field.strip() if format.header and field.strip() else f"_c{index}"
            for index, field in enumerate(fields)
        ]
        name, times = Counter(names).most_common(1)[0]
        if times > 1:
            raise InvalidJob(
                f"{self._path} has {times} columns called {name!r:.80}. Name them all with "
                "CsvInput(names=[...]), and add header=False if the first row is data."
            )
        return names

    def _fields(self, row: Batch) -> list[str]:
        format = self._format
        text = self._decode(row.values[0].as_py(), row)
        csv.field_size_limit(max(csv.field_size_limit(), format.max_row_size))
        reader = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=format.delimiter or ",",
            quotechar=format.quote,
            quoting=csv.QUOTE_MINIMAL if format.quote else csv.QUOTE_NONE,
        )
        return next(reader)

    def _decode(self, text: bytes, rows: Batch) -> str:
        try:
            return text.decode(self._format.encoding)
        except UnicodeDecodeError as error:
            offsets = columns.layout(rows.values)[0]
            row = int(np.searchsorted(offsets - offsets[0], error.start, "right")) - 1
            raise InvalidJob(
                f"{self._place(rows[row:])} is not {self._format.encoding}. Save the file as "
                "UTF-8, or name its encoding, as in CsvInput(encoding='cp1252')."
            ) from None

    def _explain(self, message: str, rows: Batch) -> InvalidJob:
        found = re.search(r"(?:column #(\d+): )?Row #(\d+): (.*)", message, re.DOTALL)
        if not found:
            return InvalidJob(f"{self._path} cannot be read as CSV: {message}")
        row = rows[int(found[2]) - 1 :][:1]
        fields = self._fields(row)
        if not found[1]:
            return InvalidJob(
                f"{self._place(row)} has {len(fields)} fields, but the file has "
                f"{len(self._names)} columns: {self._names!s:.200}. Mend the row; or, if those are "
                "not the columns, set CsvInput(delimiter=...) or pass over a title with skip_rows."
            )
        name = self._names[int(found[1])]
        return InvalidJob(
            f"{self._place(row)} has {fields[int(found[1])]!r:.80} in the column {name!r}, which "
            f"is no {self._converting.column_types[name]}. If it means no value, list it in "
            "CsvInput(missing=[...]); else leave the column out of `types`, to get its text."
        )

    def _place(self, rows: Batch) -> str:
        text = rows.values[0].as_py()[:200].decode(self._format.encoding, "replace").rstrip("\r\n")
        return f"{self._path}: the row at offset {rows.keys[0].as_py()}, {text!r},"

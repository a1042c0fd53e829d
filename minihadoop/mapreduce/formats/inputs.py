"""The input formats, and their settings."""

import re
from codecs import lookup
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, ClassVar

from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats import codecs
from minihadoop.mapreduce.formats.options import (
    FieldType,
    check_count,
    check_dialect,
    check_types,
    normalize_names,
)
from minihadoop.proto.mapreduce_pb2 import Piece

if TYPE_CHECKING:
    from minihadoop.hdfs.client import FileStatus, FileSystem
    from minihadoop.mapreduce.records.batch import Batch

MAX_NLINE_MAPS = 100_000


class InputFormat:
    # Whether many small files may go to one map.
    may_pack: ClassVar[bool] = True

    def cuts(self, fs: "FileSystem", file: "FileStatus") -> list[int] | None:
        """The offsets at which `file` must be split, or None if any will do."""
        codecs.refuse_unreadable(file.path)
        return [] if codecs.codec_of(file.path) else None

    def read(self, piece: Piece, context: Context) -> Iterator["Batch"]:
        """The records that belong to `piece`. Each belongs to exactly one piece of its file."""
        raise NotImplementedError

    def around(self, probe: Piece, context: Context) -> Piece:
        """For sampling: a piece that owns the records stored at `probe`, which may be short."""
        return probe


@dataclass(frozen=True)
class TextInput(InputFormat):
    """A record for each line: its offset in the file, and its text without the line end."""

    def read(self, piece: Piece, context: Context) -> Iterator["Batch"]:
        from minihadoop.mapreduce.formats.lines import read_lines

        return read_lines(piece, context)


@dataclass(frozen=True)
class KeyValueTextInput(InputFormat):
    """A record for each line: what comes before its first separator, and what comes after."""

    separator: str = "\t"

    def __post_init__(self) -> None:
        if not self.separator or not isinstance(self.separator, str):
            raise InvalidJob(f"The separator must be some text, not {self.separator!r:.80}.")

    def read(self, piece: Piece, context: Context) -> Iterator["Batch"]:
        from minihadoop.mapreduce.formats.lines import read_lines, split_at

        return (split_at(self.separator, batch.values) for batch in read_lines(piece, context))


@dataclass(frozen=True)
class NLineInput(InputFormat):
    """As TextInput, but each map gets `lines` lines: for files that list work to be done."""

    lines: int = 1
    may_pack: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_count("lines", self.lines, least=1)

    def cuts(self, fs: "FileSystem", file: "FileStatus") -> list[int]:
        if super().cuts(fs, file) is not None:
            raise InvalidJob(f"{file.path} cannot be cut into lines. Put it in uncompressed.")
        starts = islice(_line_starts(fs, file), self.lines - 1, None, self.lines)
        cuts = list(islice(starts, MAX_NLINE_MAPS))
        if len(cuts) == MAX_NLINE_MAPS:
            raise InvalidJob(
                f"With {self.lines} lines each, {file.path} would need over {MAX_NLINE_MAPS} maps. "
                "Give each map more lines."
            )
        return cuts

    def read(self, piece: Piece, context: Context) -> Iterator["Batch"]:
        from minihadoop.mapreduce.formats.lines import read_cut_lines

        return read_cut_lines(piece, context)


def _line_starts(fs: "FileSystem", file: "FileStatus") -> Iterator[int]:
    """Where each line but the first begins."""
    position, last = 0, b""
    for chunk in fs.read_range(file.path, 0, file.size):
        # A line end counts once the byte after it is seen, so a chunk's last byte waits.
        text = last + chunk
        for end in re.finditer(rb"\n(?=.)|\r(?=[^\n])", text, re.DOTALL):
            yield position + end.end()
        position, last = position + len(text) - 1, text[-1:]


@dataclass(frozen=True)
class WholeFileInput(InputFormat):
    """A record for each file: its path, and all of its text or, with `binary`, its bytes."""

    binary: bool = False

    def cuts(self, fs: "FileSystem", file: "FileStatus") -> list[int]:
        return []

    def read(self, piece: Piece, context: Context) -> Iterator["Batch"]:
        from minihadoop.mapreduce.formats.whole_file import read_whole_file

        yield read_whole_file(piece, context, self.binary)


@dataclass(frozen=True, kw_only=True)
class CsvInput(InputFormat):
    """A record for each row: its offset, and a dict. Fields are str unless named in `types`."""

    # Left out, it is a comma, and a file that plainly uses another is refused.
    delimiter: str | None = None
    quote: str | None = '"'
    header: bool = True
    names: Sequence[str] = ()  # in place of the header's
    columns: Sequence[str] = ()  # the only ones to read
    types: Mapping[str, FieldType] = field(default_factory=dict)
    missing: Sequence[str] = ("",)  # the spellings of None, in columns that are not text
    skip_rows: int = 0  # above the header
    encoding: str = "utf-8"
    max_row_size: int = 2 << 20

    def __post_init__(self) -> None:
        check_dialect("," if self.delimiter is None else self.delimiter, self.quote)
        normalize_names(self, "names", "columns", "missing")
        check_types(self.types)
        check_count("skip_rows", self.skip_rows, least=0)
        check_count("max_row_size", self.max_row_size, least=1)
        try:
            encoding = lookup(self.encoding).name.removesuffix("-sig")
            extends_ascii = '\n",'.encode(encoding) == b'\n",'
        except LookupError:
            raise InvalidJob(f"There is no encoding {self.encoding!r}.") from None
        if not extends_ascii:
            raise InvalidJob(f"CSV in {encoding} cannot be split. Save the file as UTF-8.")
        object.__setattr__(self, "encoding", encoding)

    def read(self, piece: Piece, context: Context) -> Iterator["Batch"]:
        from minihadoop.mapreduce.formats.csv_reader import read_csv

        return read_csv(self, piece, context)


@dataclass(frozen=True, kw_only=True)
class JsonLinesInput(InputFormat):
    """A record for each line that is not blank: its offset, and its value as `json.loads` gives it.

    With `fields`, each value is a dict of just those fields, of just those types.
    """

    fields: Mapping[str, FieldType] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_types(self.fields)

    def read(self, piece: Piece, context: Context) -> Iterator["Batch"]:
        from minihadoop.mapreduce.formats.json_lines import read_json_lines

        return read_json_lines(self, piece, context)


@dataclass(frozen=True, kw_only=True)
class ParquetInput(InputFormat):
    """A record for each row: its number in the file, and a dict."""

    columns: Sequence[str] = ()  # the only ones to read

    def __post_init__(self) -> None:
        normalize_names(self, "columns")

    def cuts(self, fs: "FileSystem", file: "FileStatus") -> None:
        return None  # whatever its name says, the compression is inside

    def read(self, piece: Piece, context: Context) -> Iterator["Batch"]:
        from minihadoop.mapreduce.formats.parquet_reader import read_parquet

        return read_parquet(self, piece, context)

    def around(self, probe: Piece, context: Context) -> Piece:
        from minihadoop.mapreduce.formats.parquet_reader import row_group_around

        return row_group_around(probe, context)

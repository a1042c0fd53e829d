"""The output formats, and their settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, BinaryIO, Protocol

from minihadoop.common.spelling import did_you_mean
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats import codecs
from minihadoop.mapreduce.formats.options import (
    FieldType,
    check_count,
    check_dialect,
    check_types,
    normalize_names,
)

if TYPE_CHECKING:
    from minihadoop.mapreduce.records.batch import Batch

_PARQUET_CODECS = ("snappy", "gzip", "zstd", "lz4", "brotli")


class RecordWriter(Protocol):
    def write(self, batch: "Batch") -> None: ...

    def close(self) -> None:
        """Write what is left. The file itself is closed by its owner."""


class OutputFormat:
    @property
    def extension(self) -> str:
        return ""

    @property
    def may_be_empty(self) -> bool:
        """Whether other programs can read a file that has no records."""
        return True

    def writer(self, file: BinaryIO) -> RecordWriter:
        raise NotImplementedError


@dataclass(frozen=True)
class TextOutput(OutputFormat):
    """A line for each record: key, separator, value. A side that is None is left out."""

    separator: str = "\t"
    compression: str | None = None

    def __post_init__(self) -> None:
        codecs.extension_of(self.compression)

    @property
    def extension(self) -> str:
        return codecs.extension_of(self.compression)

    def writer(self, file: BinaryIO) -> RecordWriter:
        from minihadoop.mapreduce.formats.text import TextWriter

        return TextWriter(codecs.compressing(file, self.compression), self.separator)


@dataclass(frozen=True, kw_only=True)
class RowOutput(OutputFormat):
    """A row for each record, of its key's fields and then its value's.

    A dict names its own fields. `key` and `value` name anything else, with a name for each item
    of a tuple. With `key=None` keys are left out.
    """

    key: str | Sequence[str] | None = "key"
    value: str | Sequence[str] = "value"
    compression: str | None = None

    def __post_init__(self) -> None:
        normalize_names(self, "value", *([] if self.key is None else ["key"]))


@dataclass(frozen=True, kw_only=True)
class JsonLinesOutput(RowOutput):
    """A JSON object on each line."""

    def __post_init__(self) -> None:
        super().__post_init__()
        codecs.extension_of(self.compression)

    @property
    def extension(self) -> str:
        return ".jsonl" + codecs.extension_of(self.compression)

    def writer(self, file: BinaryIO) -> RecordWriter:
        from minihadoop.mapreduce.formats.json_lines import JsonLinesWriter

        return JsonLinesWriter(self, codecs.compressing(file, self.compression))


@dataclass(frozen=True, kw_only=True)
class CsvOutput(RowOutput):
    delimiter: str = ","
    header: bool = True
    columns: Sequence[str] = ()  # all of them, in order; left out, those of the first records

    def __post_init__(self) -> None:
        super().__post_init__()
        codecs.extension_of(self.compression)
        check_dialect(self.delimiter, '"')
        normalize_names(self, "columns")

    @property
    def extension(self) -> str:
        plain = ".tsv" if self.delimiter == "\t" else ".csv"
        return plain + codecs.extension_of(self.compression)

    @property
    def may_be_empty(self) -> bool:
        return bool(self.columns) or not self.header

    def writer(self, file: BinaryIO) -> RecordWriter:
        from minihadoop.mapreduce.formats.csv_writer import CsvWriter

        return CsvWriter(self, codecs.compressing(file, self.compression))


@dataclass(frozen=True, kw_only=True)
class ParquetOutput(RowOutput):
    types: Mapping[str, FieldType] = field(default_factory=dict)  # the rest are as their values
    compression: str | None = "snappy"
    row_group_size: int = 16 << 20  # bytes in memory

    def __post_init__(self) -> None:
        super().__post_init__()
        check_types(self.types)
        check_count("row_group_size", self.row_group_size, least=1)
        if self.compression is not None and self.compression not in _PARQUET_CODECS:
            hint = did_you_mean(self.compression, _PARQUET_CODECS)
            raise InvalidJob(f"Parquet has no compression {self.compression!r}. {hint}")

    @property
    def extension(self) -> str:
        return ".parquet"

    @property
    def may_be_empty(self) -> bool:
        return False

    def writer(self, file: BinaryIO) -> RecordWriter:
        from minihadoop.mapreduce.formats.parquet_writer import ParquetWriter

        return ParquetWriter(self, file)

"""How files become records, and records become files.

The classes here only describe a format. Their work is in the modules beside this one, loaded on
first use, so that submitting a job does not load Arrow.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO, Protocol, TypeVar

from minihadoop.common.spelling import did_you_mean
from minihadoop.hdfs.client import FileStatus, FileSystem
from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats import codecs
from minihadoop.proto.mapreduce_pb2 import Piece

if TYPE_CHECKING:
    from minihadoop.mapreduce.records.batch import Batch

Format = TypeVar("Format")


class InputFormat:
    def cuts(self, fs: FileSystem, file: FileStatus) -> list[int] | None:
        """The offsets at which `file` must be split, or None if any will do."""
        return [] if codecs.codec_of(file.path) else None

    def read(self, piece: Piece, context: Context) -> Iterator["Batch"]:
        """The records that belong to `piece`. Each belongs to exactly one piece of its file."""
        raise NotImplementedError


class RecordWriter(Protocol):
    def write(self, batch: "Batch") -> None: ...

    def close(self) -> None:
        """Write what is left. The file itself is closed by its owner."""


class OutputFormat:
    @property
    def extension(self) -> str:
        return ""

    def writer(self, file: BinaryIO) -> RecordWriter:
        raise NotImplementedError


@dataclass(frozen=True)
class TextInput(InputFormat):
    """A record for each line: its offset in the file, and its text without the line end."""

    def read(self, piece: Piece, context: Context) -> Iterator["Batch"]:
        from minihadoop.mapreduce.formats.lines import read_lines

        return read_lines(piece, context)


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


INPUT_FORMATS: dict[str, type[InputFormat]] = {"text": TextInput}
OUTPUT_FORMATS: dict[str, type[OutputFormat]] = {"text": TextOutput}


def named(choice: Format | str, formats: dict[str, type[Format]]) -> Format:
    """`choice` itself, or the format of that name with its default settings."""
    if not isinstance(choice, str):
        return choice
    if choice.lower() not in formats:
        raise InvalidJob(f"There is no format {choice!r}. {did_you_mean(choice, formats)}")
    return formats[choice.lower()]()

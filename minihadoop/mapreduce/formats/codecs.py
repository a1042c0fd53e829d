"""Compressed files, known by their extension."""

from posixpath import splitext
from typing import Any, BinaryIO, Protocol

from minihadoop.common.spelling import did_you_mean
from minihadoop.mapreduce.errors import InvalidJob

_EXTENSIONS = {"gzip": ".gz", "bzip2": ".bz2", "zstd": ".zst", "lz4": ".lz4"}
_CODECS = {extension: codec for codec, extension in _EXTENSIONS.items()}
_ARROW_NAMES = {"bzip2": "bz2"}


class Sink(Protocol):
    def write(self, data: Any, /) -> object: ...

    def close(self) -> None: ...


def codec_of(path: str) -> str | None:
    return _CODECS.get(splitext(path)[1].lower())


def extension_of(codec: str | None) -> str:
    if codec is not None and codec not in _EXTENSIONS:
        raise InvalidJob(f"There is no compression {codec!r}. {did_you_mean(codec, _EXTENSIONS)}")
    return _EXTENSIONS[codec] if codec else ""


def decompressing(file: BinaryIO, codec: str) -> BinaryIO:
    import pyarrow as pa

    stream: BinaryIO = pa.CompressedInputStream(file, _ARROW_NAMES.get(codec, codec))
    return stream


def compressing(file: BinaryIO, codec: str | None) -> Sink:
    """A stream into `file`. Closing it leaves `file` open."""
    import pyarrow as pa

    if codec is None:
        return _KeptOpen(file)
    stream: Sink = pa.CompressedOutputStream(_KeptOpen(file), _ARROW_NAMES.get(codec, codec))
    return stream


class _KeptOpen:
    closed = False

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def write(self, data: Any, /) -> object:
        return self._file.write(data)

    def close(self) -> None:
        self.closed = True

"""Compressed files, known by their extension."""

import zlib
from posixpath import splitext
from typing import Any, BinaryIO, Protocol

from minihadoop.common.spelling import did_you_mean
from minihadoop.mapreduce.errors import InvalidJob

_EXTENSIONS = {
    "gzip": ".gz",
    "bzip2": ".bz2",
    "zstd": ".zst",
    "lz4": ".lz4",
    "deflate": ".deflate",
}
_CODECS = {extension: codec for codec, extension in _EXTENSIONS.items()} | {".zstd": "zstd"}
_UNREADABLE = (".snappy", ".lzo", ".lzo_deflate", ".xz", ".zip", ".7z")
# Arrow's gzip reader takes a zlib header too.
_ARROW_NAMES = {"bzip2": "bz2", "deflate": "gzip"}
# zlib writes these, as Arrow's stream knows only the slowest level.
_ZLIB_HEADERS = {"gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}


class Sink(Protocol):
    def write(self, data: Any, /) -> object: ...

    def close(self) -> None: ...


def codec_of(path: str) -> str | None:
    return _CODECS.get(splitext(path)[1].lower())


def refuse_unreadable(path: str) -> None:
    """Without this, such a file's packed bytes would be taken for lines."""
    if (extension := splitext(path)[1].lower()) in _UNREADABLE:
        raise InvalidJob(
            f"{path} cannot be read, as {extension} files are not unpacked. "
            f"Put it in plain, or as one of {', '.join(_EXTENSIONS.values())}."
        )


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
    if codec in _ZLIB_HEADERS:
        return _Deflating(file, _ZLIB_HEADERS[codec])
    stream: Sink = pa.CompressedOutputStream(_KeptOpen(file), _ARROW_NAMES.get(codec, codec))
    return stream


class _KeptOpen:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.closed = False

    def write(self, data: Any, /) -> object:
        # Arrow flushes a stream that it collects, even after a failed task has dropped the file.
        return len(data) if self._file.closed else self._file.write(data)

    def close(self) -> None:
        self.closed = True


class _Deflating:
    def __init__(self, file: BinaryIO, window_bits: int) -> None:
        self._file = file
        self._compressor = zlib.compressobj(wbits=window_bits)

    def write(self, data: Any, /) -> object:
        return self._file.write(self._compressor.compress(data))

    def close(self) -> None:
        self._file.write(self._compressor.flush())

"""Commands that print what files hold: cat, text, head, tail."""

import errno
import fcntl
import posixpath
import re
import sys
import time
from contextlib import suppress

from minihadoop.hdfs.shell.command import Options, command, whole_number
from minihadoop.hdfs.shell.places import Chunks, Item
from minihadoop.hdfs.shell.read_ahead import read_ahead
from minihadoop.hdfs.shell.session import Shell

_GLIMPSE = 1024
_CHUNK = 1 << 20
# Arrow's names for the codecs. Its gzip also reads zlib streams.
_CODECS = {".gz": "gzip", ".deflate": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_JAVA_CONTAINER = re.compile(rb"SEQ[\x01-\x06]|Obj\x01")


@command("cat", "[-ignoreCrc] <src> ...", flags="ignoreCrc")
def cat(shell: Shell, options: Options, operands: list[str]) -> None:
    """Print files, one after another.

    -ignoreCrc  has no effect: checksums are always verified
    """
    if sys.platform == "linux":  # a pipe of 64 KiB makes writer and reader take turns too often
        with suppress(OSError):
            fcntl.fcntl(shell.out, fcntl.F_SETPIPE_SZ, _CHUNK)
    files = read_ahead(shell.items(operands, to_read=True))
    shell.each(files, lambda chunks: _print(shell, chunks))


@command("text", "[-ignoreCrc] <src> ...", flags="ignoreCrc")
def text(shell: Shell, options: Options, operands: list[str]) -> None:
    """Print files, unpacking gzip, bzip2, deflate, zstd and lz4."""

    def show(item: Item) -> None:
        start = b"".join(item.chunks(0, 4))
        if _JAVA_CONTAINER.match(start) or item.name.endswith((".snappy", ".lzo")):
            raise item.error(errno.ENOTSUP, "SequenceFile, Avro, Snappy and LZO cannot be unpacked")
        extension = ".gz" if start.startswith(b"\x1f\x8b") else posixpath.splitext(item.name)[1]
        if start and (codec := _CODECS.get(extension.lower())):
            _print_unpacked(shell, item, codec)
        else:
            _print(shell, item.chunks())

    shell.each(shell.items(operands, to_read=True), show)


@command("head", "<file>", most=1)
def head(shell: Shell, options: Options, operands: list[str]) -> None:
    """Print the first kilobyte of a file."""
    items = shell.items(operands, to_read=True)
    shell.each(items, lambda item: _print(shell, item.chunks(0, _GLIMPSE)))


@command("tail", "[-f] [-s <sleep interval>] <file>", flags="f", valued="s", most=1)
def tail(shell: Shell, options: Options, operands: list[str]) -> None:
    """Print the last kilobyte of a file.

    -f  go on printing what is added to it
    -s  milliseconds between looks for more (default 1000)
    """
    pause_s = whole_number(options.get("s", "1000"), least=1, what="the sleep interval") / 1000

    def show(item: Item) -> None:
        offset = max(0, item.status.size - _GLIMPSE)
        offset += _print(shell, item.chunks(offset))
        while "f" in options:
            shell.out.flush()
            time.sleep(pause_s)
            offset += _print(shell, item.chunks(offset))

    shell.each(shell.items(operands), show)


def _print(shell: Shell, chunks: Chunks) -> int:
    printed = 0
    for chunk in chunks:
        shell.out.write(chunk)
        printed += len(chunk)
    return printed


def _print_unpacked(shell: Shell, item: Item, codec: str) -> None:
    import pyarrow

    with item.fs.open(item.path, "rb") as packed:
        stream = pyarrow.CompressedInputStream(packed, codec)
        while True:
            try:
                chunk = stream.read(_CHUNK)
            except (OSError, pyarrow.ArrowException) as error:
                raise item.error(errno.EIO, f"Cannot be read as {codec}: {error}") from None
            if not chunk:
                return
            shell.out.write(chunk)

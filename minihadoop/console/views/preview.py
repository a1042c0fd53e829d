"""The beginning of a file, in a form that cannot run."""

import bz2
import codecs
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

PREVIEW_SIZE = 32 << 10
_HEX_SIZE = 512
_MAX_IMAGE_SIZE = 16 << 20
# Never SVG, which can hold scripts.
_IMAGE = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_INFLATE_EITHER_HEADER = 32 + zlib.MAX_WBITS


def _inflate(data: bytes, most: int) -> bytes:
    return zlib.decompressobj(_INFLATE_EITHER_HEADER).decompress(data, most)


_UNPACKERS: dict[str, Callable[[bytes, int], bytes]] = {
    ".gz": _inflate,
    ".deflate": _inflate,
    ".bz2": lambda data, most: bz2.BZ2Decompressor().decompress(data, most),
}


class Preview(NamedTuple):
    kind: str  # text, hex, image or unreadable
    text: str = ""
    is_whole: bool = False
    is_unpacked: bool = False


def bytes_needed(name: str) -> int:
    """bzip2 gives nothing before the end of its first block, of up to 900 kB."""
    return 1 << 20 if name.lower().endswith(".bz2") else PREVIEW_SIZE


def preview_of(name: str, size: int, head: bytes) -> Preview:
    if _IMAGE.match(head) and size <= _MAX_IMAGE_SIZE:
        return Preview("image")
    data, is_unpacked = head, False
    if unpack := _UNPACKERS.get(PurePosixPath(name).suffix.lower()):
        with suppress(OSError, zlib.error):  # misnamed or damaged: its own bytes say most
            data, is_unpacked = unpack(head, PREVIEW_SIZE + 1), True
    is_whole = len(head) >= size and len(data) <= PREVIEW_SIZE
    if b"\0" in data[:PREVIEW_SIZE]:
        is_whole &= len(data) <= _HEX_SIZE
        return Preview("hex", _hex_dump(data[:_HEX_SIZE]), is_whole, is_unpacked)
    decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
    return Preview("text", decoder.decode(data[:PREVIEW_SIZE], is_whole), is_whole, is_unpacked)


def log_text(data: bytes) -> str:
    """Without a terminal's colour codes."""
    return _ESCAPES.sub("", data.decode(errors="replace"))


def _hex_dump(data: bytes) -> str:
    lines = []
    for offset in range(0, len(data), 16):
        row = data[offset : offset + 16]
        letters = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
        lines.append(f"{offset:08x}  {row.hex(' '):47}  {letters}")
    return "\n".join(lines)

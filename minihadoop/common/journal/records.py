"""The files of a local journal: a signature, then checksummed records."""

import mmap
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

from crc32c import crc32c

from minihadoop.common import disk
from minihadoop.common.journal.interface import JournalError

VERSION = 1

_SIGNATURE = struct.Struct(">8sI")  # kind of file, version
_MARK = b"\xd1REC"
_HEADER = struct.Struct(">4sIQ")  # mark, length of the body, sequence number
_CHECKSUM = struct.Struct(">I")  # of the header and the body; it follows them

SEGMENT = _SIGNATURE.pack(b"MHEDITS\n", VERSION)
CHECKPOINT = _SIGNATURE.pack(b"MHIMAGE\n", VERSION)


def encode(number: int, body: bytes) -> bytes:
    header = _HEADER.pack(_MARK, len(body), number)
    return b"".join((header, body, _CHECKSUM.pack(crc32c(body, crc32c(header)))))


class Records:
    """Iterates over a file's sound records as (number, body). `end` is where they stopped."""

    def __init__(self, path: Path, signature: bytes) -> None:
        self.end = _SIGNATURE.size
        with path.open("rb") as file:
            found = file.read(self.end)
            if found[:8] != signature[:8] or len(found) < self.end:
                raise JournalError(f"{path} is damaged at offset 0, or is another kind of file.")
            if found != signature:
                raise JournalError(
                    f"{path} has format version {_SIGNATURE.unpack(found)[1]}, and this "
                    f"release reads version {VERSION}. Upgrade minihadoop."
                )
            self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        while record := self._record_at(self.end):
            self.end += _HEADER.size + len(record[1]) + _CHECKSUM.size
            yield record

    @property
    def complete(self) -> bool:
        return self.end == len(self._data)

    @property
    def torn(self) -> bool:
        """Whether the rest is a write that a crash cut short: no sound record follows it."""
        offset = self.end
        while (offset := self._data.find(_MARK, offset + 1)) >= 0:
            if self._record_at(offset):
                return False
        return True

    def _record_at(self, offset: int) -> tuple[int, bytes] | None:
        try:
            mark, length, number = _HEADER.unpack_from(self._data, offset)
            end = offset + _HEADER.size + length
            (checksum,) = _CHECKSUM.unpack_from(self._data, end)
        except struct.error:
            return None
        if mark != _MARK or checksum != crc32c(memoryview(self._data)[offset:end]):
            return None
        return number, self._data[end - length : end]


def write_checkpoint(path: Path, pages: Sequence[bytes]) -> None:
    """Pages are numbered down to 1 and an empty record 0 ends them, so a cut file shows."""

    def parts() -> Iterator[bytes]:
        yield CHECKPOINT
        for index, page in enumerate([*pages, b""]):
            yield encode(len(pages) - index, page)

    disk.write_atomically(path, parts())


def read_checkpoint(path: Path) -> list[bytes]:
    return list(checkpoint_pages(path))


def checkpoint_pages(path: Path) -> Iterator[bytes]:
    """A page at a time. The file is opened at once, and damage is raised when it is reached."""
    records = Records(path, CHECKPOINT)

    def pages() -> Iterator[bytes]:
        expected = None
        for number, page in records:
            if expected not in (None, number):
                break
            if number == 0 and records.complete:
                return
            yield page
            expected = number - 1
        raise JournalError(f"The checkpoint {path} is damaged at offset {records.end}.")

    return pages()

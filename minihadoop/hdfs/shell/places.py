"""Paths as the shell handles them: where they are, and how the user wrote them."""

import errno
import os
import posixpath
import re
from collections.abc import Iterable

from msgspec import Struct

from minihadoop.hdfs.client import FileStatus, FileSystem, Summary
from minihadoop.hdfs.client.status import Locations
from minihadoop.hdfs.shell.local import LocalFileSystem

Store = FileSystem | LocalFileSystem
Chunks = Iterable[bytes | memoryview]

_URI = re.compile(r"(?:([A-Za-z][A-Za-z0-9+.-]*):(?=/)(//[^/]*)?)?(.*)", re.DOTALL)
_HADOOPS_WORDS = {errno.ENOTDIR: "Is not a directory", errno.ENOTEMPTY: "Directory is not empty"}


class Place(Struct, frozen=True, gc=False):
    """A path, which may not exist."""

    fs: Store
    path: str
    shown: str

    @property
    def uri(self) -> str:
        return self.fs.uri + self.path

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    def find(self, locations: Locations = False) -> "Item | None":
        try:
            return Item(
                self.fs, self.path, self.shown, self.fs.stat(self.path, locations=locations)
            )
        except (FileNotFoundError, NotADirectoryError):
            return None

    def find_or_make(self) -> "Item | None":
        """As `find`, but the user's home folder and /tmp are made on first use."""
        if item := self.find():
            return item
        if isinstance(self.fs, FileSystem) and self.path in (self.fs.home, "/tmp"):
            self.fs.mkdir(self.path, parents=True, exist_ok=True)
            return self.find()
        return None

    def child(self, name: str) -> "Place":
        return Place(self.fs, _slashed(self.path) + name, self._shown_start() + name)

    def parent(self) -> "Place":
        path = posixpath.dirname(self.path)
        return Place(self.fs, path, self.fs.uri + path)

    def require_parent(self) -> None:
        """The shell makes no folder on the way to a new file, though the file system would."""
        if not (parent := self.parent().find_or_make()):
            raise self.error(errno.ENOENT, f"No such file or directory: `{self.uri}'")
        parent.require_folder()

    def contains(self, other: "Place") -> bool:
        """Whether `other` is this path, or lies below it."""
        return self.fs is other.fs and f"{other.path}/".startswith(_slashed(self.path))

    def error(self, code: int, reason: str = "") -> OSError:
        return OSError(code, reason or os.strerror(code), self.shown)

    def _shown_start(self) -> str:
        """What stands before the name of an entry of this folder."""
        return "" if self.shown == "." else _slashed(self.shown)


class Item(Place, frozen=True):
    """A path that exists."""

    status: FileStatus

    @property
    def is_dir(self) -> bool:
        return self.status.is_dir

    def children(self, locations: Locations = False) -> list["Item"]:
        start, listing = self._shown_start(), self.fs.listdir(self.path, locations=locations)
        return [Item(self.fs, status.path, start + status.name, status) for status in listing]

    def summary(self) -> Summary:
        status = self.status
        if status.is_dir:
            return status.summary or self.fs.summary(self.path)
        return Summary(status.size, status.size * status.replication, 1, 0, None, None)

    def chunks(self, offset: int = 0, length: int | None = None) -> Chunks:
        """An item that was found with its locations is read as it was then."""
        self.require_file()
        if self.status.blocks and isinstance(self.fs, FileSystem):
            return self.fs.read_range(self.status, offset, length)
        return self.fs.read_range(self.path, offset, length)

    def read(self) -> bytes:
        return b"".join(self.chunks())

    def require_file(self) -> None:
        if self.is_dir:
            raise self.error(errno.EISDIR)

    def require_folder(self) -> None:
        if not self.is_dir:
            raise self.error(errno.ENOTDIR)


def _slashed(path: str) -> str:
    return path if path.endswith("/") else path + "/"


def split_uri(text: str) -> tuple[str, str, str]:
    """The scheme in lower case, all that stands before the path, and the path."""
    match = _URI.fullmatch(text)
    assert match
    return (match[1] or "").lower(), text[: match.start(3)], match[3]


def describe(error: Exception) -> str:
    """An error in the words of Hadoop's shell."""
    if not isinstance(error, OSError) or not error.errno:
        return str(error)
    reason = str(error.strerror)
    if reason == os.strerror(error.errno):
        reason = _HADOOPS_WORDS.get(error.errno, reason)
    if reason.startswith("Permission denied: ") or error.errno == errno.EDQUOT:
        return reason  # which names the path
    return f"`{error.filename}': {reason}" if error.filename else reason

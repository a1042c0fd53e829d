"""The objects of the namespace. There may be millions of files, so each field counts."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct

PAGE_SIZE = 1000

# Keeping a large folder's names in order through so many changes costs as much as sorting them.
_UPKEEP = 2000


class Access(Struct, frozen=True, array_like=True, gc=False):
    owner: str
    group: str
    mode: int


@lru_cache(maxsize=4096)
def shared(value: Access | int) -> Any:
    """The one object that all files with this access, or this block size, point to."""
    return value


class Block(Struct, eq=False, gc=False):
    id: int
    stamp: int
    size: int
    replication: int
    # The nodes that hold a good replica, one bit each. Learnt from them, never stored.
    holders: int = 0


class Usage(NamedTuple):
    files: int = 0
    folders: int = 0
    size: int = 0
    space: int = 0  # size times replication


class File(Struct, eq=False, gc=False):
    id: int
    access: Access
    mtime_ms: int
    atime_ms: int
    replication: int
    block_size: int
    blocks: tuple[Block, ...]

    @property
    def size(self) -> int:
        """Every block but the last is full."""
        return (len(self.blocks) - 1) * self.block_size + self.blocks[-1].size if self.blocks else 0

    @property
    def usage(self) -> Usage:
        size = self.size
        return Usage(1, 0, size, size * self.replication)


class Folder:
    """Keeps the totals of all beneath it, so that `du` and quotas never walk the tree."""

    __slots__ = (
        *("id", "access", "mtime_ms", "atime_ms", "name", "parent", "children"),
        *("files", "folders", "size", "space", "name_quota", "space_quota", "_sorted", "_upkeep"),
    )  # fmt: skip

    def __init__(self, inode_id: int, access: Access, mtime_ms: int) -> None:
        self.id, self.access, self.mtime_ms, self.atime_ms = inode_id, access, mtime_ms, 0
        self.name = ""
        self.parent: Folder | None = None
        self.children: dict[str, Inode] = {}
        self._sorted: list[str] | None = None  # kept once a large folder has been listed
        self._upkeep = 0  # the changes for which it is still kept
        self.files, self.folders, self.size, self.space = 0, 1, 0, 0
        self.name_quota: int | None = None
        self.space_quota: int | None = None

    @property
    def usage(self) -> Usage:
        return Usage(self.files, self.folders, self.size, self.space)

    @property
    def path(self) -> str:
        return "/".join(folder.name for folder in reversed(list(self.lineage()))) or "/"

    def lineage(self) -> Iterator["Folder"]:
        """This folder, then its ancestors."""
        folder: Folder | None = self
        while folder:
            yield folder
            folder = folder.parent

    def tree(self) -> Iterator["Folder"]:
        """This folder and all beneath it, each before its children."""
        pending = [self]
        while pending:
            yield (folder := pending.pop())
            if folder.folders > 1:
                pending += [each for each in folder.children.values() if isinstance(each, Folder)]

    def link(self, name: str, inode: "Inode") -> None:
        self.children[name] = inode
        if self._sorted and (names := self._names_to_update()):
            insort(names, name)
        if isinstance(inode, Folder):
            inode.parent, inode.name = self, name
        self.charge(*inode.usage)

    def unlink(self, name: str) -> "Inode":
        inode = self.children.pop(name)
        if self._sorted and (names := self._names_to_update()):
            del names[bisect_left(names, name)]
        if isinstance(inode, Folder):
            inode.parent = None
        files, folders, size, space = inode.usage
        self.charge(-files, -folders, -size, -space)
        return inode

    def charge(self, files: int, folders: int, size: int, space: int) -> None:
        for folder in self.lineage():
            folder.files += files
            folder.folders += folders
            folder.size += size
            folder.space += space

    def page(self, start_after: str, prefix: str = "") -> tuple[list[str], int]:
        """In order, the next names that begin with `prefix`, and how many such follow them."""
        names = self._sorted or sorted(self.children)
        if len(names) > PAGE_SIZE:
            self._sorted, self._upkeep = names, _UPKEEP
        start = max(bisect_right(names, start_after), bisect_left(names, prefix))
        end = bisect_right(names, prefix, start, key=lambda name: name[: len(prefix)])
        return names[start : min(start + PAGE_SIZE, end)], max(end - start - PAGE_SIZE, 0)

    def _names_to_update(self) -> list[str] | None:
        self._upkeep -= 1
        if self._upkeep < 0:
            self._sorted = None
        return self._sorted


Inode: TypeAlias = File | Folder


class OpenFile(Struct, eq=False):
    """A file under a lease. Edits name it by id, since it may be renamed meanwhile."""

    file: File
    parent: Folder
    name: str
    # Empty once the NameNode has taken the lease, to close the file.
    holder: str
    # For an atomic write: the name that it takes on completion, and whether it may replace a file.
    final_name: str = ""
    overwrite: bool = False

"""The objects of the namespace. There may be millions of files, so each field counts."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from msgspec import Struct

PAGE_SIZE = 1000


class Access(Struct, frozen=True, array_like=True, gc=False):
    owner: str
    group: str
    mode: int


@lru_cache(maxsize=4096)
def shared(access: Access) -> Access:
    """The one object that all files with this owner, group and mode point to."""
    return access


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
        *("id", "access", "mtime_ms", "atime_ms", "name", "parent", "children", "_sorted"),
        *("files", "folders", "size", "space", "name_quota", "space_quota"),
    )  # fmt: skip

    def __init__(self, inode_id: int, access: Access, mtime_ms: int) -> None:
        self.id, self.access, self.mtime_ms, self.atime_ms = inode_id, access, mtime_ms, 0
        self.name = ""
        self.parent: Folder | None = None
        self.children: dict[str, Inode] = {}
        self._sorted: list[str] | None = None  # kept once a large folder has been listed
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
        if self._sorted is not None:
            insort(self._sorted, name)
        if isinstance(inode, Folder):
            inode.parent, inode.name = self, name
        self.charge(*inode.usage)

    def unlink(self, name: str) -> "Inode":
        inode = self.children.pop(name)
        if self._sorted is not None:
            del self._sorted[bisect_left(self._sorted, name)]
        if isinstance(inode, Folder):
            inode.parent = None
        self.charge(*(-amount for amount in inode.usage))
        return inode

    def charge(self, files: int, folders: int, size: int, space: int) -> None:
        for folder in self.lineage():
            folder.files += files
            folder.folders += folders
            folder.size += size
            folder.space += space

    def page(self, start_after: str) -> tuple[list[str], int]:
        """The next names in order, and how many follow them."""
        names = self._sorted or sorted(self.children)
        if len(names) > PAGE_SIZE:
            self._sorted = names
        start = bisect_right(names, start_after)
        return names[start : start + PAGE_SIZE], max(len(names) - start - PAGE_SIZE, 0)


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

"""Bringing containers' files from HDFS: each once per node, into a cache of bounded size."""

import asyncio
import errno
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from minihadoop.common.errors import MiniHadoopError
from minihadoop.yarn.errors import LaunchFailed
from minihadoop.yarn.model import LocalFile
from minihadoop.yarn.nodemanager import archives
from minihadoop.yarn.nodemanager.folders import remove_tree
from minihadoop.yarn.storage import Storage

if TYPE_CHECKING:
    from minihadoop.hdfs.client import FileSystem


class _Version(NamedTuple):
    """What a cached copy is a copy of. Any change on HDFS makes another."""

    path: str
    archive: bool
    size: int
    fingerprint: tuple[tuple[str, int, float, int], ...]


@dataclass
class _Entry:
    folder: Path
    fetching: "asyncio.Task[int]"  # gives its size on disk
    holders: set[str] = field(default_factory=set)

    @property
    def size(self) -> int:
        done = self.fetching.done() and not self.fetching.cancelled()
        return self.fetching.result() if done and not self.fetching.exception() else 0


class Localizer:
    def __init__(self, folder: Path, max_size: int, storage: Storage) -> None:
        remove_tree(folder)  # nothing records what an earlier run's copies were of
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._max_size = max_size
        self._storage = storage
        self._entries: dict[_Version, _Entry] = {}  # least recently used first
        self._numbers = count()
        self.fetches = 0

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self._entries.values())

    async def provide(
        self, holder: str, user: str, files: Mapping[str, LocalFile], work_folder: Path
    ) -> None:
        """Put `files` in `work_folder`. They stay in the cache until `holder` is released."""

        async def provide_one(name: str, file: LocalFile) -> None:
            try:
                _link(await self._cached(holder, user, file), work_folder / name)
            except LaunchFailed:
                raise
            except (OSError, MiniHadoopError) as error:
                why = getattr(error, "strerror", None) or error
                raise LaunchFailed(f"Cannot fetch {file.path}: {why}") from None

        try:
            async with asyncio.TaskGroup() as group:
                for name, file in files.items():
                    group.create_task(provide_one(name, file))
        except* LaunchFailed as failures:
            raise failures.exceptions[0] from None
        await self._evict()

    async def release(self, holder: str) -> None:
        for entry in self._entries.values():
            entry.holders.discard(holder)
        await self._evict()

    async def forget(self, paths: Sequence[str]) -> None:
        """Drop the copies of whatever lay under `paths`, which have been deleted from HDFS."""
        folders = tuple(f"{path.rstrip('/')}/" for path in paths)
        await self._drop([key for key in self._idle() if f"{key.path}/".startswith(folders)])

    async def _cached(self, holder: str, user: str, file: LocalFile) -> Path:
        version = await self._storage.call(user, partial(_version_of, file))
        if version.size > self._max_size:
            raise LaunchFailed(f"{file.path} is larger than a node's cache, yarn.cache_size.")
        if not (entry := self._entries.pop(version, None)):
            folder = self._folder / str(next(self._numbers))
            entry = _Entry(folder, asyncio.create_task(self._fetch(version, user, folder)))
        self._entries[version] = entry
        entry.holders.add(holder)
        await asyncio.shield(entry.fetching)  # others may want it, even if this container goes
        return entry.folder / "content"

    async def _fetch(self, version: _Version, user: str, folder: Path) -> int:
        def fetch(fs: "FileSystem") -> int:
            folder.mkdir()
            fs.get(version.path, folder / ("archive" if version.archive else "content"))
            if version.archive:
                archives.unpack(
                    folder / "archive", version.path, folder / "content", self._max_size
                )
                (folder / "archive").unlink()
            return _seal(folder)

        self.fetches += 1
        try:
            return await self._storage.call(user, fetch)
        except Exception:
            await self._drop([version])
            raise

    def _idle(self) -> list[_Version]:
        return [key for key, e in self._entries.items() if not e.holders and e.fetching.done()]

    async def _evict(self) -> None:
        excess, evicted = self.size - self._max_size, []
        for version in self._idle() if excess > 0 else ():
            if excess > 0:
                excess -= self._entries[version].size
                evicted.append(version)
        await self._drop(evicted)

    async def _drop(self, versions: Sequence[_Version]) -> None:
        for entry in [self._entries.pop(version) for version in versions]:
            await asyncio.to_thread(remove_tree, entry.folder)


def _version_of(file: LocalFile, fs: "FileSystem") -> _Version:
    """Also checks that this user may read it, since the copy may have been fetched by another."""
    top = fs.stat(file.path)
    if top.is_dir and file.archive:
        raise LaunchFailed(f"{file.path} is a folder, not an archive. Ship it as a file.")
    statuses = [top, *fs.walk(top.path)] if top.is_dir else [top]
    for status in statuses:
        if status.mode & 0o444 != 0o444 and not fs.access(status.path, "r"):
            raise PermissionError(errno.EACCES, f"{fs.user} may not read {status.path}")
    fingerprint = tuple((s.path, s.file_id, s.mtime, s.size) for s in statuses)
    return _Version(top.path, file.archive, sum(s.size for s in statuses), fingerprint)


def _seal(folder: Path) -> int:
    """Make the files executable, and read-only since containers share them. Returns their size."""
    size = 0
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if not path.is_symlink():
                path.chmod(0o555)
                size += path.stat().st_size
    return size


def _link(cached: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if cached.is_dir():
        target.symlink_to(cached)
        return
    # Python follows a symbolic link to a script, and then cannot import the files beside it.
    try:
        target.hardlink_to(cached)
    except OSError:
        shutil.copy(cached, target)

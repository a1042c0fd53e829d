"""The half of the client that deals in names and attributes, and so only with the NameNode."""

import copy
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Self, TypeAlias

from minihadoop.common.config import Config, Node, load_config
from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs import paths
from minihadoop.hdfs.client import uris
from minihadoop.hdfs.client.batches import BATCH_FILES
from minihadoop.hdfs.client.connection import Connection, caller
from minihadoop.hdfs.client.status import (
    BlockLocation,
    FileStatus,
    Locations,
    Summary,
    Usage,
    statuses,
    summary_of,
)
from minihadoop.hdfs.identity import client_user
from minihadoop.proto import namenode_pb2 as pb
from minihadoop.proto.common_pb2 import Empty

AnyPath: TypeAlias = str | os.PathLike[str]

_ACCESS_BITS = {"r": 4, "w": 2, "x": 1, "-": 0}
_STATS_PER_CALL = 200


class Browser:
    def __init__(
        self,
        config: Config | None = None,
        *,
        user: str | None = None,
        node: str | Node | None = None,
    ) -> None:
        """With `node`, writes start on that node, and reads prefer it."""
        self.config = config or load_config()
        self.user = user or client_user()
        self._connection = Connection(self.config, node.name if isinstance(node, Node) else node)
        self._owns_connection = True

    def as_user(self, user: str) -> Self:
        """A view for another user, on the same channels. Closing it closes nothing."""
        view = copy.copy(self)
        view.user, view._owns_connection = user, False
        return view

    def close(self) -> None:
        if self._owns_connection:
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.uri} as {self.user}>"

    @property
    def uri(self) -> str:
        return self.config.hdfs_uri

    @property
    def home(self) -> str:
        return paths.home_of(self.user)

    def resolve(self, path: AnyPath) -> str:
        """The absolute path for a relative one, or for an hdfs:// or minihadoop:// URI."""
        return uris.resolve(self.config, self.home, path)

    def make_home(self) -> None:
        """Listing the home folder or creating anything in it does this too."""
        if not self.exists(self.home):
            self.mkdir(self.home, exist_ok=True)

    def stat(self, path: AnyPath, *, locations: Locations = False) -> FileStatus:
        request = self._about(path, locations)
        return next(statuses(request, self._connection.namenode.Stat(request)))

    def stat_many(
        self, paths: Iterable[AnyPath], *, locations: bool = False
    ) -> Iterator[FileStatus]:
        """`stat` of each path, in few calls."""
        requests = (self._about(path, locations) for path in paths)
        while page := list(islice(requests, _STATS_PER_CALL)):
            asked = pb.PathRequests(caller=page[0].caller, each=page)
            for request, listing in zip(
                page, self._connection.namenode.StatMany(asked).each, strict=True
            ):
                yield from statuses(request, listing)

    def exists(self, path: AnyPath) -> bool:
        try:
            self.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def scandir(
        self,
        path: AnyPath = ".",
        *,
        locations: Locations = False,
        start_after: str = "",
        prefix: str = "",
    ) -> Iterator[FileStatus]:
        """A folder's entries in the order of their names, a page at a time. A file gives itself."""
        request = self._about(path, locations)
        request.start_after, request.prefix = start_after, prefix
        if request.path == self.home:
            self.make_home()
        while True:
            page = self._connection.namenode.List(request)
            yield from statuses(request, page)
            if not page.remaining:
                return
            request.start_after = page.entries[-1].name

    def listdir(
        self, path: AnyPath = ".", *, locations: Locations = False, prefix: str = ""
    ) -> list[FileStatus]:
        """With `prefix`, only the entries whose names begin so."""
        return list(self.scandir(path, locations=locations, prefix=prefix))

    def walk(self, path: AnyPath, *, locations: Locations = False) -> Iterator[FileStatus]:
        """Everything beneath a folder, each folder before its entries. A file gives itself."""
        levels = [self.scandir(path, locations=locations)]
        while levels:
            try:
                status = next(levels[-1], None)
            except FileNotFoundError:
                if len(levels) == 1:
                    raise
                status = None  # deleted since its parent was listed
            if status is None:
                levels.pop()
                continue
            yield status
            if status.children:
                levels.append(self.scandir(status.path, locations=locations))

    def block_locations(self, path: AnyPath) -> list[BlockLocation]:
        return list(self.stat(path, locations=True).blocks)

    def summary(self, path: AnyPath) -> Summary:
        return summary_of(self._connection.namenode.Summarize(self._about(path)))

    def usage(self) -> Usage:
        """The disks of the live DataNodes, together."""
        report = self._connection.admin.Report(Empty())
        return Usage(report.capacity_bytes, report.used_bytes, report.remaining_bytes)

    def access(self, path: AnyPath, mode: str) -> bool:
        """Whether this user may do all of `mode`, such as "r" or "rw-", to an existing path."""
        if not set(mode) <= _ACCESS_BITS.keys():
            raise InvalidRequest(f"An access mode is made of r, w and x, unlike {mode!r}.")
        bits = sum(_ACCESS_BITS[letter] for letter in set(mode))
        request = pb.AccessRequest(caller=caller(self.user), path=self.resolve(path), mode=bits)
        try:
            self._connection.namenode.CheckAccess(request)
        except PermissionError:
            return False
        return True

    def mkdir(
        self,
        path: AnyPath,
        *,
        parents: bool = False,
        exist_ok: bool = False,
        permission: int | None = None,
    ) -> None:
        request = pb.MakeDirectoriesRequest(
            caller=caller(self.user),
            paths=[self.resolve(path)],
            mode=0o755 if permission is None else natural("A mode", permission),
            parents=parents,
            exist_ok=exist_ok,
        )
        self._connection.namenode.MakeDirectories(request)

    def rename(self, source: AnyPath, target: AnyPath, *, overwrite: bool = False) -> None:
        """Atomic. `target` is the new path itself; `overwrite` replaces a file or empty folder."""
        self.rename_many([(source, target)], overwrite=overwrite)

    def rename_many(
        self, pairs: Iterable[tuple[AnyPath, AnyPath]], *, overwrite: bool = False
    ) -> None:
        """In order, until one fails. A thousand take one call."""
        move = pb.RenameRequest.Move
        moves = [move(source=self.resolve(old), target=self.resolve(new)) for old, new in pairs]
        for start in range(0, len(moves), BATCH_FILES):
            batch = moves[start : start + BATCH_FILES]
            request = pb.RenameRequest(caller=caller(self.user), moves=batch, overwrite=overwrite)
            self._connection.namenode.Rename(request)

    def delete(self, path: AnyPath, *, recursive: bool = False, missing_ok: bool = False) -> bool:
        """Delete for good, without the trash. Returns whether there was anything to delete."""
        request = pb.DeleteRequest(
            caller=caller(self.user),
            path=self.resolve(path),
            recursive=recursive,
            missing_ok=missing_ok,
        )
        return self._connection.namenode.Delete(request).existed

    def try_each(self, changes: Sequence[pb.Change]) -> list[bool]:
        """Make those of `changes` that can be made, in order, and tell which. A thousand take one
        call. To learn why one was refused, call the method that makes it alone."""
        made: list[bool] = []
        for start in range(0, len(changes), BATCH_FILES):
            batch = changes[start : start + BATCH_FILES]
            request = pb.Changes(caller=caller(self.user), changes=batch)
            made += self._connection.namenode.TryEach(request).made
        return made

    def truncate(self, path: AnyPath, size: int) -> None:
        """Atomic, and complete when it returns."""
        request = pb.TruncateRequest(
            caller=caller(self.user), path=self.resolve(path), size=natural("A size", size, 63)
        )
        self._connection.namenode.Truncate(request)

    def recover_lease(self, path: AnyPath) -> None:
        """Turn a file's writer out now, and close the file with all that it flushed."""
        request = pb.PathRequest(caller=caller(self.user), path=self.resolve(path))
        self._connection.namenode.RecoverLease(request)

    def chmod(self, path: AnyPath, mode: int) -> None:
        self._set(path, mode=natural("A mode", mode))

    def chown(self, path: AnyPath, owner: str | None = None, group: str | None = None) -> None:
        self._set(path, owner=owner, group=group)

    def set_times(
        self, path: AnyPath, mtime: float | None = None, atime: float | None = None
    ) -> None:
        """Seconds since the epoch. None leaves a time as it is."""
        times = {"mtime_ms": mtime, "atime_ms": atime}
        given = {name: time for name, time in times.items() if time is not None}
        if not all(-62_000_000_000 < time < 253_000_000_000 for time in given.values()):
            raise InvalidRequest("A time is in seconds since 1970, and within the years 1 to 9999.")
        self._set(path, **{name: round(time * 1000) for name, time in given.items()})

    def set_replication(self, path: AnyPath, replication: int) -> None:
        """Replicas are added or trimmed in the background."""
        self._set(path, replication=natural("Replication", replication))

    def _set(self, path: AnyPath, **attributes: Any) -> None:
        request = pb.AttributesRequest(
            caller=caller(self.user), path=self.resolve(path), **attributes
        )
        self._connection.namenode.SetAttributes(request)

    def _about(self, path: AnyPath, locations: Locations = False) -> pb.PathRequest:
        return pb.PathRequest(
            caller=pb.Caller(user=self.user),
            path=self.resolve(path),
            locations=bool(locations),
            pass_unreadable=locations == "readable",
        )


def natural(what: str, number: int, bits: int = 31) -> int:
    """Refuse in words what a message could not carry. The NameNode checks the finer limits."""
    if not 0 <= number < 1 << bits:
        raise InvalidRequest(f"{what} cannot be {number}.")
    return number

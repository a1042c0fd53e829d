"""The local disk, with as much of FileSystem's interface as the shell uses."""

import grp
import os
import pwd
import shutil
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache
from typing import IO, Any

from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs.client import FileStatus, Summary, Usage
from minihadoop.hdfs.client.drafts import drafted
from minihadoop.hdfs.client.status import Locations

_CHUNK = 1 << 20


class LocalFileSystem:
    uri = "file://"

    def resolve(self, path: str) -> str:
        # After a link, `..` leads where the operating system says, not where the text suggests.
        return os.path.realpath(path) if ".." in path.split("/") else os.path.abspath(path)

    def stat(self, path: str, *, locations: Locations = False) -> FileStatus:
        try:
            found = os.stat(path)
        except OSError:
            found = os.lstat(path)  # a link may lead nowhere
        is_dir = stat.S_ISDIR(found.st_mode)
        return FileStatus(
            path,
            is_dir,
            size=0 if is_dir else found.st_size,
            replication=1,
            block_size=found.st_blksize,
            owner=_user_name(found.st_uid),
            group=_group_name(found.st_gid),
            mode=found.st_mode & 0o1777,
            mtime=found.st_mtime,
            atime=found.st_atime,
            file_id=found.st_ino,
            children=0,
        )

    def listdir(
        self, path: str, *, locations: Locations = False, prefix: str = ""
    ) -> list[FileStatus]:
        folder = os.path.join(path, "")
        return [self.stat(folder + n) for n in sorted(os.listdir(path)) if n.startswith(prefix)]

    def summary(self, path: str) -> Summary:
        size = files = folders = 0
        for folder, _, names in os.walk(path):
            size += sum(os.lstat(os.path.join(folder, name)).st_size for name in names)
            files, folders = files + len(names), folders + 1
        return Summary(size, size, files, folders, None, None)

    def usage(self) -> Usage:
        return Usage(*shutil.disk_usage("/"))

    def access(self, path: str, mode: str) -> bool:
        return os.access(path, {"r": os.R_OK, "w": os.W_OK}[mode])

    def read_range(self, path: str, offset: int = 0, length: int | None = None) -> Iterator[bytes]:
        with open(path, "rb", buffering=0) as file:
            if offset:
                file.seek(offset)
            if length is not None:
                yield file.read(length)
                return
            while chunk := file.read(_CHUNK):
                yield chunk

    def open(
        self, path: str, mode: str, *, atomic: bool = False
    ) -> AbstractContextManager[IO[Any]]:
        return drafted(path) if atomic else open(path, mode)

    def mkdir(self, path: str, *, parents: bool = False, exist_ok: bool = False) -> None:
        if parents:
            os.makedirs(path, exist_ok=exist_ok)
        else:
            os.mkdir(path)

    def rename(self, source: str, target: str) -> None:
        shutil.move(source, target)

    def delete(self, path: str, *, recursive: bool = False) -> None:
        if os.path.islink(path) or not os.path.isdir(path):
            os.unlink(path)
        elif recursive:
            shutil.rmtree(path)
        else:
            os.rmdir(path)

    def truncate(self, path: str, size: int) -> None:
        os.truncate(path, size)

    def chmod(self, path: str, mode: int) -> None:
        os.chmod(path, mode)

    def chown(self, path: str, owner: str | None = None, group: str | None = None) -> None:
        try:
            uid = pwd.getpwnam(owner).pw_uid if owner else -1
            os.chown(path, uid, grp.getgrnam(group).gr_gid if group else -1)
        except KeyError:
            names = ":".join(filter(None, (owner, group)))
            raise InvalidRequest(f"This machine has no such user or group: {names}") from None

    def set_times(self, path: str, mtime: float | None = None, atime: float | None = None) -> None:
        old = os.stat(path)
        times = old.st_atime if atime is None else atime, old.st_mtime if mtime is None else mtime
        os.utime(path, times)


@cache
def _user_name(uid: int) -> str:
    with suppress(KeyError):
        return pwd.getpwuid(uid).pw_name
    return str(uid)


@cache
def _group_name(gid: int) -> str:
    with suppress(KeyError):
        return grp.getgrgid(gid).gr_name
    return str(gid)

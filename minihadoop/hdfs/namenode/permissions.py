"""Who may do what. These checks guard against mistakes: callers state their own names."""

import errno
import re
import stat
from dataclasses import dataclass
from functools import lru_cache

from minihadoop.common.config.hdfs import HdfsConfig
from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs.errors import os_error
from minihadoop.hdfs.namenode.inodes import Folder, Inode
from minihadoop.hdfs.namenode.namespace import SUPERGROUP

READ, WRITE, EXECUTE = 4, 2, 1

_NAME = re.compile(r"(?!\.\.?\Z)[^/:\x00-\x1f]{1,63}")
_ACTIONS = (
    "NONE",
    "EXECUTE",
    "WRITE",
    "WRITE_EXECUTE",
    "READ",
    "READ_EXECUTE",
    "READ_WRITE",
    "ALL",
)


@dataclass(frozen=True, slots=True)
class User:
    name: str
    groups: frozenset[str] = frozenset()
    is_super: bool = False

    def may(self, wanted: int, inode: Inode) -> bool:
        access = inode.access
        shift = 6 if access.owner == self.name else 3 if access.group in self.groups else 0
        return self.is_super or access.mode >> shift & wanted == wanted

    def require(self, wanted: int, inode: Inode, path: str) -> None:
        if not (self.is_super or self.may(wanted, inode)):
            access = inode.access
            is_folder = isinstance(inode, Folder)
            mode = stat.filemode(access.mode | (stat.S_IFDIR if is_folder else stat.S_IFREG))
            where = inode.path if isinstance(inode, Folder) else path
            detail = f'inode="{where}":{access.owner}:{access.group}:{mode}'
            raise denied(path, f"user={self.name}, access={_ACTIONS[wanted]}, {detail}")

    def require_owner(self, inode: Inode, path: str) -> None:
        if not self.is_super and inode.access.owner != self.name:
            raise denied(path, f"user={self.name} is not the owner of inode={path}")

    def require_super(self, action: str, path: str = "/") -> None:
        if not self.is_super:
            raise denied(path, f"user={self.name} is not a superuser, and only they may {action}")

    def require_removal(self, parent: Folder, inode: Inode, path: str) -> None:
        self.require(WRITE, parent, path)
        if parent.access.mode & stat.S_ISVTX and parent.access.owner != self.name:
            self.require_owner(inode, path)


class Users:
    def __init__(self, config: HdfsConfig, superuser: str) -> None:
        self._config = config
        self.superuser = User(superuser, is_super=True)
        self.named = lru_cache(maxsize=1024)(self._look_up)

    def _look_up(self, name: str) -> User:
        check_name(name)
        groups = {name, *(group for group, names in self._config.groups.items() if name in names)}
        is_super = name == self.superuser.name or SUPERGROUP in groups
        return User(name, frozenset(groups), is_super or not self._config.permissions)


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InvalidRequest(
            f"{name[:80]!r} cannot name a user or group: use 1 to 63 characters, without "
            "'/', ':' or control characters."
        )


def denied(path: str, reason: str) -> OSError:
    return os_error(errno.EACCES, path, f"Permission denied: {reason}")

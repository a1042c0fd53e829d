"""Operations on paths: each checks everything first, and then records its edits."""

import errno
from typing import NamedTuple

from minihadoop.common.config.hdfs import MAX_REPLICATION, HdfsConfig
from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs import paths
from minihadoop.hdfs.errors import os_error
from minihadoop.hdfs.namenode import edits, quotas
from minihadoop.hdfs.namenode.inodes import Access, File, Folder, Inode
from minihadoop.hdfs.namenode.namespace import Namespace
from minihadoop.hdfs.namenode.permissions import EXECUTE, READ, WRITE, User, check_name, denied

_MODE_BITS = 0o1777


class Lookup(NamedTuple):
    """How far a path leads: to `inode`, or else to `parent`, which lacks the names in `rest`."""

    parent: Folder
    inode: Inode | None
    rest: list[str]


class Tree:
    def __init__(self, namespace: Namespace, config: HdfsConfig) -> None:
        self._namespace = namespace
        self._max_entries = config.max_folder_entries

    def look_up(self, user: User, path: str) -> Lookup:
        names = paths.split(path)
        parent = self._namespace.root
        inode: Inode | None = parent
        for depth, name in enumerate(names):
            if not isinstance(inode, Folder):
                raise os_error(errno.ENOTDIR, path)
            user.require(EXECUTE, inode, path)
            parent, inode = inode, inode.children.get(name)
            if inode is None:
                return Lookup(parent, None, names[depth:])
        return Lookup(parent, inode, [])

    def find(self, user: User, path: str) -> tuple[Folder, Inode]:
        parent, inode, _ = self.look_up(user, path)
        if inode is None:
            raise os_error(errno.ENOENT, path)
        return parent, inode

    def find_file(self, user: User, path: str, wanted: int) -> tuple[Folder, File]:
        parent, inode = self.find(user, path)
        if isinstance(inode, Folder):
            raise os_error(errno.EISDIR, path)
        user.require(wanted, inode, path)
        return parent, inode

    def check_access(self, user: User, path: str, wanted: int) -> None:
        user.require(wanted & 0o7, self.find(user, path)[1], path)

    def make_folder(self, user: User, path: str, mode: int, parents: bool, exist_ok: bool) -> None:
        check_mode(mode)
        lookup = self.look_up(user, path)
        if lookup.inode is None:
            parent = self.make_way(user, path, lookup, parents, is_folder=True)
            access = _standard_access(user, path, self._namespace.root) or Access(
                user.name, parent.access.group, mode
            )
            self._namespace.record(edits.MakeFolder(path, self._namespace.next_inode_id, access))
        elif not (exist_ok and isinstance(lookup.inode, Folder)):
            raise os_error(errno.EEXIST, path)

    def make_way(
        self,
        user: User,
        path: str,
        lookup: Lookup,
        parents: bool,
        *,
        space: int = 0,
        is_folder: bool = False,
    ) -> Folder:
        """Check that `path` may be created, make its missing ancestors, and return its parent."""
        parent, _, rest = lookup
        if len(rest) == 1 and parent.parent and parent.parent.parent:  # too deep to be standard
            user.require(WRITE, parent, path)
            self._check_room(parent, path, 1, space)
            return parent

        missing = [path.rsplit("/", cut)[0] for cut in reversed(range(len(rest)))]
        standard = [_standard_access(user, each, self._namespace.root) for each in missing]
        if not is_folder:
            standard[-1] = None
        if not parents and not all(standard[:-1]):
            raise os_error(errno.ENOENT, path)
        in_own_home = missing[0] != paths.HOMES or (len(missing) > 1 and standard[1])
        if not (standard[0] and in_own_home):
            user.require(WRITE, parent, path)
        self._check_room(parent, path, len(missing), space)
        for ancestor, name, access in zip(missing[:-1], rest, standard, strict=False):
            access = access or Access(user.name, parent.access.group, 0o755)
            self._namespace.record(
                edits.MakeFolder(ancestor, self._namespace.next_inode_id, access)
            )
            made = parent.children[name]
            assert isinstance(made, Folder)
            parent = made
        return parent

    def rename(self, user: User, path: str, target: str, overwrite: bool) -> None:
        source_parent, inode = self.find(user, path)
        parent, replaced, rest = self.look_up(user, target)
        if "/" in (path, target):
            raise os_error(errno.EINVAL, path, "Cannot rename to or from the root")
        if len(rest) > 1:
            raise os_error(errno.ENOENT, target)
        user.require_removal(source_parent, inode, path)
        if replaced is inode:
            return
        if isinstance(inode, Folder) and inode in parent.lineage():
            raise os_error(errno.EINVAL, path, "Cannot move a directory into itself")
        user.require(WRITE, parent, target)
        files, folders, _, space = inode.usage
        if replaced:
            _check_replaceable(replaced, inode, target, overwrite)
            user.require_removal(parent, replaced, target)
            files, space = files - 1, space - replaced.usage.space
        elif parent is not source_parent:
            self._check_room(parent, target, 0, 0)
        quotas.check(parent, target, files + folders, space, set(source_parent.lineage()))
        self._namespace.record(edits.Rename(path, target))

    def delete(self, user: User, path: str, recursive: bool, missing_ok: bool) -> bool:
        try:
            parent, inode = self.find(user, path)
        except (FileNotFoundError, NotADirectoryError):
            if missing_ok:
                return False
            raise
        if path == "/":
            raise os_error(errno.EINVAL, path, "Cannot delete the root")
        user.require_removal(parent, inode, path)
        if isinstance(inode, Folder) and inode.children:
            if not recursive:
                raise os_error(errno.ENOTEMPTY, path)
            for folder in () if user.is_super else inode.tree():
                if folder.children:
                    user.require(READ | WRITE | EXECUTE, folder, path)
        self._namespace.record(edits.Delete(path))
        return True

    def set_access(
        self, user: User, path: str, owner: str | None, group: str | None, mode: int | None
    ) -> None:
        inode = self.find(user, path)[1]
        old = inode.access
        new = Access(owner or old.owner, group or old.group, old.mode if mode is None else mode)
        check_name(new.owner)
        check_name(new.group)
        check_mode(new.mode)
        user.require_owner(inode, path)
        if new.owner != old.owner:
            user.require_super("change an owner", path)
        if new.group != old.group and new.group not in user.groups and not user.is_super:
            raise denied(path, f"user={user.name} does not belong to {new.group}")
        self._namespace.record(edits.SetAccess(path, new))

    def set_times(self, user: User, path: str, mtime_ms: int | None, atime_ms: int | None) -> None:
        inode = self.find(user, path)[1]
        user.require(WRITE, inode, path)
        mtime_ms = inode.mtime_ms if mtime_ms is None else mtime_ms
        atime_ms = inode.atime_ms if atime_ms is None else atime_ms
        self._namespace.record(edits.SetTimes(path, mtime_ms, atime_ms))

    def set_replication(self, user: User, path: str, replication: int) -> None:
        check_replication(replication)
        parent, file = self.find_file(user, path, WRITE)
        quotas.check(parent, path, 0, file.size * (replication - file.replication))
        self._namespace.record(edits.SetReplication(path, replication))

    def set_quota(self, user: User, path: str, names: int | None, space: int | None) -> None:
        """None leaves a quota as it is, and a negative number removes it."""
        user.require_super("set quotas", path)
        folder = self.find(user, path)[1]
        if not isinstance(folder, Folder):
            raise os_error(errno.ENOTDIR, path)
        if names == 0:
            raise InvalidRequest("A name quota counts the folder itself, so it is at least 1.")
        names = folder.name_quota if names is None else names if names > 0 else None
        space = folder.space_quota if space is None else space if space >= 0 else None
        self._namespace.record(edits.SetQuota(path, names, space))

    def _check_room(self, parent: Folder, path: str, names: int, space: int) -> None:
        if len(parent.children) >= self._max_entries:
            raise os_error(
                errno.EDQUOT,
                path,
                f"{parent.path} has {self._max_entries} entries, the most that "
                "hdfs.max_folder_entries allows; use subfolders",
            )
        quotas.check(parent, path, names, space)


def check_mode(mode: int) -> None:
    if mode & ~_MODE_BITS:
        raise InvalidRequest(f"Mode {mode:o} has bits beyond {_MODE_BITS:o}; write it in octal.")


def check_replication(replication: int) -> None:
    if not 1 <= replication <= MAX_REPLICATION:
        raise InvalidRequest(f"Replication must be from 1 to {MAX_REPLICATION}, not {replication}.")


def _check_replaceable(replaced: Inode, inode: Inode, target: str, overwrite: bool) -> None:
    if not overwrite:
        raise os_error(errno.EEXIST, target)
    if type(replaced) is not type(inode):
        raise os_error(errno.EISDIR if isinstance(replaced, Folder) else errno.ENOTDIR, target)
    if isinstance(replaced, Folder) and replaced.children:
        raise os_error(errno.ENOTEMPTY, target)


def _standard_access(user: User, path: str, root: Folder) -> Access | None:
    """For the folders that are made on first use, whoever that user is."""
    if path == paths.home_of(user.name):
        return Access(user.name, root.access.group, 0o755)
    mode = {paths.HOMES: 0o755, "/tmp": 0o1777}.get(path)
    return Access(root.access.owner, root.access.group, mode) if mode else None

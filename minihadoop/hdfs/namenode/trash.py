"""Emptying the trash: making checkpoints in every user's, and deleting the old ones."""

from minihadoop.hdfs import paths, trash_layout
from minihadoop.hdfs.namenode import edits
from minihadoop.hdfs.namenode.inodes import Folder, Inode
from minihadoop.hdfs.namenode.namespace import Namespace

ROLLS_PER_INTERVAL = 24


def empty(namespace: Namespace, interval_s: float) -> None:
    now_s = namespace.time_ms / 1000
    for home in _children(namespace.root.children.get(paths.HOMES[1:])).values():
        trash = _children(home).get(trash_layout.FOLDER)
        if not isinstance(trash, Folder):
            continue
        for name, inode in list(trash.children.items()):
            path = paths.join(trash.path, name)
            if (
                name == trash_layout.CURRENT
                and now_s - inode.mtime_ms / 1000 > interval_s / ROLLS_PER_INTERVAL
            ):
                dated = trash_layout.checkpoint_name(now_s)
                if dated not in trash.children:
                    namespace.record(edits.Rename(path, paths.join(trash.path, dated)))
            elif trash_layout.is_expired(name, now_s, interval_s):
                namespace.record(edits.Delete(path))


def _children(inode: Inode | None) -> dict[str, Inode]:
    return inode.children if isinstance(inode, Folder) else {}

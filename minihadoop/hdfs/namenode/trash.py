"""Emptying the trash. Clients move things to `.Trash/Current` in their home folder; that is
renamed to the time now and then, and deleted when that time is long enough ago."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from minihadoop.hdfs import paths
from minihadoop.hdfs.namenode import edits
from minihadoop.hdfs.namenode.inodes import Folder, Inode
from minihadoop.hdfs.namenode.namespace import Namespace

ROLLS_PER_INTERVAL = 24

_FORMAT = "%y%m%d%H%M%S"
_DATED = re.compile(r"(\d{12})(-\d+)?")


def empty(namespace: Namespace, interval_s: float) -> None:
    now_s = namespace.time_ms / 1000
    for home in _children(namespace.root.children.get(paths.HOMES[1:])).values():
        trash = _children(home).get(".Trash")
        if not isinstance(trash, Folder):
            continue
        for name, inode in list(trash.children.items()):
            path = paths.join(trash.path, name)
            if (
                name == "Current"
                and now_s - inode.mtime_ms / 1000 > interval_s / ROLLS_PER_INTERVAL
            ):
                dated = datetime.fromtimestamp(now_s, UTC).strftime(_FORMAT)
                if dated not in trash.children:
                    namespace.record(edits.Rename(path, paths.join(trash.path, dated)))
            elif match := _DATED.fullmatch(name):
                with suppress(ValueError):  # twelve digits that are no date
                    rolled = datetime.strptime(match[1], _FORMAT).replace(tzinfo=UTC)
                    if now_s - rolled.timestamp() > interval_s + 1:  # the name drops fractions
                        namespace.record(edits.Delete(path))


def _children(inode: Inode | None) -> dict[str, Inode]:
    return inode.children if isinstance(inode, Folder) else {}

"""The trash: `.Trash/Current` in the user's home folder, which the NameNode empties in time."""

import posixpath
import time
from contextlib import suppress
from datetime import UTC, datetime

from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.paths import MAX_NAME_BYTES

_CHECKPOINT_NAME = "%y%m%d%H%M%S"
_TRIES = 5


def trash_root(fs: FileSystem) -> str:
    return f"{fs.home}/.Trash"


def move_to_trash(fs: FileSystem, path: str) -> str | None:
    """Move `path` to the trash, and return where it is now.

    None means that nothing was done, because the trash is off or already holds `path`.
    """
    path, root = fs.resolve(path), trash_root(fs)
    if not fs.config.hdfs.trash_interval_s or f"{path}/".startswith(f"{root}/"):
        return None
    if root.startswith(path.rstrip("/") + "/"):
        raise InvalidRequest(f'Cannot move "{path}" to the trash, as it contains the trash')
    target = f"{root}/Current{path}"
    for tries_left in reversed(range(_TRIES)):
        try:
            _make_folders(fs, root, posixpath.dirname(target))
            fs.rename(path, target)
            break
        except (FileExistsError, NotADirectoryError, IsADirectoryError, FileNotFoundError):
            # An earlier deletion has the name, or Current has just become a checkpoint.
            if not tries_left or not fs.exists(path):
                raise
            target = _free_path(fs, f"{root}/Current", path)
    return target


def expunge(fs: FileSystem, *, everything: bool = False) -> None:
    """Delete the checkpoints that are old enough, and make a new one of `Current`."""
    root, now = trash_root(fs), datetime.now(UTC)
    for entry in fs.listdir(root) if fs.exists(root) else ():
        if everything or _age_s(entry.name, now) > fs.config.hdfs.trash_interval_s:
            fs.delete(entry.path, recursive=True, missing_ok=True)
        elif entry.name == "Current":
            checkpoint = f"{root}/{now.strftime(_CHECKPOINT_NAME)}"
            if fs.exists(checkpoint):
                checkpoint += f"-{now.microsecond}"
            with suppress(FileNotFoundError):  # the NameNode was first
                fs.rename(entry.path, checkpoint)


def _make_folders(fs: FileSystem, root: str, folder: str) -> None:
    if not fs.exists(folder):
        # Private, since a file may have owed its secrecy to the folder that it was in.
        fs.mkdir(root, parents=True, exist_ok=True, permission=0o700)
        fs.mkdir(folder, parents=True, exist_ok=True)


def _free_path(fs: FileSystem, folder: str, path: str) -> str:
    """`path` below `folder`, with the time added, as in Hadoop, to each name that is in the way."""
    stamp = str(time.time_ns() // 1_000_000)
    names = path[1:].split("/")
    for depth, name in enumerate(names, 1):
        taken = f"{folder}/{name}"
        if fs.exists(taken) and (depth == len(names) or not fs.stat(taken).is_dir):
            name = name.encode()[: MAX_NAME_BYTES - len(stamp)].decode(errors="ignore") + stamp
        folder = f"{folder}/{name}"
    return folder


def _age_s(name: str, now: datetime) -> float:
    try:
        made = datetime.strptime(name.partition("-")[0], _CHECKPOINT_NAME).replace(tzinfo=UTC)
    except ValueError:
        return -1
    return (now - made).total_seconds()

"""The trash: `.Trash/Current` in the user's home folder, which the NameNode empties in time."""

import posixpath
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress

from minihadoop.common.errors import InvalidRequest, Retriable
from minihadoop.hdfs import trash_layout
from minihadoop.hdfs.client import FileSystem, changes
from minihadoop.hdfs.paths import MAX_NAME_BYTES
from minihadoop.hdfs.trash_layout import CURRENT

_TRIES = 5


def trash_root(fs: FileSystem) -> str:
    return f"{fs.home}/{trash_layout.FOLDER}"


def takes(fs: FileSystem, path: str) -> bool:
    """False if the trash is off, or already holds this absolute path."""
    return bool(fs.config.hdfs.trash_interval_s) and not f"{path}/".startswith(f"{trash_root(fs)}/")


def move_to_trash(fs: FileSystem, path: str) -> str | None:
    """Move `path` to the trash, and return where it is now.

    None means that nothing was done, because the trash is off or already holds `path`.
    """
    path, root = fs.resolve(path), trash_root(fs)
    if not takes(fs, path):
        return None
    if _holds(path, root):
        raise InvalidRequest(f'Cannot move "{path}" to the trash, as it contains the trash')
    target = f"{root}/{CURRENT}{path}"
    for tries_left in reversed(range(_TRIES)):
        try:
            if not fs.exists(folder := posixpath.dirname(target)):
                _make_root(fs)
                fs.mkdir(folder, parents=True, exist_ok=True)
            fs.rename(path, target)
            break
        except (FileExistsError, NotADirectoryError, IsADirectoryError, FileNotFoundError):
            # An earlier deletion has the name, or Current has just become a checkpoint.
            if not tries_left or not fs.exists(path):
                raise
            target = _free_path(fs, f"{root}/{CURRENT}", path)
    return target


def try_moving(fs: FileSystem, paths: Sequence[str]) -> dict[str, str]:
    """Move many absolute paths to the trash in few calls, and return where they are now.

    Those that are left out are for `move_to_trash`, which tries harder and says what is wrong.
    """
    root = trash_root(fs)
    targets = {p: f"{root}/{CURRENT}{p}" for p in paths if takes(fs, p) and not _holds(p, root)}
    moved: dict[str, str] = {}
    if not targets:
        return moved
    try:
        _make_root(fs)
    except Retriable:
        raise
    except OSError:
        return moved
    folders = dict.fromkeys(target.rpartition("/")[0] for target in targets.values())
    fs.try_each([changes.make_folder(folder, parents=True) for folder in folders])
    for _ in ("as they are named", "with the time added"):
        made = fs.try_each([changes.rename(*move) for move in targets.items()])
        moved.update(compress(targets.items(), made))
        targets = {path: _stamped(target) for path, target in targets.items() if path not in moved}
    return moved


def expunge(fs: FileSystem, *, everything: bool = False) -> None:
    """Delete the checkpoints that are old enough, and make a new one of `Current`."""
    root, now_s, interval_s = trash_root(fs), time.time(), fs.config.hdfs.trash_interval_s
    for entry in fs.listdir(root) if fs.exists(root) else ():
        if everything or trash_layout.is_expired(entry.name, now_s, interval_s):
            fs.delete(entry.path, recursive=True, missing_ok=True)
        elif entry.name == CURRENT:
            checkpoint = f"{root}/{trash_layout.checkpoint_name(now_s)}"
            if fs.exists(checkpoint):
                checkpoint += f"-{now_s % 1 * 1e6:.0f}"
            with suppress(FileNotFoundError):  # the NameNode was first
                fs.rename(entry.path, checkpoint)


def _holds(path: str, root: str) -> bool:
    return root.startswith(path.rstrip("/") + "/")


def _make_root(fs: FileSystem) -> None:
    # Private, since a file may have owed its secrecy to the folder that it was in.
    fs.mkdir(trash_root(fs), parents=True, exist_ok=True, permission=0o700)


def _free_path(fs: FileSystem, folder: str, path: str) -> str:
    """`path` below `folder`, with the time added, as in Hadoop, to each name that is in the way."""
    names = path[1:].split("/")
    for depth, name in enumerate(names, 1):
        folder = f"{folder}/{name}"
        if fs.exists(folder) and (depth == len(names) or not fs.stat(folder).is_dir):
            folder = _stamped(folder)
    return folder


def _stamped(path: str) -> str:
    folder, _, name = path.rpartition("/")
    stamp = str(time.time_ns() // 1_000_000)
    return f"{folder}/{name.encode()[: MAX_NAME_BYTES - len(stamp)].decode(errors='ignore')}{stamp}"

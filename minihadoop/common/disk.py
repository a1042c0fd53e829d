"""Making files survive power loss. Everything that must be durable is synced through here."""

import ctypes
import fcntl
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

AnyPath: TypeAlias = str | Path
Buffer: TypeAlias = bytes | bytearray | memoryview

# From this many files on, one sync of their file system beats one sync each.
_SHARED_SYNC_FILES = 32
_SYNC_FILE_RANGE_WRITE = 2

_libc = ctypes.CDLL(None, use_errno=True)


@contextmanager
def opened(path: AnyPath, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def write_at(descriptor: int, data: Buffer, offset: int) -> None:
    done = os.pwrite(descriptor, data, offset)
    while done < len(data):
        done += os.pwrite(descriptor, memoryview(data)[done:], offset + done)


def sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # fsync stops at the drive's cache there
    else:
        os.fsync(descriptor)


def sync_path(path: AnyPath) -> None:
    """Make durable a file's content, or the names in a folder."""
    with opened(path) as descriptor:
        sync(descriptor)


def sync_files(paths: Sequence[AnyPath]) -> None:
    """Make durable the content of files that lie on one file system."""
    if sys.platform == "linux" and len(paths) >= _SHARED_SYNC_FILES:
        sync_file_system(paths[0])
        return
    for path in paths[:-1]:
        with opened(path) as descriptor:
            os.fsync(descriptor)
    for path in paths[-1:]:
        sync_path(path)  # empties the drive's cache for them all


def sync_file_system(path: AnyPath) -> None:
    with opened(path) as descriptor:
        if _libc.syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(path))


def start_writeback(descriptor: int, offset: int, length: int) -> None:
    """Send a range on its way to the disk without waiting, so that a later sync is short."""
    if sys.platform == "linux":
        span = ctypes.c_int64(offset), ctypes.c_int64(length)
        _libc.sync_file_range(descriptor, *span, _SYNC_FILE_RANGE_WRITE)


def make_folder(path: Path) -> None:
    """Make a folder and its missing parents, durably."""
    if not path.parent.is_dir():
        make_folder(path.parent)
    path.mkdir(mode=0o700, exist_ok=True)
    sync_path(path.parent)


def write_atomically(path: Path, parts: Iterable[Buffer]) -> None:
    """After a crash `path` holds either what it held before, or all of `parts`."""
    draft = path.with_name(f"{path.name}.tmp")
    try:
        with opened(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC) as descriptor:
            offset = 0
            for part in parts:
                write_at(descriptor, part, offset)
                offset += len(part)
            sync(descriptor)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    sync_path(path.parent)

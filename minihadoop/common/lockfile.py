"""A daemon is known by the lock that it holds, never by a pid written down.

POSIX record locks die with their process, are not inherited by its forks, and the kernel names
their holder. One trap: closing any descriptor of the file frees the lock, so a holder never asks.
"""

import fcntl
import os
import struct
import sys
from pathlib import Path

# struct flock, with the positions of l_type and l_pid in it.
_FLOCK, _TYPE, _PID = ("qqihh", 3, 2) if sys.platform == "darwin" else ("hhqqi4x", 0, 4)

_held: dict[Path, int] = {}  # descriptors


def try_lock(path: Path) -> bool:
    """Take the lock for the life of this process, unless another holds it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        os.close(descriptor)
        return False
    _held[path] = descriptor
    return True


def keep_across_exec(path: Path) -> None:
    """Let the program that this process is about to become go on holding its lock."""
    os.set_inheritable(_held[path], True)


def lock_holder(path: Path) -> int | None:
    """The pid of the process that holds the lock."""
    query = [fcntl.F_WRLCK if index == _TYPE else 0 for index in range(5)]
    try:
        with path.open("rb") as file:
            answer = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(_FLOCK, *query))
    except FileNotFoundError:
        return None
    fields = struct.unpack(_FLOCK, answer)
    return None if fields[_TYPE] == fcntl.F_UNLCK else int(fields[_PID])

"""A container's process tree: finding it, weighing it and ending it."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil

_LISTS_CHILDREN = Path(f"/proc/self/task/{os.getpid()}/children").exists()


def children(pid: int) -> list[int]:
    with suppress(OSError, psutil.Error):
        if not _LISTS_CHILDREN:  # this reads the whole process table, so it is the second choice
            return [child.pid for child in psutil.Process(pid).children()]
        found: list[int] = []
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children") as listing:
                found += map(int, listing.read().split())
        return found
    return []


def tree(pid: int) -> list[int]:
    """The process and its descendants."""
    members = [pid]
    for member in members:
        members += children(member)
    return members


def signal_tree(leader: int, number: signal.Signals) -> None:
    """`leader` must be a process that we started and that has not been reaped."""
    members = tree(leader)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)
    for pid in members:
        with suppress(ProcessLookupError, PermissionError):
            if os.getpgid(pid) != leader:  # the group has had it, and a second could be too many
                os.kill(pid, number)


def resident_bytes(leader: int, limit: int) -> int:
    """The memory that the tree takes up: exactly if that may be above `limit`, else roughly.

    Mapped files do not count, since the system can drop them. A page shared with other
    processes, such as the warm helper, counts by its share; finding that out is slow.
    """
    members = tree(leader)
    upper_bound = sum(map(_anonymous_bytes, members))
    return upper_bound if upper_bound <= limit else sum(map(_own_bytes, members))


def _anonymous_bytes(pid: int) -> int:
    with suppress(OSError, psutil.Error):
        if sys.platform != "linux":
            return psutil.Process(pid).memory_info().rss
        return _sum_fields(f"/proc/{pid}/status", ("RssAnon:", "RssShmem:")) or 0
    return 0


def _own_bytes(pid: int) -> int:
    with suppress(OSError, psutil.Error):
        if sys.platform != "linux":
            return psutil.Process(pid).memory_full_info().uss
        share = _sum_fields(f"/proc/{pid}/smaps_rollup", ("Pss_Anon:", "Pss_Shmem:"))
        if share is not None:
            return share
    return _anonymous_bytes(pid)


def _sum_fields(path: str, names: tuple[str, ...]) -> int | None:
    with open(path, errors="replace") as lines:
        sizes_kb = [int(line.split()[1]) for line in lines if line.startswith(names)]
    return sum(sizes_kb) << 10 if sizes_kb else None


def adopt_orphans() -> None:
    """On Linux, become the parent of descendants whose own parents die. It outlasts `exec`."""
    if sys.platform == "linux":
        import ctypes

        pr_set_child_subreaper = 36
        ctypes.CDLL(None).prctl(pr_set_child_subreaper, 1, 0, 0, 0)


def identify(pid: int) -> str:
    """A name for the process that no later one with the same pid can have."""
    with suppress(psutil.Error):
        return f"{pid} {psutil.Process(pid).create_time():.2f}"
    return ""


def kill_identified(identity: str) -> None:
    """Kill the tree of a process that an earlier NodeManager started, if it is still that one."""
    if identity and identify(pid := int(identity.split()[0])) == identity:
        signal_tree(pid, signal.SIGKILL)

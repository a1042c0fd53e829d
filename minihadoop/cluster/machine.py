"""How much of this machine a node may give to containers."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
from msgspec.structs import replace

from minihadoop.common.config import Node

_MIN_CORES = 2
_USABLE_SHARE = 0.75  # the rest is for the daemons, the page cache and other programs
_COMFORTABLE_MB = 2560  # a master and two default tasks
_MIN_MB = 1024  # below this no job fits, so crowded nodes promise more than there is


def with_resources(node: Node, nodes_on_machine: int, *, own_cgroup: bool = False) -> Node:
    """`node`, with its part of the machine wherever the config leaves that open.

    Nodes share their cgroup's limit too, unless each is in a container with its `own_cgroup`.
    """
    cores = max(_MIN_CORES, math.ceil(_cores() / nodes_on_machine))
    machine_mb = psutil.virtual_memory().total >> 20
    cgroup_mb = min(cgroup_memory_limits(), default=machine_mb << 20) >> 20
    memory_mb = min(
        memory_share_mb(machine_mb, nodes_on_machine),
        memory_share_mb(cgroup_mb, 1 if own_cgroup else nodes_on_machine),
    )
    return replace(node, cores=node.cores or cores, memory_mb=node.memory_mb or memory_mb)


def memory_share_mb(machine_mb: int, nodes: int) -> int:
    even_share = machine_mb // nodes
    return max(
        int(even_share * _USABLE_SHARE), min(even_share, _COMFORTABLE_MB), min(machine_mb, _MIN_MB)
    )


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def cgroup_memory_limits(
    membership: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")
) -> Iterator[int]:
    """The limits, in bytes, of this process's control group and of those above it."""
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, file = root, "memory.max"
        elif "memory" in controllers.split(","):
            mount, file = root / "memory", "memory.limit_in_bytes"
        else:
            continue
        path = Path(group.lstrip("/"))
        for folder in (path, *path.parents):
            with suppress(OSError, ValueError):  # hidden by a container, or "max"
                yield int((mount / folder / file).read_text())

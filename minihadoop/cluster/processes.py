"""Finding and stopping the daemons on this machine, each known by the lock that it holds."""

import signal
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from minihadoop.cluster.errors import ClusterError
from minihadoop.cluster.roles import LOCAL_ROLES, ROLES, DaemonId
from minihadoop.common.config import Config
from minihadoop.common.config.ha import MEMBERS
from minihadoop.common.daemon import LOCK_FILE, daemon_folder
from minihadoop.common.lockfile import lock_holder

STOP_GRACE_S = 15.0


def daemons_of(config: Config, nodes: Iterable[str] | None = None) -> list[DaemonId]:
    """The masters, and the workers of `nodes` or else of the config's nodes."""
    names = [node.name for node in config.nodes] if nodes is None else nodes
    workers = [name for name, role in ROLES.items() if role.master]
    return [
        *(each for role in LOCAL_ROLES if role not in workers for each in _masters(config, role)),
        *(DaemonId(role, name) for name in names for role in workers),
    ]


def _masters(config: Config, role: str) -> list[DaemonId]:
    if members := config.members(role):
        return [DaemonId(role, name) for name in members]
    return [] if role == "etcd" else [DaemonId(role)]


def daemons_in(config: Config) -> list[DaemonId]:
    """As `daemons_of`, with the nodes that have a folder but are not, or no longer, listed."""
    folders = sorted(Path(config.data_dir).glob("nodes/*/"))
    listed = [node.name for node in config.nodes]
    daemons = daemons_of(config, dict.fromkeys([*listed, *(folder.name for folder in folders)]))
    known = {daemon_folder(config, *each) for each in daemons}
    members = [DaemonId(role, name) for role, names in MEMBERS.items() for name in names]
    strays = [each for each in members if daemon_folder(config, *each) not in known]
    return daemons + [each for each in strays if daemon_folder(config, *each).exists()]


def pid_of(config: Config, daemon: DaemonId) -> int | None:
    """None if the daemon is stopped, and 0 if it runs in another container."""
    return lock_holder(daemon_folder(config, *daemon) / LOCK_FILE)


def process_of(config: Config, daemon: DaemonId) -> psutil.Process | None:
    """A handle that will not signal a later process with the same pid."""
    pid = pid_of(config, daemon)
    if pid is None:
        return None
    if pid <= 0:
        raise ClusterError(f"{daemon} runs in another container. Stop it from there.")
    try:
        process = psutil.Process(pid)
    except psutil.NoSuchProcess:
        return None
    return process if pid_of(config, daemon) == pid else None


def signal_daemon(config: Config, daemon: DaemonId, number: int) -> None:
    """Send a signal, and wait for the daemon's end if the signal asks for that."""
    process = process_of(config, daemon)
    if not process:
        raise ClusterError(f"{daemon} is not running.")
    process.send_signal(number)
    if number in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT) and not _await_end([process]):
        raise ClusterError(f"{daemon} did not end on {signal.Signals(number).name}.")


def stop_daemons(
    config: Config, daemons: Iterable[DaemonId], *, with_children: bool = False
) -> list[DaemonId]:
    """Stop `daemons` all at once, by force if need be. Returns those that were running."""
    running = {daemon: process for daemon in daemons if (process := process_of(config, daemon))}
    processes = {*running.values(), *(psutil.Process().children() if with_children else ())}
    etcd = [process for daemon, process in running.items() if daemon.role == "etcd"]
    _stop(processes - set(etcd))
    for member in etcd:  # last and in turn, or its leader waits to hand over to one that is ending
        _stop({member})
    return list(running)


def _stop(processes: set[psutil.Process]) -> None:
    for signals in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                for number in signals:
                    process.send_signal(number)
        if _await_end(processes):
            return
    raise ClusterError("A daemon outlived SIGKILL; it is most likely stuck on a failed disk.")


def _await_end(processes: Iterable[psutil.Process]) -> bool:
    return poll(lambda: all(map(_has_ended, processes)), STOP_GRACE_S)


def _has_ended(process: psutil.Process) -> bool:
    try:
        # In a container, nothing may ever reap an orphan. Its files close with its last thread.
        return not process.is_running() or (
            process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
        )
    except psutil.NoSuchProcess:
        return True


def poll(condition: Callable[[], object], timeout_s: float) -> bool:
    """Wait for what no event announces, adding at most a tenth to the time that it takes."""
    start = time.monotonic()
    while not condition():
        waited_s = time.monotonic() - start
        if waited_s > timeout_s:
            return False
        time.sleep(min(0.002 + waited_s / 10, 0.1))
    return True

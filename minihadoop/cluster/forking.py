"""Starting daemons as forks of this process, which imports gRPC but never uses it.

Forks skip the imports and share their pages: started apart, the daemons of a small cluster take
three times the memory and time.
"""

import gc
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from minihadoop.cluster.logs import start_logging
from minihadoop.cluster.machine import with_resources
from minihadoop.cluster.roles import ROLES, DaemonId
from minihadoop.common.config import Config, Node
from minihadoop.common.daemon import Daemon
from minihadoop.common.errors import MiniHadoopError

log = logging.getLogger(__name__)

STARTED = b"\n"


def local_node(config: Config, name: str | None) -> Node | None:
    """The node called `name`, with its part of this machine."""
    for node in config.nodes:
        if node.name == name:
            return with_resources(node, len(config.nodes) if config.is_local else 1)
    return None


def in_fork_order(config: Config, daemons: Iterable[DaemonId]) -> Iterator[DaemonId]:
    """Yield each daemon once this process has imported what it needs.

    NodeManagers come last, so that the others are under way during the slow imports of their
    containers. The console's own imports are shared with nobody, so it does them after the fork.
    """
    daemons = list(daemons)
    last = [daemon for daemon in daemons if daemon.role == "nodemanager"]
    first = [daemon for daemon in daemons if daemon not in last]
    _import(_module_of(config, daemon) for daemon in first if daemon.role != "console")
    yield from first
    if last:
        from minihadoop.yarn.nodemanager.runtimes.helper import THREADLESS_IMPORTS

        os.environ.update(THREADLESS_IMPORTS)
        _import([ROLES["nodemanager"].module, *config.yarn.preload])
        yield from last


def _module_of(config: Config, daemon: DaemonId) -> str:
    role = ROLES[daemon.role]
    return role.ha_module if config.ha and role.ha_module else role.module


def _import(modules: Iterable[str]) -> None:
    for module in modules:
        with suppress(Exception):  # the daemon meets the same error, and reports it
            import_module(module)
    gc.freeze()  # else each fork's collector writes to, and so copies, every page of objects


def fork_daemon(config: Config, daemon: DaemonId) -> int:
    """Start `daemon` in the background. Returns a pipe that gives STARTED, or why it did not."""
    reader, writer = os.pipe()
    if not os.fork():
        os.close(reader)
        _detach_and_run(config, daemon, writer)
    os.close(writer)
    return reader


def _detach_and_run(config: Config, daemon: DaemonId, report_pipe: int) -> NoReturn:
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())

    def report(message: bytes) -> None:
        with suppress(BrokenPipeError):  # nobody waits any more
            os.write(report_pipe, message)

    run_to_exit(
        config,
        daemon,
        local_node(config, daemon.node),
        foreground=False,
        on_started=lambda frame: report(STARTED),
        on_failure=lambda reason: report(reason.encode(errors="replace")),
    )


def run_to_exit(
    config: Config,
    daemon: DaemonId,
    node: Node | None,
    *,
    foreground: bool,
    on_started: Callable[[Daemon], object],
    on_failure: Callable[[str], object] = str,
) -> NoReturn:
    """Be `daemon` for the rest of this process's life."""
    status = 1
    try:
        gc.enable()
        with suppress(OSError):  # names it in `top` and `ps -e`, on Linux
            Path("/proc/self/comm").write_text(daemon.role)
        start_logging(config, daemon, foreground=foreground)
        is_member = daemon.node in config.members(daemon.role)
        frame = Daemon(config, daemon.role, Node(str(daemon.node)) if is_member else node)
        frame.on_started = lambda: on_started(frame)
        import_module(_module_of(config, daemon)).main(frame)
        status = 0
    except (MiniHadoopError, OSError) as error:
        log.error("%s", error)
        on_failure(str(error))
    except BaseException as error:
        log.exception("%s failed", daemon)
        on_failure(repr(error))
    finally:
        os._exit(status)  # a fork must not return into its parent's code

"""The launcher: forks the daemons that its owner asks for, and ends them if the owner dies.

A request is a line of JSON that lists daemons. Its reply is a JSON string, empty on success.
"""

import gc

gc.disable()  # collecting during the imports only costs time, and leaves holes in shared pages

# ruff: noqa: E402
import json
import os
import select
import shutil
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from minihadoop.cluster.forking import STARTED, fork_daemon, in_fork_order
from minihadoop.cluster.launcher import Lifetime
from minihadoop.cluster.logs import failure
from minihadoop.cluster.processes import daemons_in, stop_daemons
from minihadoop.cluster.roles import DaemonId
from minihadoop.common.config import CONFIG_FILE, Config, load_config
from minihadoop.common.errors import ConfigError

_OWNER_CHECK_S = 0.5


class _OwnerGone(Exception):
    pass


class _Launcher:
    def __init__(self, home: Path, owner_pid: int) -> None:
        self._home = home
        self._owner_pid = owner_pid
        self._config: Config | None = None

    def serve(self) -> None:
        """Answer requests until the owner is gone."""
        with suppress(_OwnerGone, BrokenPipeError):
            while self._readable([sys.stdin.fileno()]) and (line := sys.stdin.readline()):
                reply = self._start([DaemonId(*daemon) for daemon in json.loads(line)])
                os.write(sys.stdout.fileno(), json.dumps(reply).encode() + b"\n")

    def stop_cluster(self) -> None:
        # Until it holds its lock, a young fork can only be found as our child.
        if self._config:
            stop_daemons(self._config, daemons_in(self._config), with_children=True)

    def _start(self, daemons: list[DaemonId]) -> str:
        try:
            self._config = config = load_config(self._home / CONFIG_FILE)
        except ConfigError as error:
            return str(error)
        starting = {fork_daemon(config, each): each for each in in_fork_order(config, daemons)}
        failures = []
        while starting:
            for pipe in self._readable(starting):
                daemon, report = starting.pop(pipe), os.read(pipe, 1 << 16)
                os.close(pipe)
                if not report.startswith(STARTED):
                    reason = report.decode(errors="replace") or "It died."
                    failures.append(failure(config, daemon, f"did not start: {reason}"))
        return str(failures[0]) if failures else ""

    def _readable(self, pipes: Iterable[int]) -> list[int]:
        # The owner's forks keep its end of our input open, so its death may bring no EOF.
        while os.getppid() == self._owner_pid:
            if ready := select.select(list(pipes), [], [], _OWNER_CHECK_S)[0]:
                return ready
        raise _OwnerGone


def main(home: Path, lifetime: Lifetime, owner_pid: int) -> None:
    os.chdir("/")  # daemons keep no folder of the user's busy
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # a daemon that ends leaves no zombie
    launcher = _Launcher(home, owner_pid)
    launcher.serve()
    if lifetime is not Lifetime.DETACHED:
        launcher.stop_cluster()
    if lifetime is Lifetime.THROWAWAY:
        shutil.rmtree(home, ignore_errors=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Lifetime(sys.argv[2]), int(sys.argv[3]))

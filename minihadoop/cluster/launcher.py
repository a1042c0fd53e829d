"""The owner's end of the launcher process, whose own code is in `launcher_process`.

This module imports little, so that the launcher's imports can run beside its owner's.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from minihadoop.cluster.errors import ClusterError
from minihadoop.cluster.hadoop_home import client_environment
from minihadoop.cluster.roles import DaemonId
from minihadoop.common.hash_seed import SAME_HASHES


class Lifetime(StrEnum):
    """What becomes of a cluster when its owner dies."""

    DETACHED = "detached"  # it runs on
    OWNED = "owned"  # it stops
    THROWAWAY = "throwaway"  # it stops, and its home is removed


class Launcher:
    def __init__(self, home: Path, lifetime: Lifetime) -> None:
        module = "minihadoop.cluster.launcher_process"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, home, lifetime, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=client_environment(home) | SAME_HASHES,
            text=True,
            start_new_session=True,  # Ctrl-C is for the owner, which then decides
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def request(self, daemons: Iterable[DaemonId]) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # `await_started` tells
            print(json.dumps(list(daemons)), file=self._process.stdin, flush=True)

    def await_started(self) -> None:
        """Wait until the requested daemons have started, or one has failed to."""
        assert self._process.stdout
        reply = self._process.stdout.readline()
        if failure := json.loads(reply) if reply else "The launcher of the daemons has died.":
            raise ClusterError(failure)

    def close(self) -> None:
        """End the launcher alone."""
        self._process.kill()
        with suppress(BrokenPipeError), self._process:
            pass

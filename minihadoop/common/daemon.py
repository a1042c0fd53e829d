"""The frame of every daemon: its folder, lock, clock, listener, background tasks and end.

def main(daemon: Daemon) -> None:
    daemon.run(serve(daemon))

@asynccontextmanager
async def serve(daemon: Daemon) -> AsyncIterator[None]:
    ...  # load, `await daemon.listen(...)`, `daemon.spawn(...)`
    yield
    ...  # close; the listener and the tasks have stopped
"""

import asyncio
import logging
import os
import signal
from collections.abc import Callable, Coroutine, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path
from typing import Any, ClassVar

from msgspec.structs import replace

from minihadoop.common.clock import WakingClock
from minihadoop.common.config import Config, Node
from minihadoop.common.config.ha import MEMBERS
from minihadoop.common.errors import MiniHadoopError
from minihadoop.common.lockfile import lock_holder, try_lock
from minihadoop.common.rpc import Context, Server, Servicer
from minihadoop.common.rpc.transport import split_address
from minihadoop.proto.common_pb2 import Empty, Inspection

log = logging.getLogger(__name__)

LOCK_FILE = "daemon.lock"
ADDRESS_FILE = "address"


class AlreadyRunning(MiniHadoopError):
    """Another process holds the daemon's folder."""


def daemon_folder(config: Config, role: str, node_name: str | None = None) -> Path:
    if node_name and role in MEMBERS:
        # The first master keeps the folder of a lone one, and so finds that one's journal.
        return Path(config.data_dir, role if node_name in ("nn1", "rm1") else node_name)
    return Path(config.data_dir, *(("nodes", node_name) if node_name else ()), role)


class Daemon:
    def __init__(self, config: Config, role: str, node: Node | None = None) -> None:
        self.config = replace(config, rpc=replace(config.rpc, wait_for_masters=True))
        self.role = role
        self._node = node
        self.folder = daemon_folder(config, role, node.name if node else None)
        self.clock = WakingClock()
        self.address = ""
        # The role replaces these two. A problem is what keeps it from serving, in words.
        self.problem: Callable[[], str] = str
        self.metrics: Callable[[], Mapping[str, float]] = dict
        # For whoever runs the daemon: called once its service is set up.
        self.on_started: Callable[[], object] = tuple
        self._server: Server | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._stopping = asyncio.Event()
        self._failure: BaseException | None = None
        self._told_to_stop = False

        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not try_lock(self.folder / LOCK_FILE):
            holder = lock_holder(self.folder / LOCK_FILE)
            raise AlreadyRunning(f"A {role} (pid {holder}) already runs in {self.folder}.")
        self._lock_inode = (self.folder / LOCK_FILE).stat().st_ino
        (self.folder / ADDRESS_FILE).unlink(missing_ok=True)

    @property
    def node(self) -> Node:
        assert self._node, f"a {self.role} belongs to no node"
        return self._node

    def run(self, service: AbstractAsyncContextManager[object]) -> None:
        """Serve until SIGTERM, SIGINT or `stop`. Raises what made a background task fail."""
        asyncio.run(self._serve(service))
        if self._failure:
            raise self._failure

    def run_again_after(
        self,
        setback: type[Exception],
        service: Callable[[BaseException | None], AbstractAsyncContextManager[object]],
    ) -> None:
        """As `run`, but a `setback` only ends the service. A new one is then made, and told why."""

        async def serve_repeatedly() -> None:
            await self._serve(service(None))
            while isinstance(self._failure, setback):
                last_end, self._failure = self._failure.with_traceback(None), None
                if not self._told_to_stop:
                    log.warning("%s starts over. %s", self.role, last_end)
                    self._stopping.clear()
                    await self._serve(service(last_end))

        asyncio.run(serve_repeatedly())
        if self._failure:
            raise self._failure

    async def listen(self, address: str, *servicers: Servicer) -> str:
        """Serve gRPC at `address`, whose port may be 0. Returns the address that others dial."""
        self._server = Server(self.config, _Monitor(self), *servicers)
        self.address = await self._server.start(*split_address(address))
        (self.folder / ADDRESS_FILE).write_text(self.address)
        log.info("%s listens on %s", self.role, self.address)
        return self.address

    def spawn(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[Any]:
        """Run `work` in the background. If it raises, the daemon stops rather than limp on."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_ended)
        return task

    def every(self, period_s: float, action: Callable[[], object]) -> None:
        async def repeat() -> None:
            while True:
                await asyncio.sleep(period_s)
                action()

        self.spawn(repeat())

    def stop(self, failure: BaseException | None = None) -> None:
        self._failure = self._failure or failure
        self._told_to_stop |= failure is None
        self._stopping.set()

    def _task_ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            self.stop(task.exception())

    def _check_folder(self) -> None:
        """Without its lock file nobody can find this daemon, and another may take its folder."""
        with suppress(FileNotFoundError):
            if (self.folder / LOCK_FILE).stat().st_ino == self._lock_inode:
                return
        self.stop(MiniHadoopError(f"The {self.role}'s folder {self.folder} has been removed."))

    async def _serve(self, service: AbstractAsyncContextManager[object]) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self.stop)
        self.every(0.5, self.clock)  # so that only a real pause looks like one
        self.every(0.5, self._check_folder)
        async with service:
            self.on_started()
            await self._stopping.wait()
            log.info("%s is stopping", self.role)
            if self._server:
                await self._server.stop()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)


class _Monitor:
    SERVICE: ClassVar[str] = "minihadoop.Monitor"

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon

    async def Inspect(self, request: Empty, context: Context) -> Inspection:
        daemon = self._daemon
        return Inspection(
            role=daemon.role,
            node=daemon._node.name if daemon._node else "",
            pid=os.getpid(),
            problem=daemon.problem(),
            metrics=daemon.metrics(),
        )

"""How YARN's daemons call the blocking HDFS client."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from minihadoop.common.config import Config

if TYPE_CHECKING:
    from minihadoop.hdfs.client import FileSystem

T = TypeVar("T")


class Storage:
    def __init__(self, config: Config, node: str | None = None, threads: int = 8) -> None:
        self._config = config
        self._node = node
        self._turns = asyncio.Semaphore(threads)
        self._client = cache(self._connect)

    async def call(self, user: str | None, action: "Callable[[FileSystem], T]") -> T:
        """Run `action` as `user`, or else as the daemon's own user.

        It gets a daemon thread rather than a pool's: HDFS may be away, and a call that waits for
        it must hold up neither the disk threads nor this daemon's exit.
        """
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                fs = self._client()
                outcome.set_result(action(fs.as_user(user) if user else fs))
            except BaseException as error:
                outcome.set_exception(error)

        async with self._turns:
            outcome.set_running_or_notify_cancel()
            threading.Thread(target=run, name="hdfs", daemon=True).start()
            return await asyncio.wrap_future(outcome)

    def _connect(self) -> "FileSystem":
        from minihadoop.hdfs.client import FileSystem

        return FileSystem(self._config, node=self._node)

"""The NodeManager's end of its link to the warm helper."""

import asyncio
import logging
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

import msgspec

from minihadoop.common.errors import ConfigError
from minihadoop.common.hash_seed import SAME_HASHES
from minihadoop.yarn.nodemanager.runtimes import helper
from minihadoop.yarn.nodemanager.runtimes.child import Program

log = logging.getLogger(__name__)

_STOP_WAIT_S = 5.0


class WarmHelper:
    def __init__(self, preload: Sequence[str]) -> None:
        """Forks the helper, so this process must have no threads and no channels yet."""
        self._preload = preload
        self._writer: asyncio.StreamWriter | None = None
        self.ready = asyncio.Event()
        if sys.flags.hash_randomization:  # which a fork would inherit
            self._spawn_cold()
            return
        self._link, theirs = socket.socketpair()
        if not (pid := os.fork()):
            helper.run_helper(theirs, preload)
        theirs.close()
        self._reap: Callable[[], object] = lambda: os.waitpid(pid, 0)

    def start(self, program: Program) -> None:
        """Only while `ready`."""
        self._send(helper.Start(program))

    def signal(self, container_id: str, number: signal.Signals) -> None:
        self._send(helper.Signal(container_id, number))

    def _send(self, order: helper.Order) -> None:
        if self._writer and not self._writer.is_closing():
            self._writer.write(helper.frame(order))

    async def serve(
        self,
        on_news: Callable[[helper.Running | helper.Exited], None],
        on_death: Callable[[], None],
    ) -> NoReturn:
        """Pass on the helper's news, and replace it if it dies."""
        while True:
            reader, self._writer = await asyncio.open_unix_connection(sock=self._link)
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                while True:
                    news = await _read_news(reader)
                    if not isinstance(news, helper.Ready):
                        on_news(news)
                    elif news.failure:
                        raise ConfigError(news.failure)
                    else:
                        self.ready.set()
            if not self.ready.is_set():
                raise ConfigError("The helper that starts containers died while it was starting.")
            log.warning("The helper that starts containers died. Starting another.")
            self.ready.clear()
            self._writer.close()
            on_death()
            await asyncio.to_thread(self._reap)
            self._spawn_cold()

    def _spawn_cold(self) -> None:
        self._link, theirs = socket.socketpair()
        with theirs:
            descriptor = theirs.fileno()
            command = [sys.executable, "-P", "-m", helper.__name__, str(descriptor), *self._preload]
            env = os.environ | SAME_HASHES
            self._reap = subprocess.Popen(command, pass_fds=[descriptor], env=env).wait

    async def close(self) -> None:
        """Returns once every container is dead."""
        (self._writer or self._link).close()
        with suppress(TimeoutError, ChildProcessError):
            await asyncio.wait_for(asyncio.to_thread(self._reap), _STOP_WAIT_S)


async def _read_news(reader: asyncio.StreamReader) -> helper.News:
    (length,) = helper.LENGTH.unpack(await reader.readexactly(helper.LENGTH.size))
    news: helper.News = msgspec.msgpack.decode(await reader.readexactly(length), type=helper.News)
    return news

"""The cluster's blocking clients, for handlers on the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from aiohttp import web

from minihadoop.common.config import Config
from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.client.admin import Admin
from minihadoop.mapreduce.history.client import HistoryClient
from minihadoop.yarn.client import YarnClient

P = ParamSpec("P")
T = TypeVar("T")

_SPARE_THREADS = 64


class Backend:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.admin = Admin(config)
        self.history = HistoryClient(config)
        self._fs = FileSystem(config)
        self._yarn = YarnClient(config)
        self.own_address = ""  # of this daemon's gRPC listener
        # Threads start on demand. Stalled transfers can never take them all.
        self._pool = ThreadPoolExecutor(config.web.max_transfers + _SPARE_THREADS, "backend")

    def fs(self, user: str | None = None) -> FileSystem:
        """The file system as `user` sees it, or as the cluster's own user does."""
        return self._fs.as_user(user) if user else self._fs

    def yarn(self, user: str | None = None) -> YarnClient:
        return self._yarn.as_user(user) if user else self._yarn

    async def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a blocking call off the loop."""
        work = partial(function, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._pool, work)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._fs.close()
        self._yarn.close()
        self.admin.close()
        self.history.close()


BACKEND = web.AppKey("backend", Backend)

"""The master's end of the streams to its task containers."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from typing import ClassVar

from minihadoop.common.config import Config
from minihadoop.common.rpc import Context, Server
from minihadoop.proto.mapreduce_pb2 import WorkerOrder, WorkerReport


class Umbilical:
    """Serves on a thread of its own. Orders for a container wait until it connects."""

    SERVICE: ClassVar[str] = "minihadoop.mapreduce.Umbilical"

    def __init__(
        self, config: Config, host: str, on_report: Callable[[WorkerReport], None]
    ) -> None:
        self._on_report = on_report
        self._orders: dict[str, asyncio.Queue[WorkerOrder]] = defaultdict(asyncio.Queue)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        listening = asyncio.run_coroutine_threadsafe(self._listen(config, host), self._loop)
        self.address = listening.result()

    def send(self, container: str, order: WorkerOrder) -> None:
        self._loop.call_soon_threadsafe(lambda: self._orders[container].put_nowait(order))

    async def Work(self, reports: AsyncIterator[WorkerReport], context: Context) -> None:
        container = (await anext(reports)).container
        forwarding = asyncio.create_task(self._forward(self._orders[container], context))
        try:
            async for report in reports:
                self._on_report(report)
        finally:
            forwarding.cancel()
            self._orders.pop(container, None)

    async def _listen(self, config: Config, host: str) -> str:
        self._server = Server(config, self)
        return await self._server.start(host)

    async def _forward(self, orders: asyncio.Queue[WorkerOrder], context: Context) -> None:
        while True:
            await context.write(await orders.get())

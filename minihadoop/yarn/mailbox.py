"""A queue whose reader takes all that has gathered, so that bursts travel as one message."""

import asyncio
from contextlib import suppress
from typing import Generic, TypeVar

T = TypeVar("T")


class Mailbox(Generic[T]):
    def __init__(self) -> None:
        self._items: list[T] = []
        self._ready = asyncio.Event()
        self.closed = False

    def put(self, item: T) -> None:
        self._items.append(item)
        self._ready.set()

    def close(self) -> None:
        self.closed = True
        self._ready.set()

    async def take(self, timeout_s: float | None = None) -> list[T]:
        """Everything so far. It is empty only after the timeout, or once closed."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self._ready.wait()
        if not self.closed:
            self._ready.clear()
        items, self._items = self._items, []
        return items

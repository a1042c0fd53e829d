"""A service that is always listened for, and served only while there is someone behind it."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from typing import Any

from minihadoop.common.rpc import Context, Servicer


class Gate:
    """Stands for a servicer of `kind`. Each call goes to the one that `admit` gives."""

    def __init__(self, kind: type[Servicer], admit: Callable[[str], Awaitable[Servicer]]) -> None:
        self.SERVICE = kind.SERVICE
        self._kind = kind
        self._admit = admit

    def __getattr__(self, name: str) -> Callable[..., Any]:
        async def replying(request: Any, context: Context) -> Any:
            return await getattr(await self._admit(self.SERVICE), name)(request, context)

        async def streaming(request: Any, context: Context) -> AsyncIterator[Any]:
            method = getattr(await self._admit(self.SERVICE), name)
            async with aclosing(method(request, context)) as replies:
                async for reply in replies:
                    yield reply

        passing = streaming if inspect.isasyncgenfunction(getattr(self._kind, name)) else replying
        passing.__name__ = name
        return passing

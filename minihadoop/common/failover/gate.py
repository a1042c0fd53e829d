"""A service that is always listened for, and served only while there is someone behind it."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

from minihadoop.common.errors import Standby
from minihadoop.common.failover.errors import EtcdAway, StartOver
from minihadoop.common.rpc import Context, Servicer


@contextmanager
def as_standby() -> Iterator[None]:
    """Callers know nothing of etcd. To them, a master that has lost it is a standby."""
    try:
        yield
    except (StartOver, EtcdAway) as error:
        raise Standby(str(error)) from None


class Gate:
    """Stands for a servicer of `kind`. Each call goes to the one that `admit` gives."""

    def __init__(self, kind: type[Servicer], admit: Callable[[str], Awaitable[Servicer]]) -> None:
        self.SERVICE = kind.SERVICE
        self._kind = kind
        self._admit = admit

    def __getattr__(self, name: str) -> Callable[..., Any]:
        async def replying(request: Any, context: Context) -> Any:
            with as_standby():
                return await getattr(await self._admit(self.SERVICE), name)(request, context)

        async def streaming(request: Any, context: Context) -> AsyncIterator[Any]:
            with as_standby():
                method = getattr(await self._admit(self.SERVICE), name)
                async with aclosing(method(request, context)) as replies:
                    async for reply in replies:
                        yield reply

        passing = streaming if inspect.isasyncgenfunction(getattr(self._kind, name)) else replying
        passing.__name__ = name
        return passing

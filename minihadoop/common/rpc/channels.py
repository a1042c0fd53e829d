"""Channels for the generated stubs, blocking and async.

Every call carries the token and raises Python's own errors. A unary call has a deadline, and is
repeated while it fails with `Retriable`, so each unary method must be safe to repeat. A stream is
never repeated, and has no deadline unless given one: keepalive pings find a dead peer.

A channel to both masters of a role goes to the other whenever one is away or a standby.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial, partialmethod
from typing import Any, Self, cast

import grpc
from google.protobuf import descriptor_pool
from msgspec.structs import replace

from minihadoop.common.clock import WakingClock
from minihadoop.common.config import Config
from minihadoop.common.errors import Retriable, Standby, Unreachable
from minihadoop.common.rpc import transport
from minihadoop.common.rpc.frames import is_frame
from minihadoop.common.rpc.server import TOKEN_KEY
from minihadoop.common.rpc.status import decode_error

_DOWN_HINT = " Is the cluster running? `minihadoop status` tells, and `minihadoop up` starts it."

Addresses = str | tuple[str, ...]
_Invokers = Sequence[Callable[..., Any]]  # a method at each address
_Translating = Callable[[], AbstractContextManager[None]]

# Which of a pair of masters to call first. Shared, so that a new channel need not find out again.
_turns: dict[tuple[str, ...], int] = {}


def channel(config: Config, address: Addresses, peer: str, *, retry: bool = True) -> grpc.Channel:
    """A blocking channel to `peer`, the daemon's name in messages.

    Pass `retry=False` where the caller has another daemon to try, or a loop of its own.
    """
    return cast(grpc.Channel, _BlockingChannel(transport.dial, config, address, peer, retry))


def aio_channel(
    config: Config, address: Addresses, peer: str, *, retry: bool = True
) -> grpc.aio.Channel:
    """As `channel`, for a daemon's event loop."""
    return cast(grpc.aio.Channel, _AsyncChannel(transport.dial_aio, config, address, peer, retry))


def backoff(patience_s: float) -> Iterator[float]:
    """The pauses to take between tries, until `patience_s` of waking time have passed."""
    clock = WakingClock(max_step_s=5.0)
    pause_s = 0.02
    while clock() < patience_s:
        yield pause_s
        pause_s = min(pause_s * 2, 0.5)


class _Channel:
    """Stands where a stub expects a channel, and wraps each method that the stub asks for."""

    def __init__(
        self, dial: Callable[..., Any], config: Config, address: Addresses, peer: str, retry: bool
    ) -> None:
        self._addresses = (address,) if isinstance(address, str) else address
        if config.ha and len(self._addresses) > 1:  # a frozen master is left as it is replaced
            keepalive_s = min(config.rpc.keepalive_s, config.ha.lease_s / 2)
            config = replace(config, rpc=replace(config.rpc, keepalive_s=keepalive_s))
        self._raws = [dial(config, each) for each in self._addresses]
        self._peer = f"{peer} at {' or '.join(self._addresses)}"
        self._retry = retry
        self._settings = config.rpc
        self._metadata = ((TOKEN_KEY, config.read_token().encode()),)
        self._expected_up = config.rpc.wait_for_masters

    def _method(self, shape: str, path: str, **codecs: Any) -> Callable[..., Any]:
        method = descriptor_pool.Default().FindMethodByName(path[1:].replace("/", "."))
        if is_frame(method.input_type):
            codecs["request_serializer"] = None
        if is_frame(method.output_type):
            codecs["response_deserializer"] = None
        codecs["_registered_method"] = False  # registering costs more than most channels gain
        calls = (getattr(raw, shape)(path, **codecs) for raw in self._raws)
        invokers = [partial(call, metadata=self._metadata) for call in calls]
        if shape == "unary_unary":
            deadline_s = self._settings.deadline_s
            return partial(self._call, [partial(each, timeout=deadline_s) for each in invokers])
        return partial(self._stream, invokers)

    unary_unary = partialmethod(_method, "unary_unary")
    unary_stream = partialmethod(_method, "unary_stream")
    stream_unary = partialmethod(_method, "stream_unary")
    stream_stream = partialmethod(_method, "stream_stream")

    def _call(self, invokers: _Invokers, request: Any, **options: Any) -> Any:
        raise NotImplementedError

    def _stream(self, invokers: _Invokers, *request: Any, **options: Any) -> Any:
        raise NotImplementedError

    @contextmanager
    def translating(self, turn: int) -> Iterator[None]:
        """Surrounds a call to the address at `turn`."""
        try:
            yield
        except grpc.RpcError as failure:
            error = decode_error(failure, self._peer, _DOWN_HINT * self._retry)
            if len(self._raws) > 1 and isinstance(error, Standby | Unreachable):
                _turns[self._addresses] = (turn + 1) % len(self._raws)
            raise error from None
        self._expected_up = True

    @property
    def _turn(self) -> int:
        return _turns.get(self._addresses, 0)

    def _tries(self, errors: list[Retriable]) -> Iterator[int]:
        """One round of a call: each address in turn, while `errors` say to look elsewhere."""
        first = self._turn
        for turn in range(first, first + len(self._raws)):
            yield turn % len(self._raws)
            if not isinstance(errors[-1], Standby | Unreachable):
                return

    def _pause_before_retry(self, errors: list[Retriable], pauses: Iterator[float]) -> float:
        """How long to wait before the next round. Raises the most telling error if none is due."""
        error = min(reversed(errors), key=lambda each: isinstance(each, Unreachable))
        self._expected_up |= not isinstance(error, Unreachable)
        pause_s = next(pauses, None) if self._retry and self._expected_up else None
        if pause_s is None:
            raise error
        return pause_s


class _BlockingChannel(_Channel):
    def _call(self, invokers: _Invokers, request: Any, **options: Any) -> Any:
        pauses = backoff(self._settings.patience_s)
        while True:
            errors: list[Retriable] = []
            for turn in self._tries(errors):
                try:
                    with self.translating(turn):
                        return invokers[turn](request, **options)
                except Retriable as error:
                    errors.append(error)
            time.sleep(self._pause_before_retry(errors, pauses))

    def _stream(self, invokers: _Invokers, *request: Any, **options: Any) -> Any:
        translating = partial(self.translating, turn := self._turn)
        with translating():
            call = invokers[turn](*request, **options)
        return _BlockingStream(call, translating) if isinstance(call, grpc.Call) else call

    def close(self) -> None:
        for raw in self._raws:
            raw.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class _BlockingStream:
    def __init__(self, call: Any, translating: _Translating) -> None:
        self._call = call
        self._translating = translating
        self.cancel = call.cancel

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        with self._translating():
            return next(self._call)


class _AsyncChannel(_Channel):
    async def _call(self, invokers: _Invokers, request: Any, **options: Any) -> Any:
        pauses = backoff(self._settings.patience_s)
        while True:
            errors: list[Retriable] = []
            for turn in self._tries(errors):
                try:
                    with self.translating(turn):
                        return await invokers[turn](request, **options)
                except Retriable as error:
                    errors.append(error)
            await asyncio.sleep(self._pause_before_retry(errors, pauses))

    def _stream(self, invokers: _Invokers, *request: Any, **options: Any) -> Any:
        turn = self._turn
        return _AsyncStream(invokers[turn](*request, **options), partial(self.translating, turn))

    async def close(self) -> None:
        for raw in self._raws:
            await raw.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()


class _AsyncStream:
    def __init__(self, call: Any, translating: _Translating) -> None:
        self._call = call
        self._translating = translating
        self.cancel = call.cancel
        self.done_writing = call.done_writing if hasattr(call, "done_writing") else None

    async def __aiter__(self) -> AsyncIterator[Any]:
        while (reply := await self.read()) is not grpc.aio.EOF:
            yield reply

    async def read(self) -> Any:
        with self._translating():
            return await self._call.read()

    async def write(self, request: Any) -> None:
        with self._translating():
            try:
                await self._call.write(request)
            except asyncio.InvalidStateError:  # the call is over; its status says why
                raise grpc.aio.AioRpcError(
                    await self._call.code(),
                    grpc.aio.Metadata(),
                    await self._call.trailing_metadata(),
                ) from None

    def __await__(self) -> Any:
        with self._translating():
            return (yield from self._call.__await__())

"""Channels for the generated stubs, blocking and async.

Every call carries the token and raises Python's own errors. A unary call has a deadline, and is
repeated while it fails with `Retriable`, so each unary method must be safe to repeat. A stream is
never repeated, and has no deadline unless given one: keepalive pings find a dead peer.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from functools import partial, partialmethod
from typing import Any, Self, cast

import grpc
from google.protobuf import descriptor_pool

from minihadoop.common.clock import WakingClock
from minihadoop.common.config import Config
from minihadoop.common.errors import Retriable, Unreachable
from minihadoop.common.rpc import transport
from minihadoop.common.rpc.frames import is_frame
from minihadoop.common.rpc.server import TOKEN_KEY
from minihadoop.common.rpc.status import decode_error

_DOWN_HINT = " Is the cluster running? `minihadoop status` tells, and `minihadoop up` starts it."


def channel(config: Config, address: str, peer: str, *, retry: bool = True) -> grpc.Channel:
    """A blocking channel to `peer`, the daemon's name in messages.

    Pass `retry=False` where the caller has another daemon to try, or a loop of its own.
    """
    raw = transport.dial(config, address)
    return cast(grpc.Channel, _BlockingChannel(raw, config, f"{peer} at {address}", retry))


def aio_channel(config: Config, address: str, peer: str, *, retry: bool = True) -> grpc.aio.Channel:
    """As `channel`, for a daemon's event loop."""
    raw = transport.dial_aio(config, address)
    return cast(grpc.aio.Channel, _AsyncChannel(raw, config, f"{peer} at {address}", retry))


def backoff(patience_s: float) -> Iterator[float]:
    """The pauses to take between tries, until `patience_s` of waking time have passed."""
    clock = WakingClock(max_step_s=5.0)
    pause_s = 0.02
    while clock() < patience_s:
        yield pause_s
        pause_s = min(pause_s * 2, 0.5)


class _Channel:
    """Stands where a stub expects a channel, and wraps each method that the stub asks for."""

    def __init__(self, raw: Any, config: Config, peer: str, retry: bool) -> None:
        self._raw = raw
        self._peer = peer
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
        invoke = partial(getattr(self._raw, shape)(path, **codecs), metadata=self._metadata)
        if shape == "unary_unary":
            return partial(self._call, partial(invoke, timeout=self._settings.deadline_s))
        return partial(self._stream, invoke)

    unary_unary = partialmethod(_method, "unary_unary")
    unary_stream = partialmethod(_method, "unary_stream")
    stream_unary = partialmethod(_method, "stream_unary")
    stream_stream = partialmethod(_method, "stream_stream")

    def _call(self, invoke: Callable[..., Any], request: Any, **options: Any) -> Any:
        raise NotImplementedError

    def _stream(self, invoke: Callable[..., Any], *request: Any, **options: Any) -> Any:
        raise NotImplementedError

    @contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as failure:
            raise decode_error(failure, self._peer, _DOWN_HINT * self._retry) from None
        self._expected_up = True

    def _pause_before_retry(self, error: Retriable, pauses: Iterator[float]) -> float:
        """How long to wait before the next try. Raises `error` when there is to be none."""
        self._expected_up |= not isinstance(error, Unreachable)
        pause_s = next(pauses, None) if self._retry and self._expected_up else None
        if pause_s is None:
            raise error
        return pause_s


class _BlockingChannel(_Channel):
    def _call(self, invoke: Callable[..., Any], request: Any, **options: Any) -> Any:
        pauses = backoff(self._settings.patience_s)
        while True:
            try:
                with self.translating():
                    return invoke(request, **options)
            except Retriable as error:
                time.sleep(self._pause_before_retry(error, pauses))

    def _stream(self, invoke: Callable[..., Any], *request: Any, **options: Any) -> Any:
        with self.translating():
            call = invoke(*request, **options)
        return _BlockingStream(call, self) if isinstance(call, grpc.Call) else call

    def close(self) -> None:
        self._raw.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class _BlockingStream:
    def __init__(self, call: Any, owner: _Channel) -> None:
        self._call = call
        self._translating = owner.translating
        self.cancel = call.cancel

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        with self._translating():
            return next(self._call)


class _AsyncChannel(_Channel):
    async def _call(self, invoke: Callable[..., Any], request: Any, **options: Any) -> Any:
        pauses = backoff(self._settings.patience_s)
        while True:
            try:
                with self.translating():
                    return await invoke(request, **options)
            except Retriable as error:
                await asyncio.sleep(self._pause_before_retry(error, pauses))

    def _stream(self, invoke: Callable[..., Any], *request: Any, **options: Any) -> Any:
        return _AsyncStream(invoke(*request, **options), self)

    async def close(self) -> None:
        await self._raw.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()


class _AsyncStream:
    def __init__(self, call: Any, owner: _Channel) -> None:
        self._call = call
        self._translating = owner.translating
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

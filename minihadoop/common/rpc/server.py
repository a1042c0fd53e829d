"""Serving gRPC: the token is checked first, and errors are sent back as themselves."""

import asyncio
import hmac
import inspect
import logging
from collections.abc import AsyncIterator, Callable
from typing import Any, ClassVar, NoReturn, Protocol, TypeAlias

import grpc
from google.protobuf import descriptor_pool, message_factory

from minihadoop.common.config import Config
from minihadoop.common.errors import ConfigError, InternalError, MiniHadoopError, Unauthenticated
from minihadoop.common.rpc import transport
from minihadoop.common.rpc.frames import is_frame
from minihadoop.common.rpc.status import encode_error

log = logging.getLogger(__name__)

TOKEN_KEY = "token-bin"

Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"

_LAST_CALLS_S = 2.0

_HANDLERS = {
    (False, False): grpc.unary_unary_rpc_method_handler,
    (False, True): grpc.unary_stream_rpc_method_handler,
    (True, False): grpc.stream_unary_rpc_method_handler,
    (True, True): grpc.stream_stream_rpc_method_handler,
}


class Servicer(Protocol):
    """A class with `async def Method(self, request, context)` for each method of its service.

    A method that streams replies yields them, or calls `context.write`.
    """

    SERVICE: ClassVar[str]  # such as "minihadoop.NameNode"


class Server:
    def __init__(self, config: Config, *servicers: Servicer) -> None:
        self._config = config
        self._token = config.read_token().encode()
        self._server = transport.new_server(config)
        self._server.add_generic_rpc_handlers([self._handlers(each) for each in servicers])

    async def start(self, host: str, port: int = 0) -> str:
        """Listen, and return the address that others dial."""
        address = f"{self._config.bind or host}:{port}"
        try:
            port = transport.bind(self._config, self._server, address)
        except RuntimeError:
            raise ConfigError(
                f"Cannot listen on {address}: the port is in use, or the address is not this "
                "machine's. Stop what uses it, or choose another in the config."
            ) from None
        await self._server.start()
        return f"{host}:{port}"

    async def stop(self, grace_s: float | None = None) -> None:
        await self._server.stop(grace_s)
        # gRPC's task for a call can outlast that, and logs a traceback if the loop ends first.
        if calls := [task for task in asyncio.all_tasks() if _is_call(task)]:
            await asyncio.wait(calls, timeout=_LAST_CALLS_S)

    def _handlers(self, servicer: Servicer) -> grpc.GenericRpcHandler:
        service = descriptor_pool.Default().FindServiceByName(servicer.SERVICE)
        handlers = {}
        for method in service.methods:
            request = message_factory.GetMessageClass(method.input_type)
            reply = message_factory.GetMessageClass(method.output_type)
            handlers[method.name] = _HANDLERS[method.client_streaming, method.server_streaming](
                self._guarded(getattr(servicer, method.name)),
                None if is_frame(method.input_type) else request.FromString,
                None if is_frame(method.output_type) else reply.SerializeToString,
            )
        return grpc.method_handlers_generic_handler(servicer.SERVICE, handlers)

    def _guarded(self, method: Callable[..., Any]) -> Callable[..., Any]:
        async def replying(request: Any, context: Context) -> Any:
            try:
                self._authenticate(context)
                return await method(request, context)
            except Exception as error:
                await _fail(context, error, method.__name__)

        async def streaming(request: Any, context: Context) -> AsyncIterator[Any]:
            replies = method(request, context)
            try:
                self._authenticate(context)
                async for reply in replies:
                    yield reply
            except Exception as error:
                await _fail(context, error, method.__name__)
            finally:
                await replies.aclose()

        return streaming if inspect.isasyncgenfunction(method) else replying

    def _authenticate(self, context: Context) -> None:
        metadata: Any = context.invocation_metadata() or ()
        if not hmac.compare_digest(dict(metadata).get(TOKEN_KEY, b""), self._token):
            raise Unauthenticated(
                "The cluster refused the token. Check that MINIHADOOP_HOME or MINIHADOOP_CONF "
                "names this cluster, and that token_file holds its token."
            )


def _is_call(task: asyncio.Task[Any]) -> bool:
    return getattr(task.get_coro(), "__name__", "") in ("_schedule_rpc_coro", "_handle_exceptions")


async def _fail(context: Context, error: Exception, method: str) -> NoReturn:
    if context.done():  # the caller has left, which is most likely what went wrong
        raise error
    if not isinstance(error, MiniHadoopError | OSError):
        log.exception("%s failed", method)
        error = InternalError(f"{method} failed with {error!r}. The daemon's log has the details.")
    refused = isinstance(error, Unauthenticated)
    code = grpc.StatusCode.UNAUTHENTICATED if refused else grpc.StatusCode.FAILED_PRECONDITION
    await context.abort(code, type(error).__name__, encode_error(error))

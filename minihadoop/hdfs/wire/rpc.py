"""Hadoop's RPC, version 9, without SASL: many calls at once on one connection."""

import asyncio
import hashlib
import inspect
import logging
import struct
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from google.protobuf.message import Message

from minihadoop.common.errors import MiniHadoopError, Retriable
from minihadoop.common.rpc import backoff
from minihadoop.hdfs.java_errors import ACCESS_CONTROL, JavaError, as_java
from minihadoop.hdfs.wire import framing
from minihadoop.hdfs.wire.framing import Malformed
from minihadoop.hdfs.wire.listener import REFUSAL, SILENCE_S, Link
from minihadoop.proto import hadoop_rpc_pb2 as pb
from minihadoop.proto.namenode_pb2 import Caller

log = logging.getLogger(__name__)

MAGIC = b"hrpc"

_VERSION = 9
_LENGTH = struct.Struct(">I")
_CONTEXT_CALL, _PING_CALL, _SASL_CALL = -3, -4, -33
_CALLS_AT_ONCE = 128  # on one connection; the rest wait in the socket
# Few clients repeat a call that is refused for the moment, so it is repeated here, for less than
# the minute after which some give up.
_PATIENCE_S = 45.0
_IPC = "org.apache.hadoop.ipc"
_Reply = pb.ReplyHeader


class Call(NamedTuple):
    caller: Caller
    host: str
    # For a client that has come through the tunnel, the address at which it reaches that.
    relay: str


class Method(NamedTuple):
    request_type: type[Message]
    run: Callable[[Any, Call], Awaitable[Message]]


Methods: TypeAlias = Mapping[str, Method]


def methods_of(*servers: object) -> Methods:
    """Every public `async def name(self, request: Type, call: Call)`, named as Hadoop's are."""
    return {
        name: Method(method.__annotations__["request"], method)
        for server in servers
        for name, method in inspect.getmembers(server, inspect.iscoroutinefunction)
        if not name.startswith("_")
    }


class RpcServer:
    def __init__(self, protocol: str, methods: Callable[[], Awaitable[Methods]]) -> None:
        """`methods` is asked at each call, and may refuse it: a standby does."""
        self._protocol = protocol
        self._methods = methods

    async def serve(self, link: Link) -> None:
        turns = asyncio.Semaphore(_CALLS_AT_ONCE)
        calls: set[asyncio.Task[None]] = set()
        context = await greet(link)
        try:
            while True:
                header, body = await _next_frame(link)
                if header.call_id == _PING_CALL:
                    continue
                await turns.acquire()
                calls.add(task := asyncio.create_task(self._answer(link, context, header, body)))
                task.add_done_callback(calls.discard)
                task.add_done_callback(lambda _: turns.release())
        except Malformed as error:
            await link.send(_malformed(error))
            raise
        finally:
            for task in calls:
                task.cancel()

    async def _answer(
        self, link: Link, context: pb.ConnectionContext, header: pb.CallHeader, body: bytes
    ) -> None:
        # The same in every try of a call. The body is in it because ids alone can recur.
        call_id = hashlib.blake2b(b"%b %d %b" % (header.client_id, header.call_id, body))
        caller = Caller(user=context.user.effective, call_id=call_id.digest()[:16])
        call = Call(caller, link.host, context.relay)
        with suppress(OSError):
            try:
                reply = await self._dispatch(call, header, body)
            except Malformed as error:
                await link.send(_malformed(error))
                link.writer.close()
            except Exception as error:
                if not isinstance(error, MiniHadoopError | OSError):
                    log.exception("A call from %s failed", link.host)
                await link.send(_failure(header, _Reply.APPLICATION, as_java(error)))
            else:
                await link.send(reply)

    async def _dispatch(self, call: Call, header: pb.CallHeader, body: bytes) -> bytes:
        wanted, body = framing.split(pb.MethodHeader, body)
        if wanted.protocol != self._protocol:
            message = f"Unknown protocol: {wanted.protocol:.200}"
            error = JavaError(f"{_IPC}.RpcNoSuchProtocolException", message)
            return _failure(header, _Reply.NO_SUCH_PROTOCOL, error)
        pauses = backoff(_PATIENCE_S)
        while method := (await self._methods()).get(wanted.method):
            try:
                reply = await method.run(framing.split(method.request_type, body)[0], call)
                return _frame(_reply_header(header, _Reply.SUCCESS), reply)
            except Retriable:
                if (pause_s := next(pauses, None)) is None:
                    raise
            await asyncio.sleep(pause_s)
        message = f"Unknown method {wanted.method:.200} called on {self._protocol} protocol."
        error = JavaError(f"{_IPC}.RpcNoSuchMethodException", message)
        return _failure(header, _Reply.NO_SUCH_METHOD, error)


async def greet(link: Link) -> pb.ConnectionContext:
    """Read what opens a connection. A client that may not go on is told why, and this raises."""
    try:
        async with asyncio.timeout(SILENCE_S):
            context = await _read_greeting(link)
            if link.admitted:
                return context
            call, _ = await _next_frame(link)  # clients show an error that answers a call
    except Malformed as error:
        await link.send(_malformed(error))
        raise
    await link.send(_failure(call, _Reply.UNAUTHORIZED, JavaError(ACCESS_CONTROL, REFUSAL)))
    raise PermissionError(REFUSAL)


def greeting(context: pb.ConnectionContext) -> bytes:
    return MAGIC + bytes([_VERSION, 0, 0]) + _frame(pb.CallHeader(call_id=_CONTEXT_CALL), context)


async def _read_greeting(link: Link) -> pb.ConnectionContext:
    opening = link.opening + await link.reader.readexactly(6)
    if not opening.startswith(MAGIC):
        raise Malformed("This port serves hdfs://. WebHDFS and the console have another.")
    version = opening[len(MAGIC)]
    if version != _VERSION:
        raise Malformed(f"Server IPC version {_VERSION} cannot talk to client version {version}.")
    header, body = await _next_frame(link)
    if header.call_id == _SASL_CALL:  # Java offers it whenever it holds a token, even an empty one
        answer = pb.SaslReply(state=pb.SaslReply.SUCCESS)
        await link.send(_frame(_reply_header(header, _Reply.SUCCESS), answer))
        header, body = await _next_frame(link)
    if header.call_id != _CONTEXT_CALL:
        raise Malformed("The connection's context must come first.")
    return framing.split(pb.ConnectionContext, body)[0]


async def _next_frame(link: Link) -> tuple[pb.CallHeader, bytes]:
    (size,) = _LENGTH.unpack(await link.reader.readexactly(_LENGTH.size))
    return framing.split(pb.CallHeader, await link.reader.readexactly(framing.checked_size(size)))


def _frame(*messages: Message) -> bytes:
    body = framing.delimited(*messages)
    return _LENGTH.pack(len(body)) + body


def _reply_header(call: pb.CallHeader, status: _Reply.Status.ValueType) -> pb.ReplyHeader:
    return _Reply(
        call_id=call.call_id & 0xFFFFFFFF,
        status=status,
        version=_VERSION,
        client_id=call.client_id,
        retry_count=call.retry_count,
    )


def _failure(call: pb.CallHeader, detail: _Reply.Detail.ValueType, error: JavaError) -> bytes:
    # A refusal ends its connection too, but Rust hides the words of an error that is called fatal.
    header = _reply_header(call, _Reply.FATAL if detail == _Reply.INVALID_HEADER else _Reply.ERROR)
    header.detail, header.java_class, header.message = detail, *error
    return _frame(header)


def _malformed(error: Malformed) -> bytes:
    java_error = JavaError(f"{_IPC}.RpcServerException", str(error))
    return _failure(pb.CallHeader(call_id=-1), _Reply.INVALID_HEADER, java_error)

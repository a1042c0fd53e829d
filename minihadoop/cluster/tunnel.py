"""The tunnel: one port through which a client outside the cluster's network reaches its daemons.

It is an HTTP CONNECT proxy, which gRPC can dial through by itself. It needs a password made from
the token, and leads only to the gRPC addresses of the masters and of the nodes that they know.
Given MINIHADOOP_HDFS_ADDRESS, the address that leads to its port 8020, it also relays hdfs://.
"""

import asyncio
import base64
import hmac
import logging
import mmap
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from http import HTTPStatus

from minihadoop.cluster.membership import is_daemon_address
from minihadoop.common.daemon import Daemon
from minihadoop.common.errors import MiniHadoopError
from minihadoop.common.rpc.transport import split_address, tunnel_login
from minihadoop.hdfs.wire.relay import relay_clients

log = logging.getLogger(__name__)

_HANDSHAKE_S = 10.0
_MAX_REQUEST_SIZE = 8 << 10
_CHUNK_SIZE = 1 << 20


def main(daemon: Daemon) -> None:
    daemon.run(serve(daemon))


@asynccontextmanager
async def serve(daemon: Daemon) -> AsyncIterator[None]:
    config = daemon.config
    tunnel = Tunnel(tunnel_login(config), partial(is_daemon_address, config))
    if public_address := os.environ.get("MINIHADOOP_HDFS_ADDRESS"):
        await relay_clients(daemon, public_address)
    with socket.create_server((config.bind or "127.0.0.1", config.tunnel_port)) as listener:
        listener.setblocking(False)
        daemon.spawn(_accept(listener, lambda client: daemon.spawn(tunnel.carry(client))))
        log.info("the tunnel listens on port %d", config.tunnel_port)
        yield


async def _accept(listener: socket.socket, take: Callable[[socket.socket], object]) -> None:
    while True:
        try:
            take((await asyncio.get_running_loop().sock_accept(listener))[0])
        except OSError as error:  # such as too many open files, which passes
            log.warning("could not accept a connection: %s", error)
            await asyncio.sleep(1)


class _Refused(Exception):
    def __init__(self, status: HTTPStatus) -> None:
        self.status = status


class Tunnel:
    def __init__(self, login: str, is_allowed: Callable[[str], bool]) -> None:
        self._credentials = b"Basic " + base64.b64encode(login.encode())
        self._is_allowed = is_allowed

    async def carry(self, client: socket.socket) -> None:
        """Serve one client's connection to its end."""
        send = asyncio.get_running_loop().sock_sendall
        with client, suppress(OSError, EOFError), socket.socket() as far:
            far.setblocking(False)
            try:
                async with asyncio.timeout(_HANDSHAKE_S):
                    await self._connect(far, await _read_request(client))
            except _Refused as refusal:
                await send(client, _response(refusal.status))
                return
            await send(client, _response(HTTPStatus.OK))
            await asyncio.gather(_pass_on(client, far), _pass_on(far, client))

    async def _connect(self, far: socket.socket, request: bytes) -> None:
        first, *lines = request.split(b"\r\n")
        try:
            method, target, _ = first.decode("ascii").split(" ")
        except ValueError:
            raise _Refused(HTTPStatus.BAD_REQUEST) from None
        fields = (line.partition(b":") for line in lines)
        headers = {name.lower(): value.strip() for name, _, value in fields}
        if not hmac.compare_digest(headers.get(b"proxy-authorization", b""), self._credentials):
            raise _Refused(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)
        if method != "CONNECT":
            raise _Refused(HTTPStatus.METHOD_NOT_ALLOWED)
        try:
            if not await asyncio.to_thread(self._is_allowed, target):
                log.warning("refused a connection to %r, which is not a daemon of ours", target)
                raise _Refused(HTTPStatus.FORBIDDEN)
            await asyncio.get_running_loop().sock_connect(far, split_address(target))
        except (OSError, MiniHadoopError):
            raise _Refused(HTTPStatus.BAD_GATEWAY) from None


def _response(status: HTTPStatus) -> bytes:
    return f"HTTP/1.1 {status.value} {status.phrase}\r\n\r\n".encode()


async def _read_request(client: socket.socket) -> bytes:
    """The client sends nothing more until it has the response."""
    request = b""
    while not request.endswith(b"\r\n\r\n"):
        if not (more := await asyncio.get_running_loop().sock_recv(client, _CHUNK_SIZE)):
            raise EOFError
        if len(request := request + more) > _MAX_REQUEST_SIZE:
            raise _Refused(HTTPStatus.BAD_REQUEST)
    return request


async def _pass_on(source: socket.socket, sink: socket.socket) -> None:
    """Through one buffer, since asyncio's streams would copy each block three more times."""
    loop = asyncio.get_running_loop()
    buffer = memoryview(mmap.mmap(-1, _CHUNK_SIZE))  # it takes memory only as far as it is used
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while size := await loop.sock_recv_into(source, buffer):
            await loop.sock_sendall(sink, buffer[:size])
            await asyncio.sleep(0)  # neither call gives others a turn unless it has to wait
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)

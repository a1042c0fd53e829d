"""The tunnel: one port through which a client outside the cluster's network reaches its daemons.

It is an HTTP CONNECT proxy, which gRPC can dial through by itself. It needs a password made from
the token, and leads only to the gRPC addresses of the masters and of the nodes that they know.
Given MINIHADOOP_HDFS_ADDRESS, the address that leads to its port 8020, it also relays hdfs://.
"""

import asyncio
import base64
import hmac
import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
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

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def main(daemon: Daemon) -> None:
    daemon.run(serve(daemon))


@asynccontextmanager
async def serve(daemon: Daemon) -> AsyncIterator[None]:
    config = daemon.config
    tunnel = Tunnel(tunnel_login(config), partial(is_daemon_address, config))
    server = await asyncio.start_server(
        lambda *client: daemon.spawn(tunnel.carry(*client)),
        config.bind or "127.0.0.1",
        config.tunnel_port,
        limit=_MAX_REQUEST_SIZE,
    )
    if public_address := os.environ.get("MINIHADOOP_HDFS_ADDRESS"):
        await relay_clients(daemon, public_address, _pump)
    log.info("the tunnel listens on port %d", config.tunnel_port)
    with closing(server):
        yield


class _Refused(Exception):
    def __init__(self, status: HTTPStatus) -> None:
        self.status = status


class Tunnel:
    def __init__(self, login: str, is_allowed: Callable[[str], bool]) -> None:
        self._credentials = b"Basic " + base64.b64encode(login.encode())
        self._is_allowed = is_allowed

    async def carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Serve one client's connection to its end."""
        with closing(writer), suppress(OSError, EOFError):
            try:
                async with asyncio.timeout(_HANDSHAKE_S):
                    far_reader, far_writer = await self._connect(reader)
            except _Refused as refusal:
                writer.write(_response(refusal.status))
                return
            writer.write(_response(HTTPStatus.OK))
            await asyncio.gather(_pump(reader, far_writer), _pump(far_reader, writer))

    async def _connect(self, reader: asyncio.StreamReader) -> Streams:
        try:
            request, *lines = (await reader.readuntil(b"\r\n\r\n")).split(b"\r\n")
            method, target, _ = request.decode("ascii").split(" ")
        except (asyncio.LimitOverrunError, ValueError):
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
            return await asyncio.open_connection(*split_address(target), limit=_CHUNK_SIZE)
        except (OSError, MiniHadoopError):
            raise _Refused(HTTPStatus.BAD_GATEWAY) from None


def _response(status: HTTPStatus) -> bytes:
    return f"HTTP/1.1 {status.value} {status.phrase}\r\n\r\n".encode()


async def _pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with closing(sink), suppress(OSError):
        while data := await source.read(_CHUNK_SIZE):
            sink.write(data)
            await sink.drain()

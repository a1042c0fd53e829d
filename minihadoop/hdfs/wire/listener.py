"""Accepting connections from Hadoop's clients, and deciding who is let in."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from google.protobuf.message import Message

from minihadoop.common.daemon import Daemon
from minihadoop.common.errors import ConfigError
from minihadoop.common.peers import is_own_user
from minihadoop.hdfs.wire import framing
from minihadoop.hdfs.wire.framing import Malformed

log = logging.getLogger(__name__)

M = TypeVar("M", bound=Message)

# How long a new connection, or one between two requests for blocks, may stay silent.
SILENCE_S = 60.0
REFUSAL = (
    "Only the cluster's own user on its machine may use hdfs://. To let in everyone who can "
    "connect, set `auth: simple` in the cluster's config (under compose, MINIHADOOP_AUTH=simple)."
)

_BUFFER_SIZE = 1 << 20
_BACKLOG = 1024


@dataclass(frozen=True, slots=True)
class Link:
    """A client's connection. One that is not `admitted` is only ever told why."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    host: str
    admitted: bool
    # The first byte that the client sent, which tells the protocols apart.
    opening: bytes

    async def receive(self, kind: type[M]) -> M:
        prefix = await self.reader.readexactly(1)
        while prefix[-1] & 0x80 and len(prefix) < framing.MAX_VARINT_SIZE:
            prefix += await self.reader.readexactly(1)
        return framing.parse(kind, await self.reader.readexactly(framing.read_size(prefix)[0]))

    async def send(self, *parts: bytes | memoryview) -> None:
        for part in parts:
            if self.writer.is_closing():
                raise ConnectionResetError
            self.writer.write(part)
        await self.writer.drain()


async def listen(
    daemon: Daemon, host: str, port: int, serve: Callable[[Link], Awaitable[None]]
) -> int:
    """Run `serve` for each connection until the daemon stops. Returns the port."""

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ends = writer.get_extra_info("sockname"), writer.get_extra_info("peername")
        with closing(writer):
            try:
                writer.get_extra_info("socket").setsockopt(
                    socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1
                )
                async with asyncio.timeout(SILENCE_S):
                    opening = await reader.readexactly(1)
                admitted = daemon.config.auth == "simple" or await asyncio.to_thread(
                    is_own_user, *ends
                )
                await serve(Link(reader, writer, ends[1][0], admitted, opening))
            except (OSError, EOFError):
                pass  # the client has left
            except Malformed as error:
                log.warning("Closed a connection from %s: %s", ends[1][0], error)
            except Exception:
                log.exception("A connection from %s failed", ends[1])

    async def keep_open() -> None:
        with closing(server):
            await asyncio.Event().wait()

    host = daemon.config.bind or host
    try:
        # One socket, so that a name with several addresses still has one port.
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        bound = socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        raise ConfigError(
            f"Cannot listen for hdfs:// on {host}:{port}: {error.strerror}. Stop what uses the "
            "port, or choose another in the config (`hdfs.port`, or a node's `transfer_port`)."
        ) from None

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # asyncio does this only for the sockets that it has made itself.
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        daemon.spawn(converse(reader, writer))

    server = await asyncio.start_server(accept, sock=bound, limit=_BUFFER_SIZE, backlog=_BACKLOG)
    daemon.spawn(keep_open())
    return int(bound.getsockname()[1])

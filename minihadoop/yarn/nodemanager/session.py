"""The NodeManager's session with the ResourceManager."""

import asyncio
import logging
import shutil
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from minihadoop.common.daemon import Daemon
from minihadoop.common.errors import MiniHadoopError, Unauthenticated
from minihadoop.common.rpc import aio_channel
from minihadoop.proto.yarn_pb2_grpc import SessionsStub
from minihadoop.yarn import wire
from minihadoop.yarn.mailbox import Mailbox
from minihadoop.yarn.messages import (
    EndApplication,
    FromNode,
    Goodbye,
    Launch,
    NodeHello,
    NodeStatus,
    NodeWelcome,
    Stop,
    ToNode,
)
from minihadoop.yarn.model import NodeInfo
from minihadoop.yarn.nodemanager.containers import Containers
from minihadoop.yarn.nodemanager.folders import Folders
from minihadoop.yarn.nodemanager.gathering import Gatherer

log = logging.getLogger(__name__)

_RETRY_S = (0.02, 0.25)
_GOODBYE_WAIT_S = 0.5


class Session:
    def __init__(
        self,
        daemon: Daemon,
        node: NodeInfo,
        folders: Folders,
        containers: Containers,
        gatherer: Gatherer,
    ) -> None:
        self._config = daemon.config
        self._node = node
        self._folders = folders
        self._containers = containers
        self._gatherer = gatherer
        self._mailbox = Mailbox[FromNode]()
        self._leaving = False
        self._registered = False
        self._last_error = ""
        containers.on_change = lambda change: self._mailbox.put(change)

    def problem(self) -> str:
        if self._registered:
            return ""
        return f"Not yet registered with the ResourceManager. {self._last_error}".strip()

    async def keep(self) -> None:
        """Containers run on while the ResourceManager is away."""
        pause_s = _RETRY_S[0]
        while not self._leaving:
            try:
                await self._converse()
            except Unauthenticated:
                raise
            except MiniHadoopError as error:
                if str(error) != self._last_error:
                    log.info("%s", error)
                self._last_error = str(error)
            pause_s = _RETRY_S[0] if self._registered else min(pause_s * 1.5, _RETRY_S[1])
            self._registered = False
            await asyncio.sleep(0 if self._leaving else pause_s)

    async def leave(self, keeping: "asyncio.Task[None]") -> None:
        """Say goodbye, so that masters need not wait to hear that their containers are gone."""
        self._leaving = True
        self._mailbox.put(Goodbye())
        self._mailbox.close()
        await asyncio.wait([keeping], timeout=_GOODBYE_WAIT_S if self._registered else 0)
        keeping.cancel()

    async def _converse(self) -> None:
        # A new channel each time has no back-off of its own to wait out.
        address = self._config.addresses("resourcemanager")
        async with aio_channel(self._config, address, "ResourceManager", retry=False) as channel:
            call = SessionsStub(channel).Node()
            containers, self._mailbox = self._containers, Mailbox()
            applications = self._folders.applications()
            hello = NodeHello(self._node, containers.running(), containers.finished(), applications)
            sending = asyncio.create_task(self._send(call, hello))
            try:
                async for batch in call:
                    for order in wire.unbatch(batch):
                        await self._obey(order)
            finally:
                sending.cancel()

    async def _send(self, call: Any, hello: NodeHello) -> None:
        mailbox, status = self._mailbox, self._status()
        messages: list[FromNode] = [hello, status]
        with suppress(MiniHadoopError):  # the reader meets the same error
            while True:
                for batch in wire.batches(map(wire.envelope, messages)):
                    await call.write(batch)
                if mailbox.closed and Goodbye() in messages:
                    await call.done_writing()
                    return
                messages = await mailbox.take(self._config.yarn.heartbeat_s)
                if status != (status := self._status()):
                    messages.insert(0, status)

    async def _obey(self, order: ToNode) -> None:
        match order:
            case NodeWelcome(incarnation, unwanted):
                self._node = replace(self._node, incarnation=incarnation)
                await self._containers.kill(set(unwanted).__contains__, "Nobody wants it any more.")
                self._registered, self._last_error = True, ""
                log.info("Registered with the ResourceManager")
            case Launch() if not self._leaving:
                self._containers.launch(order)
            case Stop():
                self._containers.stop(order)
            case EndApplication():
                self._gatherer.end(order)

    def _status(self) -> NodeStatus:
        problem = ""
        try:
            if shutil.disk_usage(self._folders.root).free < self._config.yarn.min_free_disk:
                problem = f"The disk of {self._folders.root} has less than yarn.min_free_disk free."
        except OSError as error:
            problem = f"Cannot use {self._folders.root}: {error.strerror}."
        return NodeStatus(problem, self._containers.resident_mb)

"""The NameNode's dealings with DataNodes, and the background work that leads to them."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from typing import Any, ClassVar

from minihadoop.common.daemon import Daemon
from minihadoop.common.errors import MiniHadoopError
from minihadoop.common.rpc import Context, aio_channel
from minihadoop.hdfs.errors import CorruptReplica, NodeRefused, NoSuchReplica
from minihadoop.hdfs.namenode.keeper import Keeper
from minihadoop.hdfs.namenode.leases import Recovery
from minihadoop.proto.datanode_pb2 import Block, ReopenRequest
from minihadoop.proto.datanode_pb2_grpc import DataNodeStub
from minihadoop.proto.namenode_admin_pb2 import Commands, NodeMessage, Term

log = logging.getLogger(__name__)


class Steward:
    SERVICE: ClassVar[str] = "minihadoop.hdfs.DataNodeRegistry"

    def __init__(self, daemon: Daemon, keeper: Keeper, term: Term | None = None) -> None:
        self._term = term
        self._daemon = daemon
        self._keeper = keeper
        self._core = keeper.core
        self._mailboxes: dict[int, asyncio.Queue[Commands]] = {}  # by session

    def start(self) -> None:
        for loop in (self._work(), self._keep_time(), self._keep_checkpoints()):
            self._daemon.spawn(loop)

    async def Attend(self, messages: AsyncIterator[NodeMessage], context: Context) -> None:
        membership, messages = self._core.membership, aiter(messages)
        greeting = (await anext(messages)).greeting
        mailbox: asyncio.Queue[Commands] = asyncio.Queue()
        node, session, sender = None, 0, None

        def greet() -> None:
            nonlocal node, session
            node = membership.greet(greeting)
            session = node.session
            if self._term:
                self._core.namespace.nodes.commands(node).term.CopyFrom(self._term)
            self._mailboxes[session] = mailbox

        async def send() -> None:
            with suppress(Exception):  # a broken stream ends the receiving side too
                while True:
                    await context.write(await mailbox.get())

        try:
            await self._keeper.act(greet)
            assert node
            log.info("%s registered from %s", node.name, node.endpoint.address)
            sender = asyncio.create_task(send())
            async for message in messages:
                membership.hear(node, session, message)
                if message.report_done:
                    self._core.safety.update()
                if self._core.namespace.nodes.outbox or self._core.has_work:
                    self._keeper.stirred.set()
        except NodeRefused as refusal:
            log.error("%s", refusal)
            raise
        finally:
            if sender:
                sender.cancel()
            if node:
                membership.disconnected(node, session)
                del self._mailboxes[session]

    async def tick(self) -> None:
        for recovery in await self._keeper.act(self._core.tick):
            self._daemon.spawn(self._recover(recovery))

    async def _keep_time(self) -> None:
        while True:
            await asyncio.sleep(self._core.config.heartbeat_s / 2)
            for node in self._core.membership.bury_silent():
                log.warning("%s is dead; its blocks will be copied from other nodes", node.name)
            await self.tick()
            self._keeper.stirred.set()

    async def _keep_checkpoints(self) -> None:
        while True:
            await asyncio.sleep(self._core.config.heartbeat_s)
            self._core.spread_checkpoint()
            if self._keeper.checkpoint_due and not self._core.safety.starting:
                try:
                    await self._keeper.checkpoint()
                except OSError as error:
                    log.error("Cannot save a checkpoint; the journal has everything: %s", error)

    async def _work(self) -> None:
        core, keeper, nodes = self._core, self._keeper, self._core.namespace.nodes
        while True:
            await keeper.stirred.wait()
            keeper.stirred.clear()
            core.work()
            outbox, nodes.outbox = nodes.outbox, {}
            deliveries = [(self._mailboxes.get(node.session), outbox[node]) for node in outbox]
            await keeper.sync()
            for mailbox, commands in deliveries:
                if mailbox:
                    mailbox.put_nowait(commands)
            keeper.announce_step()
            if core.has_work:
                keeper.stirred.set()
                await asyncio.sleep(0.001)  # calls go first

    async def _recover(self, recovery: Recovery) -> None:
        config, leases, block = self._daemon.config, self._core.leases, recovery.block
        timeout_s = config.hdfs.io_timeout_s
        sizes: dict[str, int] = {}
        sealed: list[str] = []

        async def reopen(name: str, stub: Any) -> None:
            old = Block(id=block.id, stamp=block.stamp)
            request = ReopenRequest(block=old, new_stamp=recovery.stamp)
            try:
                sizes[name] = (await stub.Reopen(request, timeout=timeout_s)).size
            except (NoSuchReplica, CorruptReplica):
                sizes[name] = 0
            except (MiniHadoopError, OSError) as error:
                log.warning("Cannot reopen block %d on %s: %s", block.id, name, error)

        async def seal(name: str, stub: Any, size: int) -> None:
            try:
                await stub.Seal(
                    Block(id=block.id, stamp=recovery.stamp, size=size), timeout=timeout_s
                )
                sealed.append(name)
            except (MiniHadoopError, OSError) as error:
                log.warning("Cannot seal block %d on %s: %s", block.id, name, error)

        async with AsyncExitStack() as channels:
            stubs = {}
            for node in recovery.nodes:
                channel = aio_channel(config, node.address, f"DataNode {node.name}", retry=False)
                stubs[node.name] = DataNodeStub(await channels.enter_async_context(channel))
            await asyncio.gather(*(reopen(name, stub) for name, stub in stubs.items()))
            if size := leases.agree(recovery, sizes):
                whole = [name for name in sizes if sizes[name] >= size]
                await asyncio.gather(*(seal(name, stubs[name], size) for name in whole))
        await self._keeper.act(lambda: leases.conclude(recovery, size, sealed))
        log.info("Recovery of block %d: size %s on %s", block.id, size, ", ".join(sealed) or "none")
        self._keeper.stirred.set()

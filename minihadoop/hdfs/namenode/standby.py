"""A NameNode that is not the active one: it replays the journal, hears the DataNodes and writes
the checkpoints.

What it knows of replicas is only a head start. Reports and entries reach it in any order, and it
drops every command. So when it takes over, each DataNode reports afresh, and no replica is
trimmed before the nodes that are to keep it have done so.
"""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import AsyncIterator
from typing import ClassVar

from minihadoop.common.daemon import Daemon
from minihadoop.common.errors import Standby
from minihadoop.common.failover.journal import EtcdJournal
from minihadoop.common.rpc import Context
from minihadoop.hdfs.namenode import edits, image
from minihadoop.hdfs.namenode.core import Core, replay
from minihadoop.hdfs.namenode.keeper import next_serial, rest_after_checkpoint_s
from minihadoop.hdfs.namenode.nodes import DataNode
from minihadoop.hdfs.namenode.steward import Steward
from minihadoop.proto.namenode_admin_pb2 import Commands, NodeMessage

log = logging.getLogger(__name__)

_EARLY_REPLICAS_KEPT = 100_000


class Follower:
    SERVICE: ClassVar[str] = Steward.SERVICE

    def __init__(self, daemon: Daemon, core: Core, journal: EtcdJournal) -> None:
        self._daemon = daemon
        self._core = core
        self._nodes = core.namespace.nodes
        self._journal = journal
        self._sessions: set[asyncio.Task[None]] = set()
        # The nodes that have reported blocks of which the journal has not yet told.
        self._early: OrderedDict[int, int] = OrderedDict()
        self._storing: asyncio.Task[None] | None = None
        self._checkpoint_due_at = daemon.clock() + core.config.checkpoint_period_s

    async def follow(self) -> None:
        core, blocks = self._core, self._core.namespace.blocks
        transactions = [edits.decode(entry) for entry in await self._journal.read_on()]
        replay(core.namespace, core.calls, transactions)
        for edit in (edit for transaction in transactions for edit in transaction.edits):
            if isinstance(edit, edits.CreateFile):
                holders, block = self._early.pop(edit.block_id, 0), blocks.by_id.get(edit.block_id)
                if block and block.id not in blocks.open:
                    block.holders |= holders & ~blocks.damaged.get(block.id, 0)
        self._nodes.outbox.clear()
        core.forget_old_calls()
        core.membership.bury_silent()
        core.safety.threshold_waived |= any(transaction.call_id for transaction in transactions)
        core.safety.update()
        if self._checkpoint_due:
            await self._checkpoint()

    def metrics(self) -> dict[str, float]:
        """Beside the DataNodes' own counts, this shows whether their reports are arriving."""
        heard = sum(node.usage.blocks for node in self._nodes if node.connected)
        return {"ha_active": False, "reported_replicas": heard}

    async def Attend(self, messages: AsyncIterator[NodeMessage], context: Context) -> None:
        session = asyncio.create_task(self._hear(aiter(messages), context))
        self._sessions.add(session)
        try:
            await asyncio.wait([session])
        finally:
            session.cancel()
            self._sessions.discard(session)
        if not session.cancelled():
            session.result()

    async def dismiss_nodes(self) -> list[DataNode]:
        """End every session, so that its node begins a new one. Gives the nodes that had one."""
        present = [node for node in self._nodes if node.connected]
        for session in self._sessions:
            session.cancel()
        await asyncio.gather(*self._sessions, return_exceptions=True)
        self._nodes.outbox.clear()
        return present

    async def _hear(self, messages: AsyncIterator[NodeMessage], context: Context) -> None:
        membership, greeting = self._core.membership, (await anext(messages)).greeting
        known = self._nodes.by_name.get(greeting.endpoint.name)
        if self._journal.epoch or not known or known.rack != greeting.endpoint.rack:
            raise Standby("The standby NameNode waits until the active one has met this node.")
        node = membership.greet(greeting)
        session = node.session
        try:
            await context.write(Commands(cluster_id=self._nodes.outbox.pop(node).cluster_id))
            async for message in messages:
                membership.hear(node, session, message)
                self._note_early(node, self._nodes.outbox.pop(node, Commands()))
                if message.report_done:
                    await context.write(Commands(report_taken=True))
        finally:
            membership.disconnected(node, session)

    def _note_early(self, node: DataNode, withheld: Commands) -> None:
        """A small file is stored before it is journaled, so its block seems one to delete."""
        for block_id in withheld.delete:
            self._early[block_id] = self._early.get(block_id, 0) | node.bit
        while len(self._early) > _EARLY_REPLICAS_KEPT:
            self._early.popitem(last=False)

    @property
    def _checkpoint_due(self) -> bool:
        journal = self._journal
        if journal.view.leader in ("", self._daemon.node.name) or not journal.caught_up:
            return False  # taking over comes first
        overdue = journal.has_backlog and self._daemon.clock() >= self._checkpoint_due_at
        return not self._storing and (journal.wants_checkpoint or overdue)

    async def _checkpoint(self) -> None:
        """Replay waits while the pages are made, and goes on while they are stored."""
        core, blocks, clock = self._core, self._core.namespace.blocks, self._daemon.clock
        serial = next_serial(core)
        # A restore spares the blocks from this id on, and the active NameNode's next is unknown.
        next_id, blocks.next_id = blocks.next_id, max(blocks.by_id, default=0) + 1
        saving, started_at = image.save(core.namespace, core.calls, serial), clock()
        pages, blocks.next_id = [next(saving)], next_id
        for page in saving:
            pages.append(page)
            await asyncio.sleep(0.001)
        self._checkpoint_due_at = clock() + rest_after_checkpoint_s(core, clock() - started_at)
        core.checkpoint_serial = serial
        self._storing = self._daemon.spawn(self._store(pages, self._journal.cut()))

    async def _store(self, pages: list[bytes], next_slot: int) -> None:
        try:
            await self._journal.write_checkpoint(pages, next_slot)
            log.info("Saved a checkpoint of %d files", image.read_header(pages[0]).files)
        except OSError as error:
            log.error("Cannot save a checkpoint; the journal has everything: %s", error)
        self._storing = None

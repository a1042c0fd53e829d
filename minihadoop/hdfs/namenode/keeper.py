"""Runs the core against its journal. Nothing leaves the NameNode, be it an answer, an error or
a command, before all that it rests on is durable."""

import asyncio
import errno
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from google.protobuf.message import Message

from minihadoop.common.audit import AuditLog
from minihadoop.common.daemon import Daemon
from minihadoop.common.journal import Journal, JournalError
from minihadoop.hdfs import heap
from minihadoop.hdfs.namenode import edits, image
from minihadoop.hdfs.namenode.audit import events_of
from minihadoop.hdfs.namenode.core import Core
from minihadoop.hdfs.namenode.edits import Outcome
from minihadoop.hdfs.namenode.permissions import User
from minihadoop.proto.namenode_pb2 import Caller

log = logging.getLogger(__name__)

Reply = TypeVar("Reply", bound=Message)
Result = TypeVar("Result")

# Changes wait while a checkpoint is taken, so one is taken at most this share of the time.
_CHECKPOINT_DUTY = 1 / 300


def next_serial(core: Core) -> int:
    return max(core.checkpoint_serial + 1, time.time_ns() // 1_000_000)


def rest_after_checkpoint_s(core: Core, took_s: float) -> float:
    return max(core.config.checkpoint_period_s, took_s / _CHECKPOINT_DUTY)


class Keeper:
    FULL = (
        "The NameNode's disk is full, so it accepts only deletions. Free some space there, for "
        "example with `hdfs dfs -rm -skipTrash`"
    )

    def __init__(
        self, daemon: Daemon, core: Core, journal: Journal, audit: AuditLog | None
    ) -> None:
        self.core = core
        self.journal = journal
        self.transactions = 0
        # Set when the core may have background work or commands.
        self.stirred = asyncio.Event()
        self._daemon = daemon
        self._audit = audit
        self._thawed = asyncio.Event()
        self._thawed.set()
        self._stepped = asyncio.Event()
        self._checkpointing = asyncio.Lock()
        self._checkpointed = -1  # `transactions` at the last checkpoint; replay may have had some
        self._checkpoint_due_at = daemon.clock() + core.config.checkpoint_period_s

    @property
    def frozen(self) -> bool:
        return not self._thawed.is_set()

    async def read(self, caller: Caller, question: Callable[[User], Result]) -> Result:
        try:
            return question(self.core.users.named(caller.user))
        finally:
            await self.sync()

    async def change(
        self,
        caller: Caller,
        reply_type: type[Reply],
        action: Callable[[User], Reply | None],
        *,
        frees_space: bool = False,
        in_safe_mode: bool = False,
    ) -> Reply:
        """Run `action` once, however often its call is retried, and journal what it did."""
        async with self._transaction(caller.user) as outcomes:
            if earlier := self.core.calls.get(caller.call_id):
                return _repeat(earlier, reply_type)
            if not in_safe_mode:
                self.core.safety.require_off()
            if not frees_space and self.journal.low_on_space:
                raise OSError(errno.ENOSPC, self.FULL)
            now_ms = self.core.namespace.time_ms
            try:
                reply = action(self.core.users.named(caller.user)) or reply_type()
            except OSError as error:
                if error.errno:
                    failure = errno.errorcode[error.errno], error.strerror or "", error.filename
                    outcomes[caller.call_id] = Outcome(
                        now_ms, b"", (*failure[:2], failure[2] or "")
                    )
                if isinstance(error, PermissionError):
                    self.audit(caller.user, op="denied", path=error.filename, why=error.strerror)
                raise
            outcomes[caller.call_id] = Outcome(now_ms, reply.SerializeToString())
            return reply

    async def act(self, action: Callable[[], Result]) -> Result:
        """Run something of the NameNode's own that may edit."""
        async with self._transaction("(namenode)"):
            return action()

    async def sync(self) -> None:
        try:
            await self.journal.sync()
        except JournalError as error:
            self._daemon.stop(error)  # memory is ahead of the disk, so nothing more can be served
            raise

    def set_safe_mode(self, caller: Caller, on: bool) -> None:
        self.core.users.named(caller.user).require_super("switch safe mode")
        safety = self.core.safety
        safety.manual, safety.starting = on, safety.starting and on
        self.audit(caller.user, op="safe_mode", on=on)
        self.stirred.set()

    def audit(self, user: str, **event: object) -> None:
        if self._audit:
            self._audit.note(user, time.time_ns() // 1_000_000, event)

    def announce_step(self) -> None:
        self._stepped.set()
        self._stepped = asyncio.Event()

    async def wait_for(self, condition: Callable[[], bool], timeout_s: float) -> None:
        """Wait until a step of background work has made `condition` true, or time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                while not condition():
                    await self._stepped.wait()
        await self.sync()

    @property
    def checkpoint_due(self) -> bool:
        overdue = self._daemon.clock() >= self._checkpoint_due_at
        return self.journal.wants_checkpoint or (overdue and self._checkpointed < self.transactions)

    async def checkpoint(self) -> None:
        """Changes wait while the pages are made. Reads and heartbeats go on between pages."""
        core, clock = self.core, self._daemon.clock
        async with self._checkpointing:
            serial = next_serial(core)
            pages, started_at = [], clock()
            self._thawed.clear()
            try:
                for page in image.save(core.namespace, core.calls, serial):
                    pages.append(page)
                    await asyncio.sleep(0.001)
            finally:
                self._thawed.set()
            rest_s = rest_after_checkpoint_s(core, clock() - started_at)
            self._checkpoint_due_at, covered = clock() + rest_s, self.transactions
            await self.journal.checkpoint(pages)
            pages.clear()
            heap.release_freed_buffers()
            core.checkpoint_serial, self._checkpointed = serial, covered
            core.spread_checkpoint()
            self.stirred.set()
            log.info("Saved a checkpoint of %d files", core.namespace.root.files)

    @asynccontextmanager
    async def _transaction(self, user: str) -> AsyncIterator[dict[bytes, Outcome]]:
        """The body must not await. It may leave an outcome to be kept for its call."""
        while self.frozen:
            await self._thawed.wait()
        self.core.namespace.time_ms = time.time_ns() // 1_000_000
        outcomes: dict[bytes, Outcome] = {}
        try:
            yield outcomes
        finally:
            if transaction := self.core.commit(*(outcomes.popitem() if outcomes else ())):
                self.journal.append(edits.encode(transaction))
                self.transactions += 1
                if self._audit:
                    self._audit.note(user, transaction.time_ms, *events_of(transaction))
            await self.sync()
            if self.core.namespace.nodes.outbox or self.core.has_work:
                self.stirred.set()


def _repeat(outcome: Outcome, reply_type: type[Reply]) -> Reply:
    if outcome.failure:
        name, message, path = outcome.failure
        raise OSError(getattr(errno, name), message, path or None)
    return reply_type.FromString(outcome.reply)

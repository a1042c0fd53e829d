"""A journal in etcd. A standby reads it; the active master writes it under its epoch."""

import asyncio
import errno
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator, Sequence

from minihadoop.common.failover.errors import EtcdAway, StartOver
from minihadoop.common.failover.etcd import Etcd
from minihadoop.common.failover.store import (
    Batches,
    Checkpoint,
    Content,
    Keys,
    Store,
    View,
    to_slots,
)

_MIN_REPLAY_SIZE = 4 << 20  # compressed
# What etcd spends on a key besides its value.
_SLOT_OVERHEAD = 150
# While space is low, checkpoints are what frees it. They come no more often than this.
_CRAMPED_CHECKPOINT_S = 2.0


class EtcdJournal:
    def __init__(self, etcd: Etcd, keys: Keys, name: str) -> None:
        self.store = Store(etcd, keys)
        self.view = View("", [], None, 0, [], False)  # the latest seen
        self.id = ""
        self.epoch = 0  # 0 while standing by
        self.caught_up = True  # whether the last read reached the journal's end
        self.confirmed_at = 0.0  # when etcd last vouched for the epoch
        self._etcd = etcd
        self._keys = keys
        self._name = name
        self._loaded = Content([], [])
        self._batches = Batches()
        self._next_slot = 0
        self._pending: list[bytes] = []
        self._unwritten: list[tuple[int, bytes]] = []  # slots
        self._round: asyncio.Task[None] | None = None
        self._rounds_begun = self._rounds_done = 0
        self._failure: StartOver | None = None
        # The number and size of each slot that no checkpoint covers.
        self._backlog: deque[tuple[int, int]] = deque()
        self._backlog_size = self._used_size = 0
        self._checkpointed_at = 0.0

    async def load(self) -> None:
        """Fetch what `recover` gives."""
        checkpoint, content = await self._fetch_image()
        self.id, self._next_slot, self._batches = (
            checkpoint.journal,
            checkpoint.next_slot,
            Batches(),
        )
        self._backlog, self._backlog_size = deque(), 0
        self.caught_up = False
        while not self.caught_up:
            content.entries.extend(await self.read_on())
        self._loaded = content

    def recover(self) -> tuple[Iterator[bytes], Iterator[bytes]]:
        content, self._loaded = self._loaded, Content([], [])
        return iter(content.pages), iter(content.entries)

    async def look(self) -> View:
        self._note(await asyncio.to_thread(self.store.view))
        return self.view

    async def read_on(self) -> list[bytes]:
        """The next entries: all that there are, if `caught_up` afterwards."""
        self._note(await asyncio.to_thread(self.store.view, self._next_slot))
        self.caught_up, entries = not self.view.has_more_slots, []
        for slot in self.view.slots:
            entries += self._batches.add(slot, self._keys.slot(self._next_slot))
            self._count_slot(slot)
        return entries

    async def measure(self) -> None:
        self._used_size = await asyncio.to_thread(self._etcd.used_size)

    def lead(self, epoch: int) -> None:
        """Write from now on. All entries must have been read since `epoch` was won."""
        self.epoch = epoch

    @property
    def has_standby(self) -> bool:
        return any(member != self._name for member in self.view.members)

    def append(self, entry: bytes) -> None:
        self._pending.append(entry)

    async def sync(self) -> None:
        """Also proves that this master was still active at some moment after the call.

        So whatever waits for it, be it a read or a command, is fenced like a write.
        """
        wanted = self._rounds_begun + 1
        while self._rounds_done < wanted:
            if self._failure:
                raise self._failure
            self._round = self._round or asyncio.create_task(self._run_round())
            await asyncio.shield(self._round)

    @property
    def has_backlog(self) -> bool:
        return bool(self._backlog)

    @property
    def wants_checkpoint(self) -> bool:
        if time.monotonic() - self._checkpointed_at < _CRAMPED_CHECKPOINT_S:
            return False
        enough = min(max(_MIN_REPLAY_SIZE, self._image_size // 4), self._etcd.quota // 8)
        return self._backlog_size > (0 if self.low_on_space else enough)

    @property
    def low_on_space(self) -> bool:
        """The next image must fit beside the current one."""
        return self._used_size + self._image_size > self._etcd.quota * 0.8

    async def checkpoint(self, pages: Sequence[bytes]) -> None:
        await self.write_checkpoint(pages, self.cut())

    def cut(self) -> int:
        """End the batch under way, and give the slot that follows every entry so far."""
        if self._pending:
            entries, self._pending = self._pending, []
            for slot in to_slots(entries):
                self._unwritten.append((self._next_slot, slot))
                self._count_slot(slot)
        return self._next_slot - (0 if self.epoch else len(self._batches.parts))

    async def write_checkpoint(self, pages: Sequence[bytes], next_slot: int) -> None:
        if self.epoch:
            await self.sync()
        keep_log = bool(self.epoch) and self.has_standby and not self.low_on_space
        try:
            await asyncio.to_thread(
                self.store.write_checkpoint, self.id, pages, next_slot, keep_log=keep_log
            )
            await self.look()
        except EtcdAway as error:
            raise OSError(errno.EIO, str(error)) from None
        finally:
            self._checkpointed_at = time.monotonic()

    async def last_checkpoint(self) -> AsyncIterator[bytes]:
        for page in (await self._fetch_image())[1].pages:
            yield page

    def close(self) -> None:
        self._failure = self._failure or StartOver("This master is no longer the active one.")

    @property
    def _image_size(self) -> int:
        return self.view.checkpoint.size if self.view.checkpoint else 0

    async def _fetch_image(self) -> tuple[Checkpoint, Content]:
        while True:
            checkpoint = (await self.look()).checkpoint
            assert checkpoint
            if content := await asyncio.to_thread(self.store.read_image, checkpoint):
                return checkpoint, content

    def _note(self, view: View) -> None:
        self.view = view
        if self.id and (not view.checkpoint or view.checkpoint.journal != self.id):
            raise StartOver("The journal in etcd has been replaced.")
        while view.checkpoint and self._backlog and self._backlog[0][0] < view.checkpoint.next_slot:
            self._backlog_size -= self._backlog.popleft()[1]

    def _count_slot(self, slot: bytes) -> None:
        size = len(slot) + _SLOT_OVERHEAD
        self._backlog.append((self._next_slot, size))
        self._backlog_size += size
        self._used_size += size
        self._next_slot += 1

    async def _run_round(self) -> None:
        self._rounds_begun += 1
        self.cut()
        slots, self._unwritten, started_at = self._unwritten, [], time.monotonic()
        try:
            await asyncio.to_thread(self._write, slots)
            self._rounds_done, self.confirmed_at = self._rounds_begun, started_at
        except Exception as error:  # nobody knows what etcd holds now, so memory is given up
            self._failure = StartOver(str(error))
        finally:
            self._round = None

    def _write(self, slots: list[tuple[int, bytes]]) -> None:
        assert self.epoch
        for number, value in slots:
            self.store.append(self.epoch, number, value)
        if not slots:
            self.store.confirm(self.epoch)

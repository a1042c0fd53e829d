"""All the replicas of a DataNode. Decisions are taken on the loop, and disk work in threads."""

import asyncio
import errno
import logging
import os
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeVar
from weakref import WeakValueDictionary

from minihadoop.hdfs import checksums, replica_file
from minihadoop.hdfs.datanode.early_syncs import EarlySyncs
from minihadoop.hdfs.datanode.replica import (
    CORRUPT,
    FINISHED,
    OPEN,
    Replica,
    draft_path,
    shelve_drafts,
    write_draft,
)
from minihadoop.hdfs.datanode.volume import Volume
from minihadoop.hdfs.datanode.volumes import Volumes
from minihadoop.hdfs.errors import CorruptReplica, NoSuchReplica
from minihadoop.proto.datanode_pb2 import Block, Packet
from minihadoop.proto.namenode_admin_pb2 import Replicas

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Change = tuple[int, int, int, Replicas.State.ValueType]  # id, stamp, length, state

# These say nothing about the disk or the replica.
_PASSING = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ENOMEM)


class Feed:
    """What a NameNode has yet to hear."""

    def __init__(self) -> None:
        self.changes: list[Change] = []
        self.changed = asyncio.Event()


class ReplicaStore:
    """A caller that may be cancelled shields these methods: a thread cannot be stopped halfway."""

    def __init__(self, volumes: Volumes, io_timeout_s: float) -> None:
        self.volumes = volumes
        self.replicas: dict[int, Replica] = {}
        # What the NameNode has yet to hear, in order.
        self.feeds: list[Feed] = []  # one for each NameNode that is being told
        self._io_timeout_s = io_timeout_s
        self._guards: WeakValueDictionary[int, asyncio.Condition] = WeakValueDictionary()
        self._early_syncs = EarlySyncs()
        self._erasing = asyncio.Lock()
        self._trash: list[Replica] = []
        self._trash_waiting = asyncio.Event()
        for volume in volumes:
            try:
                self._load(volume)
            except OSError as error:
                self._drop_volume(volume, error)

    def find(self, block: Block) -> Replica:
        replica = self.replicas.get(block.id)
        if replica and replica.state == CORRUPT:
            raise CorruptReplica("it does not match its checksums")
        if not replica or replica.stamp < block.stamp or replica.length < block.size:
            raise NoSuchReplica("it is outdated" if replica else "it is not there")
        return replica

    async def read(self, block: Block, reading: Callable[[Replica], Result]) -> Result:
        """Run `reading` on a replica. If that shows it to be bad, the NameNode is told."""
        with suppress(OSError, CorruptReplica):
            return await asyncio.to_thread(reading, self.find(block))
        # A writer may have moved it meanwhile. Only under its guard does a failure prove anything.
        async with self._guard(block.id):
            replica = self.find(block)
            async with self._blaming(replica):
                return await asyncio.to_thread(reading, replica)

    async def append(self, packet: Packet, data: memoryview, verify: bool) -> None:
        """Packets may arrive in any order; each waits for its turn."""

        def is_next() -> bool:
            replica = self.replicas.get(packet.block_id)
            if replica and (replica.stamp != packet.stamp or replica.state != OPEN):
                raise NoSuchReplica("it has been closed, or given to another writer")
            if (length := replica.length if replica else 0) < packet.acknowledged:
                raise NoSuchReplica("it has been deleted, or lost in a restart")
            return length >= packet.offset

        def write(replica: Replica) -> Replica:
            if verify:
                checksums.verify(data, packet.offset, packet.sums)
            return replica.appended(data, packet.sums, packet.then)

        async with (guard := self._guard(packet.block_id)):
            if not is_next():
                await asyncio.wait_for(guard.wait_for(is_next), self._io_timeout_s)
            old = self.replicas.get(packet.block_id)
            replica = old or self._new(packet.block_id, packet.stamp, len(data))
            if replica.length != packet.offset:
                raise NoSuchReplica(f"it has {replica.length} bytes, not {packet.offset}")
            async with self._checking(replica.volume) if old else self._creating(replica):
                if packet.then in (Packet.SYNC, Packet.FINISH):
                    await self._early_syncs.settle(replica.id)
                new = await asyncio.to_thread(write, replica)
            self._advance(old, new, report=not old or new.state == FINISHED)
            guard.notify_all()
            if new.state == OPEN:
                self._early_syncs.grown(new, len(data))

    async def reopen(self, block: Block, stamp: int, cut: bool) -> Replica:
        async with (guard := self._guard(block.id)):
            # Where nothing has arrived yet, an empty replica shuts the old writer out all the same.
            old = self.find(block) if block.size or block.id in self.replicas else None
            replica = old or self._new(block.id, block.stamp, 0)
            if replica.stamp >= stamp:
                raise NoSuchReplica("a later writer has it")
            length = block.size if cut else replica.length
            async with self._blaming(old) if old else self._creating(replica):
                new = await asyncio.to_thread(replica.reopened, stamp, length)
            self._advance(old, new)
            guard.notify_all()
            return new

    async def seal(self, block: Block) -> None:
        async with self._guard(block.id):
            old = self.find(block)
            if old.stamp != block.stamp:
                raise NoSuchReplica("a later writer has it")
            if (old.state, old.length) != (FINISHED, block.size):
                async with self._blaming(old):
                    self._advance(old, await asyncio.to_thread(old.sealed, block.size))

    async def store_whole(
        self, ids: Sequence[int], sizes: Sequence[int], data: memoryview, sums: bytes
    ) -> None:
        volume = self.volumes.choose(len(data))
        replicas = [
            Replica(i, replica_file.FIRST_STAMP, size, volume)
            for i, size in zip(ids, sizes, strict=True)
        ]
        if any(block_id in self.replicas for block_id in ids):
            raise NoSuchReplica("a block of the batch is here already")

        def write() -> None:
            volume.require_room(len(data))
            offset = sums_offset = 0
            for replica in replicas:
                content = data[offset : (offset := offset + replica.length)]
                table_size = checksums.table_size(replica.length)
                table = sums[sums_offset : (sums_offset := sums_offset + table_size)]
                checksums.verify(content, 0, table)
                trailer = replica_file.trailer(replica.id, replica.length, table)
                write_draft(replica, 0, content, trailer)
            shelve_drafts(replicas)

        async with self._drafting(replicas):
            await asyncio.to_thread(write)
        for replica in replicas:
            self._advance(None, replica)

    async def store_copy(self, block: Block, pieces: AsyncIterator[memoryview]) -> None:
        """Take a block from other nodes. A bad replica here goes only once the new one is whole."""

        def write(offset: int, piece: memoryview) -> bytes:
            new.volume.require_room(len(piece))
            write_draft(new, offset, piece)
            return checksums.compute(piece)

        async with self._erasing:  # an earlier replica may have had the very same name
            await self._empty_trash()
        async with self._guard(block.id):
            with suppress(NoSuchReplica, CorruptReplica):
                self.find(block)
                self._report(block.id)
                return
            new = Replica(block.id, block.stamp, block.size, self.volumes.choose(block.size))
            offset, sums = 0, b""
            async with self._drafting([new]):
                async for piece in pieces:
                    sums += await asyncio.to_thread(write, offset, piece)
                    offset += len(piece)
                trailer = replica_file.trailer(new.id, new.length, sums)
                await asyncio.to_thread(write_draft, new, offset, trailer)
                await asyncio.to_thread(shelve_drafts, [new])
            if old := self.replicas.get(block.id):
                self._discard(old)
            self._advance(None, new)

    def confirm(self, block_ids: Iterable[int]) -> None:
        for block_id in block_ids:
            self._report(block_id)

    def delete(self, block_ids: Iterable[int]) -> None:
        """They are gone at once for every purpose. `erase_forever` frees the space."""
        for block_id in block_ids:
            if replica := self.replicas.get(block_id):
                self._discard(replica)
            self._report(block_id)

    async def erase_forever(self) -> None:
        while True:
            await self._trash_waiting.wait()
            self._trash_waiting.clear()
            async with self._erasing:
                await self._empty_trash()

    async def check_volume(self, volume: Volume, writing: bool = False) -> bool:
        try:
            await asyncio.to_thread(volume.check, writing)
        except OSError as error:
            if error.errno not in _PASSING:
                self._drop_volume(volume, error)
                return False
        return True

    def _load(self, volume: Volume) -> None:
        for replica in volume.load():
            volume.used += replica.length
            if twin := self.replicas.get(replica.id):  # from a crash amid a move, or an old disk
                loser, replica = sorted((twin, replica), key=_worth)
                loser.erase()
                loser.volume.used -= loser.length
            self.replicas[replica.id] = replica

    def _new(self, block_id: int, stamp: int, size: int) -> Replica:
        return Replica(block_id, stamp, 0, self.volumes.choose(size), OPEN)

    def _guard(self, block_id: int) -> asyncio.Condition:
        return self._guards.get(block_id) or self._guards.setdefault(block_id, asyncio.Condition())

    def _advance(self, old: Replica | None, new: Replica, report: bool = True) -> None:
        if self.replicas.get(new.id) is not old or new.volume.path in self.volumes.failures:
            self._trash.append(new)
            self._trash_waiting.set()
            raise NoSuchReplica("it was deleted meanwhile")
        self.replicas[new.id] = new
        new.volume.used += new.length - (old.length if old else 0)
        if report:
            self._report(new.id)

    def _forget(self, replica: Replica) -> None:
        del self.replicas[replica.id]
        self._early_syncs.forget(replica.id)
        replica.volume.used -= replica.length

    def _discard(self, replica: Replica) -> None:
        self._forget(replica)
        self._trash.append(replica)
        self._trash_waiting.set()

    def _report(self, block_id: int) -> None:
        if replica := self.replicas.get(block_id):
            self._announce((block_id, replica.stamp, replica.length, replica.state))
        else:
            self._announce((block_id, 0, 0, Replicas.GONE))

    def _announce(self, *changes: Change) -> None:
        for feed in self.feeds:
            feed.changes += changes
            feed.changed.set()

    async def _empty_trash(self) -> None:
        def erase(replicas: list[Replica]) -> None:
            for replica in replicas:
                try:
                    replica.erase()
                except OSError as error:
                    log.warning("Cannot delete %s: %s", replica.path, error.strerror)
            for volume in {replica.volume for replica in replicas}:
                with suppress(OSError):
                    volume.measure()

        if self._trash:
            doomed, self._trash = self._trash, []
            await asyncio.to_thread(erase, doomed)
            self._announce()

    def _drop_volume(self, volume: Volume, error: OSError) -> None:
        """Its replicas are reported gone, and left where they are."""
        self.volumes.fail(volume, error)
        for replica in [each for each in self.replicas.values() if each.volume is volume]:
            self._forget(replica)
            self._report(replica.id)
        self._announce()

    @asynccontextmanager
    async def _checking(self, volume: Volume) -> AsyncIterator[None]:
        """After a disk error, see whether the whole volume has failed."""
        try:
            yield
        except OSError as error:
            if error.errno and error.errno not in _PASSING:
                await self.check_volume(volume, writing=True)
            raise

    @asynccontextmanager
    async def _creating(self, replica: Replica) -> AsyncIterator[None]:
        """Nobody would ever delete the files of a replica whose first step failed."""
        try:
            async with self._checking(replica.volume):
                yield
        except OSError:
            with suppress(OSError):
                await asyncio.to_thread(replica.erase)
            raise

    @asynccontextmanager
    async def _drafting(self, replicas: list[Replica]) -> AsyncIterator[None]:
        try:
            async with self._checking(replicas[0].volume):
                yield
        except BaseException:
            for replica in replicas:
                with suppress(OSError):
                    os.unlink(draft_path(replica))
            raise

    @asynccontextmanager
    async def _blaming(self, replica: Replica) -> AsyncIterator[None]:
        """After a failure with a replica, report it lost or corrupt. It is never erased for it."""
        try:
            async with self._checking(replica.volume):
                yield
        except (OSError, CorruptReplica) as error:
            if (
                getattr(error, "errno", 0) in _PASSING
                or self.replicas.get(replica.id) is not replica
            ):
                raise
            log.error("The replica %s is bad: %s", replica.path, error)
            try:
                self._advance(replica, await asyncio.to_thread(replica.condemned))
            except OSError:
                if self.replicas.get(replica.id) is replica:
                    self._forget(replica)
                    self._report(replica.id)
            raise


def _worth(replica: Replica) -> tuple[bool, int, bool]:
    return replica.state != CORRUPT, replica.stamp, replica.state == FINISHED

"""A journal in a folder: `checkpoint-N` holds the first N entries, `edits-N` those after N."""

import asyncio
import errno
import logging
import os
import shutil
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import msgspec

from minihadoop.common import disk
from minihadoop.common.journal import records
from minihadoop.common.journal.interface import JournalError

log = logging.getLogger(__name__)

CHECKPOINTS_KEPT = 2
# With failover, this marks a folder whose journal is to take the place of the one in etcd.
REPLACES_ETCD_FILE = "replaces-etcd"
# Held on disk and given up when the disk fills, so that users can still delete things.
RESERVE_SIZE = 1 << 20
_MIN_REPLAY_SIZE = 16 << 20
_FULL = (errno.ENOSPC, errno.EDQUOT)
_REMEDY = "Nothing was changed. Put back a sound copy of the file, or restore from a backup."


class LocalJournal:
    def __init__(self, folder: Path) -> None:
        disk.make_folder(folder)
        self._folder = folder
        self._reserve = folder / "reserve"
        self._writer = ThreadPoolExecutor(1, "journal")
        self._checkpointing = asyncio.Lock()
        self._pending: list[bytes] = []
        self._flush: asyncio.Task[None] | None = None
        self._failure: JournalError | None = None
        self._appended = self._durable = 0
        self._replay_size = self._checkpoint_size = 0
        self._reserved = False
        # These belong to the writer thread.
        self._descriptor = -1
        self._offset = self._written = 0

    def recover(self) -> tuple[Iterator[bytes], Iterator[bytes]]:
        for draft in self._folder.glob("*.tmp"):
            draft.unlink()
        covered, pages = self._newest_sound_checkpoint()
        self._checkpoint_size = sum(map(len, pages))
        return iter(pages), self._replay(covered)

    def append(self, entry: bytes) -> None:
        self._pending.append(entry)
        self._appended += 1
        self._replay_size += len(entry)

    async def sync(self) -> None:
        wanted = self._appended
        while self._durable < wanted:
            if self._failure:
                raise self._failure
            self._flush = self._flush or asyncio.create_task(self._flush_pending())
            await asyncio.shield(self._flush)

    @property
    def wants_checkpoint(self) -> bool:
        return self._replay_size > max(_MIN_REPLAY_SIZE, self._checkpoint_size // 4)

    @property
    def low_on_space(self) -> bool:
        if not self._reserved:
            self._take_reserve()
        return not self._reserved

    async def checkpoint(self, pages: Sequence[bytes]) -> None:
        covered = self._appended
        self._replay_size, self._checkpoint_size = 0, sum(map(len, pages))
        async with self._checkpointing:
            await self.sync()
            await asyncio.get_running_loop().run_in_executor(self._writer, self._start_segment)
            await asyncio.to_thread(self._store_checkpoint, covered, pages)

    async def last_checkpoint(self) -> AsyncIterator[bytes]:
        async with self._checkpointing:
            newest = _path(self._folder, "checkpoint", self._numbers("checkpoint")[-1])
            pages = records.checkpoint_pages(newest)
        while (page := await asyncio.to_thread(next, pages, None)) is not None:
            yield page

    def close(self) -> None:
        self._writer.shutdown()
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1

    @staticmethod
    def seed(folder: Path, pages: Sequence[bytes]) -> None:
        """Make a new journal that starts from a checkpoint."""
        disk.make_folder(folder)
        disk.write_atomically(_path(folder, "edits", 0), [records.SEGMENT])
        records.write_checkpoint(_path(folder, "checkpoint", 0), pages)

    def _numbers(self, kind: str) -> list[int]:
        suffixes = (path.name.removeprefix(f"{kind}-") for path in self._folder.glob(f"{kind}-*"))
        return sorted(int(suffix) for suffix in suffixes if suffix.isdecimal())

    def _newest_sound_checkpoint(self) -> tuple[int, list[bytes]]:
        damage = None
        for number in reversed(self._numbers("checkpoint")):
            try:
                return number, records.read_checkpoint(_path(self._folder, "checkpoint", number))
            except JournalError as error:
                log.warning("%s", error)
                damage = damage or error
        if damage:
            raise JournalError(f"{damage} {_REMEDY}")
        return 0, []

    def _replay(self, covered: int) -> Iterator[bytes]:
        starts = self._numbers("edits")
        if not starts and not self._numbers("checkpoint"):
            self._start_segment()
            self._take_reserve()
            return
        count = max((start for start in starts if start <= covered), default=covered)
        for start in [start for start in starts if start >= count] or [-1]:
            if start != count:
                missing = _path(self._folder, "edits", count)
                raise JournalError(f"The journal's file {missing} is missing. {_REMEDY}")
            path = _path(self._folder, "edits", start)
            segment = records.Records(path, records.SEGMENT)
            for number, body in segment:
                if number != count:
                    raise JournalError(f"{path} lacks entries before offset {segment.end}.")
                for entry in msgspec.msgpack.decode(body, type=list[bytes]):
                    count += 1
                    if count > covered:
                        self._replay_size += len(entry)
                        yield entry
            if count < covered or not (segment.complete or (start == starts[-1] and segment.torn)):
                raise JournalError(f"{path} is damaged at offset {segment.end}. {_REMEDY}")
        self._descriptor, self._offset = os.open(path, os.O_WRONLY), segment.end
        if not segment.complete:
            log.warning("Dropping an unfinished write at offset %d of %s", segment.end, path)
            os.ftruncate(self._descriptor, segment.end)
        disk.sync(self._descriptor)  # what a killed process left in the page cache is now relied on
        self._appended = self._durable = self._written = count
        self._take_reserve()

    async def _flush_pending(self) -> None:
        entries, self._pending = self._pending, []
        try:
            await asyncio.get_running_loop().run_in_executor(self._writer, self._write, entries)
            self._durable += len(entries)
        except OSError as error:
            # After a failed sync nobody knows what the disk holds, so there is no second try.
            self._failure = JournalError(
                f"Cannot write the journal in {self._folder}: {error.strerror}. No acknowledged "
                "change is lost. Free or mend the disk, then start the daemon again."
            )
        finally:
            self._flush = None

    def _write(self, entries: list[bytes]) -> None:
        """One record a batch, so that a crash can tear only the last record."""
        record = records.encode(self._written, msgspec.msgpack.encode(entries))
        try:
            disk.write_at(self._descriptor, record, self._offset)
        except OSError as error:
            if error.errno not in _FULL or not self._reserved:
                raise
            self._reserve.unlink(missing_ok=True)
            self._reserved = False
            disk.sync_path(self._folder)  # freed space is reused only once that is durable
            disk.write_at(self._descriptor, record, self._offset)
        disk.sync(self._descriptor)
        self._offset += len(record)
        self._written += len(entries)

    def _take_reserve(self) -> None:
        with suppress(OSError):
            if not self._reserve.exists():
                if shutil.disk_usage(self._folder).free < 2 * RESERVE_SIZE:
                    return
                # Random, or a compressing file system would hold nothing back.
                disk.write_atomically(self._reserve, [os.urandom(RESERVE_SIZE)])
            self._reserved = True

    def _start_segment(self) -> None:
        path = _path(self._folder, "edits", self._written)
        if path.exists():
            return
        try:
            disk.write_atomically(path, [records.SEGMENT])
            descriptor = os.open(path, os.O_WRONLY)
        except OSError:
            path.unlink(missing_ok=True)  # writing goes on in the old segment
            raise
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor, self._offset = descriptor, len(records.SEGMENT)

    def _store_checkpoint(self, covered: int, pages: Sequence[bytes]) -> None:
        records.write_checkpoint(_path(self._folder, "checkpoint", covered), pages)
        checkpoints = self._numbers("checkpoint")
        for number in checkpoints[:-CHECKPOINTS_KEPT]:
            _path(self._folder, "checkpoint", number).unlink()
        oldest = checkpoints[-CHECKPOINTS_KEPT:][0]
        for start in [start for start in self._numbers("edits") if start <= oldest][:-1]:
            _path(self._folder, "edits", start).unlink()


def _path(folder: Path, kind: str, number: int) -> Path:
    return folder / f"{kind}-{number:019d}"

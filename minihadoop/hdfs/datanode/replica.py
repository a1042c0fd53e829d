"""A replica, and the blocking steps that take it from one state to the next.

A finished replica is one file that carries its checksums. An open one is bare data, with its
checksums in memory and a file of marks beside it. Each flush adds a mark: a length, and a digest
of the checksums up to there. After a crash the replica is as long as its last mark that holds.
"""

import os
import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from crc32c import crc32c
from msgspec import Struct
from msgspec.structs import replace

from minihadoop.common import disk
from minihadoop.hdfs import checksums, replica_file
from minihadoop.hdfs.checksums import CHUNK_SIZE
from minihadoop.proto.datanode_pb2 import Packet
from minihadoop.proto.namenode_admin_pb2 import Replicas

if TYPE_CHECKING:
    from minihadoop.hdfs.datanode.volume import Volume

FINISHED, OPEN, CORRUPT = Replicas.FINISHED, Replicas.OPEN, Replicas.CORRUPT

_MARK = struct.Struct(">QI")
_CREATE = os.O_RDWR | os.O_CREAT


class Replica(Struct, frozen=True, eq=False, gc=False):
    id: int
    stamp: int
    length: int
    volume: "Volume"
    state: Replicas.State.ValueType = FINISHED
    sums: bytes = b""  # only while it is open

    @property
    def path(self) -> str:
        if self.state == OPEN:
            return f"{self.volume.path}/open/blk_{self.id}_{self.stamp}"
        path = replica_file.path(self.volume.path, self.id, self.stamp, self.length)
        return f"{path}.corrupt" if self.state == CORRUPT else path

    @property
    def marks_path(self) -> str:
        return f"{self.volume.path}/open/marks_{self.id}"

    def read(self, offset: int, end: int) -> tuple[int, bytes, bytes]:
        """The whole chunks around a range: where they start, their bytes and their sums."""
        with disk.opened(self.path) as file:
            return replica_file.read_chunks(file, self._sums(file), self.length, offset, end)

    def read_verified(self, offset: int, end: int) -> bytes:
        start, data, sums = self.read(offset, end)
        checksums.verify(data, start, sums)
        return data[offset - start : end - start]

    def appended(self, data: memoryview, sums: bytes, then: int) -> "Replica":
        self.volume.require_room(len(data))
        table = checksums.extend(self.sums, self.length, data, sums)
        grown = replace(self, length=self.length + len(data), sums=table)
        with disk.opened(self.path, os.O_RDWR if self.length else _CREATE) as file:
            disk.write_at(file, data, self.length)
            if then == Packet.FINISH:
                return grown._finished(file)
            if then == Packet.SYNC:
                disk.sync(file)
            elif then == Packet.CONTINUE or len(data) > CHUNK_SIZE:
                disk.start_writeback(file, self.length, len(data))
        if then != Packet.CONTINUE:
            grown._mark(durable=then == Packet.SYNC)
        return grown

    def reopened(self, stamp: int, length: int) -> "Replica":
        """Open, with a new stamp and cut to `length`. A crash at any step leaves that much."""
        with disk.opened(self.path, _CREATE if self.state == OPEN else os.O_RDWR) as file:
            sums = _cut(file, self._sums(file), self.length, length)
            opened = replace(self, stamp=stamp, length=length, state=OPEN, sums=sums)
            try:
                opened._mark(durable=True)
                os.rename(self.path, opened.path)
            except OSError:
                if self.state != OPEN:
                    _remove(self.marks_path)
                raise
            disk.sync_path(os.path.dirname(opened.path))
            if self.state != OPEN:
                disk.sync_path(os.path.dirname(self.path))
            os.ftruncate(file, length)
        return opened

    def sealed(self, length: int) -> "Replica":
        opened = self.reopened(self.stamp, length)
        with disk.opened(opened.path, os.O_RDWR) as file:
            return opened._finished(file)

    def condemned(self) -> "Replica":
        """Marked on disk too, so that it is not reported as good after a restart."""
        corrupt = replace(self, state=CORRUPT, sums=b"")
        self.volume.shelf(self.id)
        os.rename(self.path, corrupt.path)
        _remove(self.marks_path)
        return corrupt

    def erase(self) -> None:
        _remove(self.path)
        if self.state == OPEN:
            _remove(self.marks_path)

    def _sums(self, file: int) -> bytes:
        return (
            self.sums if self.state == OPEN else replica_file.read_sums(file, self.id, self.length)
        )

    def _mark(self, durable: bool) -> None:
        with disk.opened(self.marks_path, _CREATE) as file:
            end = os.fstat(file).st_size // _MARK.size * _MARK.size
            disk.write_at(file, _MARK.pack(self.length, crc32c(self.sums)), end)
            if durable:
                disk.sync(file)
                disk.sync_path(os.path.dirname(self.marks_path))

    def _finished(self, file: int) -> "Replica":
        finished = replace(self, state=FINISHED, sums=b"")
        disk.write_at(file, replica_file.trailer(self.id, self.length, self.sums), self.length)
        disk.sync(file)
        shelf = self.volume.shelf(self.id)
        os.rename(self.path, finished.path)
        disk.sync_path(shelf)
        _remove(self.marks_path)
        return finished


def recover_open(volume: "Volume", block_id: int, stamp: int) -> Replica:
    """What is left of a replica that was open when the DataNode stopped."""
    replica = Replica(block_id, stamp, 0, volume, OPEN)
    try:
        with open(replica.marks_path, "rb") as marks_file:
            marks = marks_file.read()
    except FileNotFoundError:
        return replica
    with open(replica.path, "rb") as file:
        table = b"".join(map(checksums.compute, iter(lambda: file.read(16 * CHUNK_SIZE), b"")))
        size = file.tell()
        whole_marks = marks[: len(marks) // _MARK.size * _MARK.size]
        for length, digest in reversed(list(_MARK.iter_unpack(whole_marks))):
            if (
                length <= size
                and crc32c(sums := _cut(file.fileno(), table, size, length)) == digest
            ):
                return replace(replica, length=length, sums=sums)
    return replica


def write_draft(replica: Replica, offset: int, *parts: disk.Buffer) -> None:
    """Write part of a replica that arrives whole. It counts for nothing until it is shelved."""
    with disk.opened(draft_path(replica), _CREATE | (0 if offset else os.O_TRUNC)) as file:
        disk.write_at(file, b"".join(parts) if len(parts) > 1 else parts[0], offset)


def shelve_drafts(replicas: Sequence[Replica]) -> None:
    """Make whole drafts on one volume durable, and only then give them their names."""
    drafts = [draft_path(replica) for replica in replicas]
    disk.sync_files(drafts)
    shelves = set()
    for draft, replica in zip(drafts, replicas, strict=True):
        shelves.add(replica.volume.shelf(replica.id))
        os.rename(draft, replica.path)
    for shelf in shelves:
        disk.sync_path(shelf)


def draft_path(replica: Replica) -> str:
    return f"{replica.volume.path}/drafts/blk_{replica.id}"


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def _cut(file: int, sums: bytes, length: int, new_length: int) -> bytes:
    """The sums of the first `new_length` bytes. A chunk that is split is verified first."""
    if new_length == length or not new_length % CHUNK_SIZE:
        return sums[: checksums.table_size(new_length)]
    start, data, expected = replica_file.read_chunks(file, sums, length, new_length - 1, new_length)
    checksums.verify(data, start, expected)
    return sums[: checksums.table_size(start)] + checksums.compute(data[: new_length - start])

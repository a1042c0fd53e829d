"""Files that are open for writing."""

import atexit
import io
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakKeyDictionary

from minihadoop.common.disk import Buffer
from minihadoop.common.errors import Retriable
from minihadoop.hdfs.client.connection import FAILURES, Connection, caller
from minihadoop.hdfs.client.pipeline import Grant, Pipeline
from minihadoop.hdfs.client.status import locations
from minihadoop.hdfs.packets import PACKET_SIZE
from minihadoop.proto import namenode_pb2 as pb
from minihadoop.proto.datanode_pb2 import Packet


class FileWriter(io.BufferedIOBase):
    """`flush` shows readers what has been written; `sync` and `close` make it durable.

    A failure, or an exception that leaves its `with` block, takes the file back to the last flush.
    A new file that was never flushed is removed.
    """

    def __init__(
        self, grant: Grant, opened: pb.OpenedFile, appending: bool, atomic: bool = False
    ) -> None:
        self.name = grant.path
        self.mode = "ab" if appending else "wb"
        self._grant = grant
        self._block_size = opened.block_size
        self._lock = threading.RLock()
        self._buffer = bytearray()
        self._sent = opened.size
        self._kept: int | None = opened.size if appending else None
        self._synced = opened.size
        last = locations(opened.last)
        self._pipeline = Pipeline(grant, last[0], is_new=False) if last else None
        # Set while closing, when io's own call of `flush` would only cost round trips.
        self.ending = False
        self.atomic = atomic
        grant.connection.hold(grant.lease.holder)
        _unclosed[self] = os.getpid()

    @classmethod
    def create(
        cls, connection: Connection, user: str, path: str, options: pb.FileOptions, atomic: bool
    ) -> "FileWriter":
        holder = _new_holder(user)
        request = pb.CreateRequest(
            caller=caller(user), path=path, options=options, holder=holder, atomic=atomic
        )
        opened = connection.namenode.Create(request)
        lease = pb.Lease(file_id=opened.file_id, holder=holder)
        return cls(Grant(connection, user, path, lease), opened, appending=False, atomic=atomic)

    @classmethod
    def append(cls, connection: Connection, user: str, path: str) -> "FileWriter":
        request = pb.AppendRequest(caller=caller(user), path=path, holder=_new_holder(user))
        opened = connection.namenode.Append(request)
        lease = pb.Lease(file_id=opened.file_id, holder=request.holder)
        return cls(Grant(connection, user, path, lease), opened, appending=True)

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._sent + len(self._buffer)

    def write(self, data: Any) -> int:
        view = memoryview(data)
        view = view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())
        count = len(view)
        with self._lock:
            if len(self._buffer) + count < self._room() and not self.closed:
                self._buffer += view
                return count
            with self._aborting_on_failure():
                if self._buffer:
                    missing = self._room() - len(self._buffer)
                    self._buffer += view[:missing]
                    view = view[missing:]
                    self._send_buffer(Packet.CONTINUE)
                while len(view) >= (room := self._room()):
                    self._send(view[:room], Packet.CONTINUE)
                    view = view[room:]
                self._buffer += view
        return count

    def flush(self) -> None:
        if not self.ending or self.closed:
            self._flush(durable=False)

    def sync(self) -> None:
        self._flush(durable=True)

    def close(self) -> None:
        with self._lock:
            if self.closed:
                return
            with self._aborting_on_failure():
                # An append that added nothing leaves the block as it found it.
                if self._buffer or (self._pipeline and self._pipeline.unfinished):
                    self._send_buffer(Packet.FINISH)
                grant = self._grant
                grant.connection.namenode.Complete(
                    pb.CompleteRequest(
                        caller=caller(grant.user), lease=grant.lease, last_size=self._last_size()
                    )
                )
            self._end()

    def abort(self) -> None:
        """Close the file as it was at the last flush."""
        with self._lock:
            if not self.closed:
                self._end()
                grant = self._grant
                request = pb.AbortRequest(
                    caller=caller(grant.user), lease=grant.lease, keep_size=self._kept
                )
                with suppress(*FAILURES):  # then the lease runs out, to much the same effect
                    grant.connection.namenode.Abort(request)

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind:
            self.abort()
        self.close()

    def __del__(self) -> None:
        """As Python closes a forgotten file. An atomic write is never published by accident."""
        if self.atomic:
            self.abort()
        self.close()

    def _room(self) -> int:
        return min(PACKET_SIZE, self._block_size - self._sent % self._block_size)

    def _last_size(self) -> int:
        return self._pipeline.size if self._pipeline else 0

    def _send(self, data: Buffer, then: Packet.Then.ValueType) -> None:
        if not self._pipeline or self._pipeline.size == self._block_size:
            self._pipeline = Pipeline.next_block(self._grant, self._last_size(), len(data))
        self._sent += len(data)
        self._pipeline.send(data, then if self._sent % self._block_size else Packet.FINISH)

    def _send_buffer(self, then: Packet.Then.ValueType) -> None:
        data, self._buffer = self._buffer, bytearray()
        self._send(data, then)

    def _flush(self, durable: bool) -> None:
        with self._lock, self._aborting_on_failure():
            if self.tell() == (self._synced if durable else self._kept or 0):
                return
            if self._buffer or (self._pipeline and self._pipeline.unfinished):
                self._send_buffer(Packet.SYNC if durable else Packet.FLUSH)
            grant = self._grant
            request = pb.FlushRequest(
                caller=caller(grant.user),
                lease=grant.lease,
                last_size=self._last_size(),
                durable=durable,
            )
            grant.connection.namenode.Flush(request)
            self._kept, self._synced = self._sent, self._sent if durable else self._synced

    def _end(self) -> None:
        self.ending, self._buffer, self._pipeline = True, bytearray(), None
        self._grant.lender.close()
        self._grant.connection.release(self._grant.lease.holder)
        super().close()

    @contextmanager
    def _aborting_on_failure(self) -> Iterator[None]:
        if self.closed:
            raise ValueError(f"I/O operation on closed file {self.name}")
        try:
            yield
        except Retriable:
            self._end()  # the NameNode has been waited for long enough
            raise
        except BaseException:
            self.abort()
            raise


class TextWriter(io.TextIOWrapper):
    """A FileWriter in text mode."""

    def __init__(
        self, binary: FileWriter, encoding: str, errors: str | None, newline: str | None
    ) -> None:
        super().__init__(binary, encoding, errors, newline)
        self._binary = binary
        _unclosed[self] = _unclosed.pop(binary)

    @property
    def mode(self) -> str:
        return self._binary.mode[0]

    def sync(self) -> None:
        self.flush()
        self._binary.sync()

    def abort(self) -> None:
        self._binary.abort()

    def close(self) -> None:
        self._binary.ending = True
        super().close()

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind:
            self.abort()
        self.close()

    def __del__(self) -> None:
        if self._binary.atomic:
            self.abort()
        self.close()


# The writers that are still about, each with the process that opened it.
_unclosed: WeakKeyDictionary[FileWriter | TextWriter, int] = WeakKeyDictionary()


@atexit.register
def _close_forgotten_files() -> None:
    """By the time that Python would finalize them, too little of it is left to make a call."""
    for file, pid in list(_unclosed.items()):
        if pid == os.getpid():
            file.__del__()


def _new_holder(user: str) -> str:
    """Unique, and shown to a second writer so that its user can find the first."""
    return f"{user} on {socket.gethostname()} (pid {os.getpid()}, {os.urandom(6).hex()})"

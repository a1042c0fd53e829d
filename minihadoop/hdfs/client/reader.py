"""Reading: verified bytes from the nearest replica that works, or an error."""

import errno
import io
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from minihadoop.common import disk
from minihadoop.common.rpc import backoff
from minihadoop.hdfs import checksums, packets, replica_file
from minihadoop.hdfs.client.connection import FAILURES, Connection
from minihadoop.hdfs.client.status import BlockLocation, Endpoint, FileStatus, locations
from minihadoop.hdfs.errors import CorruptReplica, MissingBlock, os_error
from minihadoop.proto.datanode_pb2 import ReadRequest

Result = TypeVar("Result")

CHUNK_SIZE = 1 << 20

_READ_AHEAD = 2


class BlockReader:
    """Reads one block. Several threads may use it at once."""

    def __init__(self, connection: Connection, path: str, block: BlockLocation) -> None:
        self._connection = connection
        self._path = path
        self._block = block
        self._timeout_s = connection.config.hdfs.io_timeout_s
        # The files in which this machine may have the block, the likeliest last.
        self._files = [
            (node, replica_file.path(folder, block.block_id, block.stamp, block.length))
            for node in reversed(connection.nearest_first(block))
            if connection.is_beside(node) and not block.is_open
            for folder in node.folders
        ]

    def read_directly(self, offset: int, end: int) -> memoryview | None:
        """From this machine's disk, if it is there. Only one thread may call this."""
        block = self._block
        while self._files:
            node, path = self._files[-1]
            try:
                with disk.opened(path) as file:
                    sums = replica_file.read_sums(file, block.block_id, block.length)
                    chunks = replica_file.read_chunks(file, sums, block.length, offset, end)
                return packets.verified(*chunks, offset, end)
            except CorruptReplica:
                self._suspect(node, offset, end)
            except OSError:
                pass  # another folder has it, or the DataNode knows better where it is
            self._files.pop()
        return None

    def fetch(self, offset: int, end: int) -> memoryview:
        def fetch_from(node: Endpoint) -> memoryview:
            request = ReadRequest(block=self._block.message(), offset=offset, end=end)
            frame = self._connection.datanode(node).Read(request, timeout=self._timeout_s)
            try:
                return packets.verified_reply(frame, offset, end)
            except CorruptReplica:
                self._suspect(node, offset, end)
                raise

        return self._from_any_node(fetch_from)

    def digest(self) -> bytes:
        def ask(node: Endpoint) -> bytes:
            timeout_s = self._timeout_s * (1 + self._block.length / (128 << 20))
            return (
                self._connection.datanode(node).Digest(self._block.message(), timeout=timeout_s).md5
            )

        return self._from_any_node(ask)

    def _from_any_node(self, attempt: Callable[[Endpoint], Result]) -> Result:
        pauses = backoff(self._connection.config.hdfs.io_patience_s)
        faults: dict[str, Exception] = {}
        while True:
            for node in self._connection.nearest_first(self._block):
                try:
                    return attempt(node)
                except FAILURES as error:
                    faults[node.name] = error
                    self._connection.doubt(node)
            self._locate_again()
            faults |= dict.fromkeys(
                self._block.damaged, CorruptReplica("it is corrupt or outdated")
            )
            nodes = self._block.nodes or self._block.damaged
            hopeless = nodes and all(isinstance(faults.get(n), CorruptReplica) for n in nodes)
            pause_s = next(pauses, None)
            if hopeless or pause_s is None:
                why = "; ".join(f"{name}: {error}" for name, error in faults.items())
                raise MissingBlock(
                    f"Could not obtain block blk_{self._block.block_id} of {self._path} "
                    f"({why or 'no live DataNode has it'}). Start any stopped node; "
                    "`hdfs fsck` lists the files that lack blocks."
                )
            time.sleep(pause_s)

    def _locate_again(self) -> None:
        found = locations(self._connection.namenode.LocateBlock(self._block.message()))
        if not found or found[0].length < self._block.length:
            raise os_error(errno.ENOENT, self._path, "Deleted or truncated while it was being read")
        self._block = replace(found[0], length=self._block.length)

    def _suspect(self, node: Endpoint, offset: int, end: int) -> None:
        end = min(end, offset + packets.PACKET_SIZE)
        request = ReadRequest(block=self._block.message(), offset=offset, end=end)
        with suppress(*FAILURES):
            self._connection.datanode(node).Suspect(request, timeout=self._timeout_s)


def read_range(
    connection: Connection, file: FileStatus, offset: int, end: int, chunk_size: int
) -> Generator[memoryview, None, None]:
    """Pieces of at most `chunk_size` bytes. Those that come over the network are read ahead."""
    ahead: deque[Future[memoryview]] = deque()

    def cut(data: memoryview) -> Iterator[memoryview]:
        return (data[start : start + chunk_size] for start in range(0, len(data), chunk_size))

    try:
        first = bisect_right(file.blocks, offset, key=lambda block: block.offset) - 1
        for block in file.blocks[max(first, 0) :]:
            if block.offset >= end:
                break
            reader = BlockReader(connection, file.path, block)
            position, stop = max(offset - block.offset, 0), min(end - block.offset, block.length)
            while position < stop:
                step = partial(_step, position, stop)
                data = reader.read_directly(position, step(min(chunk_size, packets.PACKET_SIZE)))
                if data is None and not ahead and block.offset + step(packets.PACKET_SIZE) == end:
                    data = reader.fetch(position, stop)  # the only piece needs no thread
                if data is None:
                    ahead.append(
                        connection.submit(reader.fetch, position, step(packets.PACKET_SIZE))
                    )
                position = step(packets.PACKET_SIZE) if data is None else position + len(data)
                while len(ahead) > (_READ_AHEAD if data is None else 0):
                    yield from cut(ahead.popleft().result())
                if data is not None:
                    yield from cut(data)
        while ahead:
            yield from cut(ahead.popleft().result())
    finally:
        for future in ahead:
            future.cancel()


def _step(position: int, stop: int, size: int) -> int:
    """Where a read from `position` ends: at a chunk's end, so that no chunk is read twice."""
    end = position + max(size, checksums.CHUNK_SIZE)
    return min(end - end % checksums.CHUNK_SIZE, stop)


class FileReader(io.RawIOBase):
    """A file as it was when opened. It reads further ahead the longer it is read in order."""

    mode = "rb"

    def __init__(self, connection: Connection, file: FileStatus) -> None:
        self.name = file.path
        self.size = file.size
        self._read = partial(read_range, connection, file, chunk_size=CHUNK_SIZE)
        self._position = 0
        self._in_order = 0  # bytes read since the last jump
        self._piece = memoryview(b"")
        self._pieces: Iterator[memoryview] = iter(())

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position < 0:
            raise os_error(errno.EINVAL, self.name)
        if 0 <= position - self._position <= len(self._piece):
            self._piece = self._piece[position - self._position :]
        else:
            self._piece, self._pieces, self._in_order = memoryview(b""), iter(()), 0
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        target = memoryview(buffer).cast("B")
        if self._position >= self.size or not target:
            return 0
        self._piece = self._piece or next(self._pieces, self._piece)
        if not self._piece:
            end = _step(self._position, self.size, max(len(target), 8 * self._in_order))
            self._pieces = self._read(self._position, end)
            self._piece = next(self._pieces)
        count = min(len(target), len(self._piece))
        target[:count], self._piece = self._piece[:count], self._piece[count:]
        self._position += count
        self._in_order += count
        return count

    def readall(self) -> bytes:
        data = b"".join(self._read(self._position, self.size))
        self.seek(len(data), io.SEEK_CUR)
        return data

    def close(self) -> None:
        self._piece, self._pieces = memoryview(b""), iter(())
        super().close()

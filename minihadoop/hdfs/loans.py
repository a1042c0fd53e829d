"""Packets that reach DataNodes on the writer's own machine through shared memory.

gRPC copies a payload several times on each hop, which costs more than storing it. So the writer
puts the bytes in a memory file, and the packet only says where they are. Such a file has no name
to clean up: it goes when the writer does.
"""

import errno
import mmap
import os

from minihadoop.common import disk
from minihadoop.hdfs.packets import PACKET_SIZE, WINDOW
from minihadoop.proto.datanode_pb2 import Loan

# Below this, mapping the memory costs more than the copies that it spares.
_MIN_SIZE = 256 << 10


class Lender:
    """A slot for each packet that one file can have in flight, used in turn."""

    def __init__(self) -> None:
        self._name = f"minihadoop-{os.urandom(16).hex()}"
        self._descriptor: int | None = None
        self._loans = 0

    def lend(self, data: disk.Buffer) -> Loan | None:
        """A copy of `data` that holds for the next WINDOW loans. None if it should be sent."""
        if not hasattr(os, "memfd_create") or len(data) < _MIN_SIZE:
            return None
        if self._descriptor is None:
            self._descriptor = os.memfd_create(self._name)
        offset = self._loans % WINDOW * PACKET_SIZE
        disk.write_at(self._descriptor, data, offset)
        self._loans += 1
        return Loan(
            pid=os.getpid(),
            descriptor=self._descriptor,
            name=self._name,
            offset=offset,
            size=len(data),
        )

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


def take_back(loan: Loan) -> bytes:
    """The lender's own view of what it lent."""
    return os.pread(loan.descriptor, loan.size, loan.offset)


def borrow(loan: Loan) -> memoryview:
    """Raises OSError if the lender has gone, or is another user's, or is in a container."""
    # O_PATH opens nothing yet: seen from a container, those numbers may mean any other file.
    with disk.opened(f"/proc/{loan.pid}/fd/{loan.descriptor}", os.O_PATH) as handle:
        path = f"/proc/self/fd/{handle}"
        is_lent = os.readlink(path) == f"/memfd:{loan.name} (deleted)"
        if not is_lent or not 0 < loan.size <= os.fstat(handle).st_size - loan.offset:
            raise OSError(errno.ENOENT, "The writer's memory is out of reach")
        with disk.opened(path) as file:
            flags = mmap.MAP_SHARED | mmap.MAP_POPULATE
            return memoryview(mmap.mmap(file, loan.size, flags, mmap.PROT_READ, offset=loan.offset))

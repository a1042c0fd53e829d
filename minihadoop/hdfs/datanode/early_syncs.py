"""Syncing a replica in the background as it grows, so that its writer waits less at the end.

Starting the writeback is not enough: a virtual disk may do its real work only when it is flushed.
"""

import asyncio

from minihadoop.common import disk
from minihadoop.hdfs.datanode.replica import Replica

STEP = 16 << 20


class EarlySyncs:
    def __init__(self) -> None:
        # Those under way, and those that failed: the kernel tells of a lost write only once.
        self._syncs: dict[int, asyncio.Task[OSError | None]] = {}

    def grown(self, replica: Replica, by: int) -> None:
        if replica.length % STEP < by and replica.id not in self._syncs:
            self._syncs[replica.id] = asyncio.create_task(self._sync(replica))

    async def settle(self, block_id: int) -> None:
        """Comes before any promise that the replica is durable."""
        if block_id in self._syncs and (error := await self._syncs[block_id]):
            raise error

    def forget(self, block_id: int) -> None:
        self._syncs.pop(block_id, None)

    async def _sync(self, replica: Replica) -> OSError | None:
        try:
            await asyncio.to_thread(disk.sync_path, replica.path)
        except FileNotFoundError:
            pass  # it has been renamed or deleted since
        except OSError as error:
            return error
        self.forget(replica.id)
        return None

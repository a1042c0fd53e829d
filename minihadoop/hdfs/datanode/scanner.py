"""Reads every finished replica now and then, so that rot is found while good copies exist."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from minihadoop.common.config.hdfs import HdfsConfig
from minihadoop.common.errors import MiniHadoopError
from minihadoop.hdfs.datanode.replica import FINISHED, Replica
from minihadoop.hdfs.datanode.store import ReplicaStore
from minihadoop.proto.datanode_pb2 import Block

_PIECE_SIZE = 1 << 20
# Opening a replica costs about as much as reading this.
_SEEK_SIZE = 64 << 10
_SAVE_PERIOD_S = 30.0


class _Cursor(msgspec.Struct):
    """Kept on disk, so that a node that is often restarted still gets through its replicas."""

    version: int = 1
    pass_started_at: float = 0.0
    # 0 between passes.
    next_block_id: int = 0


class Scanner:
    def __init__(self, store: ReplicaStore, config: HdfsConfig, cursor_path: Path) -> None:
        self.scanned_bytes = 0
        self._store = store
        self._config = config
        self._cursor_path = cursor_path
        self._saved_at = time.monotonic()
        try:
            self._cursor = msgspec.json.decode(cursor_path.read_bytes(), type=_Cursor)
        except (OSError, msgspec.DecodeError):
            self._cursor = _Cursor()

    async def scan_forever(self) -> None:
        cursor, period_s = self._cursor, self._config.scan_period_s
        while True:
            await asyncio.sleep(min(period_s, 60))
            if not cursor.next_block_id:
                if 0 <= time.time() - cursor.pass_started_at < period_s:
                    continue
                cursor.pass_started_at = time.time()
            for block_id in sorted(i for i in self._store.replicas if i >= cursor.next_block_id):
                cursor.next_block_id = block_id
                with suppress(MiniHadoopError, OSError):  # the store has told the NameNode
                    await self._scan(self._store.replicas.get(block_id))
                if time.monotonic() - self._saved_at > _SAVE_PERIOD_S:
                    await self._save()
            cursor.next_block_id = 0
            await self._save()

    async def _scan(self, replica: Replica | None) -> None:
        if not replica or replica.state != FINISHED:
            return
        block = Block(id=replica.id, stamp=replica.stamp, size=replica.length)
        for offset in range(0, block.size, _PIECE_SIZE):
            end = min(offset + _PIECE_SIZE, block.size)
            await self._store.read(block, partial(Replica.read_verified, offset=offset, end=end))
            self.scanned_bytes += end - offset
            await asyncio.sleep(max(end - offset, _SEEK_SIZE) / self._config.scan_bytes_per_s)

    async def _save(self) -> None:
        self._saved_at = time.monotonic()
        with suppress(OSError):  # losing it only repeats some reading
            await asyncio.to_thread(
                self._cursor_path.write_bytes, msgspec.json.encode(self._cursor)
            )

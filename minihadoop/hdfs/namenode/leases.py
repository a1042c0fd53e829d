"""One writer for each file, and closing the files of writers that are gone."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from minihadoop.common.config.hdfs import HdfsConfig
from minihadoop.hdfs.errors import FileBusy, LeaseLost, Recovering
from minihadoop.hdfs.namenode import edits
from minihadoop.hdfs.namenode.inodes import Block, File, OpenFile
from minihadoop.hdfs.namenode.namespace import Namespace, path_of
from minihadoop.proto.datanode_pb2 import Endpoint


class Recovery(NamedTuple):
    """A try at closing a file. Its replicas are reopened with `stamp`, which stops the old
    writer; `agree` picks a size from theirs; they are sealed at that; and `conclude` is told."""

    file_id: int
    block: Block
    stamp: int
    nodes: list[Endpoint]


class Leases:
    def __init__(
        self, namespace: Namespace, config: HdfsConfig, clock: Callable[[], float]
    ) -> None:
        self._namespace = namespace
        self._config = config
        self._clock = clock
        self._renewed_at: dict[str, float] = {}
        # By file id. Infinity while a try is under way.
        self._next_try_at: dict[int, float] = {}

    def renew(self, holders: Iterable[str]) -> None:
        self._renewed_at.update(dict.fromkeys(holders, self._clock()))

    def held(self, file_id: int, holder: str) -> OpenFile:
        opened = self._namespace.open_files.get(file_id)
        if not opened or not holder or opened.holder != holder:
            raise LeaseLost(
                "The file was deleted or replaced while it was being written, or was closed "
                "because its writer fell silent. Open it again."
            )
        self.renew([holder])
        return opened

    def open_block(self, opened: OpenFile) -> Block | None:
        blocks = opened.file.blocks
        return blocks[-1] if blocks and blocks[-1].id in self._namespace.blocks.open else None

    def require_closed(self, file: File, path: str) -> None:
        """Raise if the file has a writer. One that has long been silent is turned out."""
        opened = self._namespace.open_files.get(file.id)
        if opened is None:
            return
        if opened.holder and self._silence_s(opened) < self._config.lease_soft_s:
            raise FileBusy(
                f"{path} is being written by {opened.holder}. If that writer has died, the file "
                f"is free {self._config.lease_soft_s:g} s later."
            )
        self.revoke(opened)
        raise Recovering(f"{path} is being closed for a lost writer, which needs its DataNodes.")

    def revoke(self, opened: OpenFile) -> None:
        """Close a file with what was flushed: at once, or by recovering its last block."""
        if opened.final_name:
            self._namespace.record(edits.Delete(path_of(opened)))
        elif not (block := self.open_block(opened)) or not block.size:
            if block:
                self._namespace.record(edits.FinishBlock(opened.file.id, 0))
            self._namespace.record(edits.CloseFile(opened.file.id))
        elif opened.holder:
            self._namespace.record(edits.TakeLease(opened.file.id))

    def due_recoveries(self) -> list[Recovery]:
        """Revoke expired leases, and begin closing the files that have no writer."""
        now, open_files = self._clock(), self._namespace.open_files
        for opened in list(open_files.values()):
            if opened.holder and self._silence_s(opened) > self._config.lease_hard_s:
                self.revoke(opened)
        holders = {opened.holder for opened in open_files.values()}
        self._renewed_at = {key: at for key, at in self._renewed_at.items() if key in holders}
        self._next_try_at = {key: at for key, at in self._next_try_at.items() if key in open_files}

        recoveries = []
        for file_id, opened in open_files.items():
            if not opened.holder and now >= self._next_try_at.get(file_id, now):
                block = opened.file.blocks[-1]
                pipeline = self._namespace.blocks.open[block.id]
                nodes = self._namespace.nodes.named(pipeline.nodes)
                endpoints = [node.endpoint for node in nodes if node.connected]
                if endpoints:
                    self._next_try_at[file_id] = float("inf")
                    stamp = self._namespace.new_stamp()
                    recoveries.append(Recovery(file_id, block, stamp, endpoints))
        return recoveries

    def agree(self, recovery: Recovery, sizes: Mapping[str, int]) -> int | None:
        """The size to close the block at, given the nodes' answers. None if it is too soon."""
        if recovery.file_id not in self._namespace.open_files:
            return None
        if max(sizes.values(), default=0) >= (flushed := recovery.block.size):
            return flushed
        # A power loss can take bytes that were flushed and not synced, but only from every node.
        pipeline = self._namespace.blocks.open[recovery.block.id]
        if len(sizes) == len(pipeline.nodes) and max(sizes.values()) >= pipeline.durable_size:
            return max(sizes.values())
        return None

    def conclude(self, recovery: Recovery, size: int | None, sealed: Iterable[str]) -> None:
        file_id, nodes = recovery.file_id, tuple(sealed)
        if file_id not in self._namespace.open_files:
            return
        if size is None or (size and not nodes):
            self._next_try_at[file_id] = self._clock() + 3 * self._config.heartbeat_s
            return
        del self._next_try_at[file_id]
        self._namespace.record(edits.SetPipeline(file_id, recovery.stamp, nodes))
        self._namespace.record(edits.FinishBlock(file_id, size))
        self._namespace.record(edits.CloseFile(file_id))

    def _silence_s(self, opened: OpenFile) -> float:
        """A lease that was loaded from the journal starts afresh."""
        return self._clock() - self._renewed_at.setdefault(opened.holder, self._clock())

"""Giving files their content: as a stream under a lease, or whole when they are small."""

import errno
from collections import OrderedDict
from collections.abc import Callable, Collection, Sequence
from functools import partial

from minihadoop.common.config.hdfs import MAX_BLOCK_SIZE, MIN_BLOCK_SIZE, HdfsConfig
from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs import paths
from minihadoop.hdfs.errors import (
    AwaitingDataNodes,
    MissingBlock,
    NoDataNodes,
    ReservationLost,
    os_error,
)
from minihadoop.hdfs.namenode import edits, quotas
from minihadoop.hdfs.namenode.inodes import Access, Block, Folder, OpenFile
from minihadoop.hdfs.namenode.leases import Leases
from minihadoop.hdfs.namenode.namespace import Namespace, path_of
from minihadoop.hdfs.namenode.nodes import bits_of
from minihadoop.hdfs.namenode.permissions import WRITE, User
from minihadoop.hdfs.namenode.placement import Placer
from minihadoop.hdfs.namenode.tree import Tree, check_mode, check_replication
from minihadoop.proto.namenode_pb2 import FileOptions, Writer

MAX_BLOCKS_PER_FILE = 10_000


class Writes:
    def __init__(
        self,
        namespace: Namespace,
        tree: Tree,
        leases: Leases,
        placer: Placer,
        config: HdfsConfig,
        clock: Callable[[], float],
    ) -> None:
        self._namespace = namespace
        self._blocks = namespace.blocks
        self._nodes = namespace.nodes
        self._tree = tree
        self._leases = leases
        self._placer = placer
        self._config = config
        self._clock = clock
        self._started_at = clock()
        # Blocks that belong to no file yet, with the time at which each is given up.
        self._reserved: OrderedDict[int, float] = OrderedDict()

    def create(
        self, user: User, path: str, options: FileOptions, holder: str, atomic: bool
    ) -> OpenFile:
        _check_options(options)
        parent = self._make_way(user, path, options, space=0)
        file_id, final_name = self._namespace.next_inode_id, ""
        if atomic:
            folder, _, final_name = path.rpartition("/")
            path = f"{folder}/.{final_name[:40]}.{file_id}._COPYING_"
        access = Access(user.name, parent.access.group, options.mode)
        settings = options.replication, options.block_size
        self._namespace.record(
            edits.CreateFile(
                path,
                file_id,
                access,
                *settings,
                holder=holder,
                final_name=final_name,
                overwrite=options.overwrite,
            )
        )
        return self._leases.held(file_id, holder)

    def append(self, user: User, path: str, holder: str) -> OpenFile:
        file = self._tree.find_file(user, path, WRITE)[1]
        self._leases.require_closed(file, path)
        pipeline: tuple[str, ...] = ()
        if file.size % file.block_size:
            holders = self._nodes.of(file.blocks[-1].holders)
            pipeline = tuple(node.name for node in holders if node.live and node.connected)
            if not pipeline:
                kind = AwaitingDataNodes if any(node.live for node in holders) else MissingBlock
                raise kind(f"Cannot append to {path}: no live DataNode has its last block.")
        self._namespace.record(edits.Append(path, holder, pipeline))
        return self._leases.held(file.id, holder)

    def add_block(self, opened: OpenFile, last_size: int, writer: Writer, size: int) -> Block:
        file, path = opened.file, path_of(opened)
        last = self._leases.open_block(opened)
        growth = last_size - last.size if last else 0
        if (file.size + growth) % file.block_size:
            raise InvalidRequest(f"The last block of {path} is not full.")
        if file.size + growth >= MAX_BLOCKS_PER_FILE * file.block_size:
            message = f"A file may have {MAX_BLOCKS_PER_FILE} blocks; use a larger block size"
            raise os_error(errno.EFBIG, path, message)
        quotas.check(opened.parent, path, 0, (growth + size) * file.replication)
        pipeline = self._place(file.replication, size, writer, file.block_size)
        self._finish_block(opened, last_size)
        self._namespace.record(edits.AddBlock(file.id, self._namespace.new_block_id(), pipeline))
        return file.blocks[-1]

    def update_pipeline(self, opened: OpenFile, stamp: int, nodes: Sequence[str]) -> None:
        block = self._leases.open_block(opened)
        if not block or not nodes or not block.stamp < stamp <= self._namespace.last_stamp:
            raise InvalidRequest(f"Stamp {stamp} was not issued for {path_of(opened)}.")
        self._namespace.record(edits.SetPipeline(opened.file.id, stamp, tuple(nodes)))

    def widen_pipeline(self, opened: OpenFile, count: int, avoid: Sequence[str]) -> list[str]:
        """Add up to `count` nodes, to which the writer will have the open block copied."""
        block = opened.file.blocks[-1]
        former = self._blocks.open[block.id].nodes
        unfit = bits_of(self._nodes.named([*former, *avoid]))
        unfit |= self._blocks.damaged.get(block.id, 0)
        added = [node.name for node in self._placer.choose(count, block.size, avoid=unfit)]
        if added:
            self._namespace.record(
                edits.SetPipeline(opened.file.id, block.stamp, (*former, *added))
            )
        return added

    def flush(self, opened: OpenFile, last_size: int, durable: bool) -> None:
        if self._check_growth(opened, last_size) and last_size:
            self._namespace.record(edits.Flush(opened.file.id, last_size, durable))

    def complete(self, user: User, opened: OpenFile, last_size: int) -> None:
        path = path_of(opened)
        target = paths.join(opened.parent.path, opened.final_name) if opened.final_name else ""
        if target:
            self._check_replaceable(user, target, opened.parent, opened.overwrite)
        self._finish_block(opened, last_size)
        self._namespace.record(edits.CloseFile(opened.file.id))
        if target:
            self._namespace.record(edits.Rename(path, target))

    def abort(self, opened: OpenFile, keep_size: int | None) -> None:
        if keep_size is None:
            self._namespace.record(edits.Delete(path_of(opened)))
        else:
            self._namespace.record(
                edits.Truncate(path_of(opened), min(keep_size, opened.file.size))
            )
            self._leases.revoke(opened)

    def truncate(self, user: User, path: str, size: int) -> None:
        file = self._tree.find_file(user, path, WRITE)[1]
        self._leases.require_closed(file, path)
        if size > file.size:
            raise InvalidRequest(
                f"Cannot truncate {path} to a larger file size. Current size: {file.size}, "
                f"truncate size: {size}."
            )
        if size < file.size:
            self._namespace.record(edits.Truncate(path, size))

    def reserve(self, sizes: Sequence[int], replication: int, writer: Writer) -> list[Block]:
        check_replication(replication)
        pipelines = [self._place(replication, size, writer, size) for size in sizes]
        expires_at = self._clock() + self._config.lease_hard_s
        blocks = []
        for size, pipeline in zip(sizes, pipelines, strict=True):
            blocks.append(block := self._blocks.add(self._namespace.new_block_id(), replication))
            self._blocks.set_pipeline(block, pipeline)
            block.size, self._reserved[block.id] = size, expires_at
        return blocks

    def publish(
        self,
        user: User,
        files: Sequence[tuple[str, int]],
        options: FileOptions,
        failed: Collection[str],
    ) -> None:
        """Make closed files of reserved blocks, in order, until one fails."""
        _check_options(options)
        if any(block_id and block_id not in self._reserved for _, block_id in files):
            raise ReservationLost("The NameNode restarted while the files were being written.")
        try:
            for path, block_id in files:
                self._publish(user, path, block_id, options, failed)
        finally:
            self._release([block_id for _, block_id in files if block_id in self._reserved])

    def expire_reservations(self) -> None:
        while self._reserved and next(iter(self._reserved.values())) < self._clock():
            self._release([next(iter(self._reserved))])

    def _publish(
        self, user: User, path: str, block_id: int, options: FileOptions, failed: Collection[str]
    ) -> None:
        size = self._blocks.by_id[block_id].size if block_id else 0
        if block_id and (failed or size > options.block_size):
            stored = tuple(name for name in self._blocks.open[block_id].nodes if name not in failed)
            if not stored or size > options.block_size:
                raise InvalidRequest(f"The block of {path} is too large, or was stored nowhere.")
            self._blocks.set_pipeline(self._blocks.by_id[block_id], stored)
        parent = self._make_way(user, path, options, size * options.replication)
        access = Access(user.name, parent.access.group, options.mode)
        settings = options.replication, options.block_size
        file_id = self._namespace.next_inode_id
        self._reserved.pop(block_id, None)
        self._namespace.record(edits.CreateFile(path, file_id, access, *settings, block_id, size))

    def _release(self, block_ids: list[int]) -> None:
        for block_id in block_ids:
            del self._reserved[block_id]
            self._blocks.remove(self._blocks.by_id[block_id])

    def _make_way(self, user: User, path: str, options: FileOptions, space: int) -> Folder:
        lookup = self._tree.look_up(user, path)
        if lookup.inode is None:
            return self._tree.make_way(user, path, lookup, options.parents, space=space)
        if isinstance(lookup.inode, Folder):
            raise os_error(errno.EISDIR, path)
        self._check_replaceable(user, path, lookup.parent, options.overwrite)
        quotas.check(lookup.parent, path, 0, space - lookup.inode.usage.space)
        return lookup.parent

    def _check_replaceable(self, user: User, path: str, parent: Folder, overwrite: bool) -> None:
        existing = parent.children.get(path.rpartition("/")[2])
        if isinstance(existing, Folder):
            raise os_error(errno.EISDIR, path)
        if existing is None:
            return
        if not overwrite:
            raise os_error(errno.EEXIST, path)
        user.require_removal(parent, existing, path)
        user.require(WRITE, existing, path)
        self._leases.require_closed(existing, path)

    def _check_growth(self, opened: OpenFile, last_size: int) -> bool:
        """Check that the open block may grow to `last_size`. False if there is none."""
        block, file = self._leases.open_block(opened), opened.file
        if block is None:
            return False
        path = path_of(opened)
        if not block.size <= last_size <= file.block_size:
            raise InvalidRequest(f"The last block of {path} cannot have {last_size} bytes.")
        quotas.check(opened.parent, path, 0, (last_size - block.size) * file.replication)
        return True

    def _finish_block(self, opened: OpenFile, last_size: int) -> None:
        if self._check_growth(opened, last_size):
            self._namespace.record(edits.FinishBlock(opened.file.id, last_size))

    def _place(self, replication: int, size: int, writer: Writer, most: int) -> tuple[str, ...]:
        """Nodes with room for the `most` that the block may grow to, then with room for `size`."""
        avoid = bits_of(self._nodes.named(writer.avoid)) if writer.avoid else 0
        choose = partial(self._placer.choose, avoid=avoid, first=writer.node)
        chosen = choose(replication, most)
        if len(chosen) < replication and size < most:
            chosen += choose(replication - len(chosen), size, beside=bits_of(chosen))
        if chosen:
            return tuple([node.name for node in chosen])
        others = self._nodes.of(self._nodes.counted & ~avoid)
        if any(node.usage.remaining >= size for node in others) or (
            not self._nodes.live and self._clock() - self._started_at < self._config.dead_after_s
        ):
            raise AwaitingDataNodes("No DataNode answers. `minihadoop status` shows them.")
        if others:
            raise OSError(
                errno.ENOSPC,
                "No space left on any DataNode. Free some with `hdfs dfs -rm -skipTrash` or "
                "`hdfs dfs -expunge -immediate`, or add a node",
            )
        raise NoDataNodes(
            "No live DataNode can take the data. `minihadoop status` shows them, and "
            "`minihadoop up` starts them."
        )


def _check_options(options: FileOptions) -> None:
    check_mode(options.mode)
    check_replication(options.replication)
    if not MIN_BLOCK_SIZE <= options.block_size <= MAX_BLOCK_SIZE:
        raise InvalidRequest(
            f"A block size must be from {MIN_BLOCK_SIZE} bytes to 16 GB, not {options.block_size}."
        )

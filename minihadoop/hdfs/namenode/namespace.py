"""The NameNode's durable state, and the one way in which it changes: by edits.

Whoever records an edit has checked it. Replay applies the same edits with the same code.
"""

from collections.abc import Callable
from itertools import islice
from typing import Any

from minihadoop.hdfs import paths
from minihadoop.hdfs.namenode import edits
from minihadoop.hdfs.namenode.blocks import BlockMap
from minihadoop.hdfs.namenode.edits import Edit
from minihadoop.hdfs.namenode.inodes import Access, File, Folder, Inode, OpenFile, Usage, shared
from minihadoop.hdfs.namenode.nodes import DataNodes
from minihadoop.hdfs.replica_file import FIRST_STAMP

SUPERGROUP = "supergroup"

# Block ids are journaled in runs, so that reserving one rarely waits for the disk.
_ID_RUN = 4096


class Namespace:
    def __init__(self, cluster_id: str, superuser: str, time_ms: int) -> None:
        self.cluster_id = cluster_id
        self.root = Folder(1, Access(superuser, SUPERGROUP, 0o755), time_ms)
        self.nodes = DataNodes()
        self.blocks = BlockMap(self.nodes)
        self.open_files: dict[int, OpenFile] = {}
        self.next_inode_id = 2
        self.blocks.next_id = self.block_id_limit = first_block_id(time_ms)
        self.last_stamp = FIRST_STAMP
        # The time of the transaction under way, and its edits.
        self.time_ms = time_ms
        self.unjournaled: list[Edit] = []
        # Deleted folders whose blocks are yet to be let go.
        self.doomed: list[Folder] = []

    def record(self, edit: Edit) -> None:
        self.apply(edit)
        self.unjournaled.append(edit)

    def apply(self, edit: Edit) -> None:
        _APPLY[type(edit)](self, edit)

    def new_block_id(self) -> int:
        if self.blocks.next_id == self.block_id_limit:
            self.record(edits.Issue(self.block_id_limit + _ID_RUN, self.last_stamp))
        self.blocks.next_id += 1
        return self.blocks.next_id - 1

    def new_stamp(self) -> int:
        self.record(edits.Issue(self.block_id_limit, self.last_stamp + 1))
        return self.last_stamp

    def reap(self, budget: int) -> None:
        """Let go of up to `budget` deleted files, so that a huge delete stalls nobody."""
        while self.doomed and budget > 0:
            children = self.doomed[-1].children
            if not children:
                self.doomed.pop()
            for _ in range(min(budget, len(children))):
                self._discard(children.popitem()[1])
                budget -= 1

    def _place(self, path: str) -> tuple[Folder, str]:
        _, *ancestors, name = path.split("/")
        folder: Any = self.root
        for ancestor in ancestors:
            folder = folder.children[ancestor]
        return folder, name

    def _inode(self, path: str) -> Any:
        parent, name = self._place(path)
        return parent.children[name] if name else parent

    def _link(self, parent: Folder, name: str, inode: Inode) -> None:
        if name in parent.children:
            self._delete_from(parent, name)
        parent.link(name, inode)
        parent.mtime_ms = self.time_ms
        self.next_inode_id = max(self.next_inode_id, inode.id + 1)

    def _delete_from(self, parent: Folder, name: str) -> None:
        inode = parent.unlink(name)
        parent.mtime_ms = self.time_ms
        self._discard(inode)
        if isinstance(inode, Folder):
            for file_id, opened in list(self.open_files.items()):
                if inode in opened.parent.lineage():
                    del self.open_files[file_id]

    def _discard(self, inode: Inode) -> None:
        if isinstance(inode, Folder):
            self.doomed.append(inode)
            return
        self.open_files.pop(inode.id, None)
        for block in inode.blocks:
            self.blocks.remove(block)

    def _resize(self, parent: Folder, file: File, size: int) -> None:
        """Set a file's size by way of its last block, dropping the blocks that it empties."""
        growth = size - file.size
        parent.charge(0, 0, growth, growth * file.replication)
        kept = -(-size // file.block_size)
        for block in file.blocks[kept:]:
            self.blocks.remove(block)
        file.blocks = file.blocks[:kept]
        if kept:
            file.blocks[-1].size = size - (kept - 1) * file.block_size

    def _resize_last_block(self, opened: OpenFile, size: int) -> None:
        file = opened.file
        self._resize(opened.parent, file, file.size - file.blocks[-1].size + size)

    def _make_folder(self, edit: edits.MakeFolder) -> None:
        self._link(*self._place(edit.path), Folder(edit.id, shared(edit.access), self.time_ms))

    def _create_file(self, edit: edits.CreateFile) -> None:
        now, access = self.time_ms, shared(edit.access)
        file = File(edit.id, access, now, now, edit.replication, shared(edit.block_size), ())
        if edit.block_id:
            block = self.blocks.by_id.get(edit.block_id) or self.blocks.add(edit.block_id, 0)
            block.size, block.replication, file.blocks = edit.size, edit.replication, (block,)
            self.blocks.finish(block)
        parent, name = self._place(edit.path)
        self._link(parent, name, file)
        if edit.holder:
            opened = OpenFile(file, parent, name, edit.holder, edit.final_name, edit.overwrite)
            self.open_files[file.id] = opened

    def _delete(self, edit: edits.Delete) -> None:
        self._delete_from(*self._place(edit.path))

    def _rename(self, edit: edits.Rename) -> None:
        source, name = self._place(edit.path)
        target, new_name = self._place(edit.target)
        inode = source.unlink(name)
        source.mtime_ms = self.time_ms
        self._link(target, new_name, inode)
        if opened := self.open_files.get(inode.id):
            opened.parent, opened.name = target, new_name

    def _truncate(self, edit: edits.Truncate) -> None:
        file: File = self._inode(edit.path)
        self._resize(self._place(edit.path)[0], file, edit.size)
        file.mtime_ms = self.time_ms
        if edit.size % file.block_size:
            last = file.blocks[-1]
            self.blocks.seal(last, self.nodes.of(last.holders))
            if pipeline := self.blocks.open.get(last.id):
                pipeline.durable_size = min(pipeline.durable_size, last.size)

    def _set_access(self, edit: edits.SetAccess) -> None:
        self._inode(edit.path).access = shared(edit.access)

    def _set_times(self, edit: edits.SetTimes) -> None:
        inode = self._inode(edit.path)
        inode.mtime_ms, inode.atime_ms = edit.mtime_ms, edit.atime_ms

    def _set_replication(self, edit: edits.SetReplication) -> None:
        file: File = self._inode(edit.path)
        self._place(edit.path)[0].charge(0, 0, 0, file.size * (edit.replication - file.replication))
        file.replication = edit.replication
        for block in file.blocks:
            block.replication = edit.replication
            self.blocks.changed.add(block.id)

    def _set_quota(self, edit: edits.SetQuota) -> None:
        folder = self._inode(edit.path)
        folder.name_quota, folder.space_quota = edit.names, edit.space

    def _append(self, edit: edits.Append) -> None:
        file: File = self._inode(edit.path)
        self.open_files[file.id] = OpenFile(file, *self._place(edit.path), edit.holder)
        if edit.pipeline:
            self.blocks.set_pipeline(file.blocks[-1], edit.pipeline)

    def _add_block(self, edit: edits.AddBlock) -> None:
        file = self.open_files[edit.file_id].file
        file.blocks += (self.blocks.add(edit.block_id, file.replication),)
        self.blocks.set_pipeline(file.blocks[-1], edit.pipeline)

    def _set_pipeline(self, edit: edits.SetPipeline) -> None:
        block = self.open_files[edit.file_id].file.blocks[-1]
        block.stamp = edit.stamp
        self.blocks.set_pipeline(block, edit.pipeline)

    def _flush(self, edit: edits.Flush) -> None:
        opened = self.open_files[edit.file_id]
        self._resize_last_block(opened, edit.size)
        opened.file.mtime_ms = self.time_ms
        if edit.durable:
            self.blocks.open[opened.file.blocks[-1].id].durable_size = edit.size

    def _finish_block(self, edit: edits.FinishBlock) -> None:
        opened = self.open_files[edit.file_id]
        self._resize_last_block(opened, edit.size)
        if edit.size:
            self.blocks.finish(opened.file.blocks[-1])

    def _close_file(self, edit: edits.CloseFile) -> None:
        self.open_files.pop(edit.file_id).file.mtime_ms = self.time_ms

    def _take_lease(self, edit: edits.TakeLease) -> None:
        self.open_files[edit.file_id].holder = ""

    def _issue(self, edit: edits.Issue) -> None:
        self.block_id_limit, self.last_stamp = edit.block_id_limit, edit.stamp

    def _set_node(self, edit: edits.SetNode) -> None:
        self.nodes.put(edit.name, edit.rack, edit.in_service)

    def _discard_orphans(self, edit: edits.DiscardOrphans) -> None:
        self.blocks.discard_orphans()

    def check_invariants(self) -> None:
        files = {}
        for folder in self.root.tree():
            usages = [Usage(folders=1), *(child.usage for child in folder.children.values())]
            assert folder.usage == tuple(map(sum, zip(*usages, strict=True))), folder.path
            for name, child in folder.children.items():
                assert child.id < self.next_inode_id
                if isinstance(child, Folder):
                    assert (child.parent, child.name) == (folder, name)
                else:
                    files[child.id] = child
        for file in files.values():
            assert all(self.blocks.by_id[block.id] is block for block in file.blocks)
            for block in islice(file.blocks, max(len(file.blocks) - 1, 0)):
                assert block.size == file.block_size and block.id not in self.blocks.open
            if file.blocks and file.id not in self.open_files:
                assert file.blocks[-1].size and file.blocks[-1].id not in self.blocks.open
        for file_id, opened in self.open_files.items():
            assert files[file_id] is opened.file is opened.parent.children[opened.name]
        self.blocks.check_invariants()


def first_block_id(time_ms: int) -> int:
    """Ids start from the time, so that no two lives of a cluster use the same ones."""
    return time_ms << 10


def path_of(opened: OpenFile) -> str:
    return paths.join(opened.parent.path, opened.name)


_APPLY: dict[type, Callable[[Namespace, Any], None]] = {
    edits.MakeFolder: Namespace._make_folder,
    edits.CreateFile: Namespace._create_file,
    edits.Delete: Namespace._delete,
    edits.Rename: Namespace._rename,
    edits.Truncate: Namespace._truncate,
    edits.SetAccess: Namespace._set_access,
    edits.SetTimes: Namespace._set_times,
    edits.SetReplication: Namespace._set_replication,
    edits.SetQuota: Namespace._set_quota,
    edits.Append: Namespace._append,
    edits.AddBlock: Namespace._add_block,
    edits.SetPipeline: Namespace._set_pipeline,
    edits.Flush: Namespace._flush,
    edits.FinishBlock: Namespace._finish_block,
    edits.CloseFile: Namespace._close_file,
    edits.TakeLease: Namespace._take_lease,
    edits.Issue: Namespace._issue,
    edits.SetNode: Namespace._set_node,
    edits.DiscardOrphans: Namespace._discard_orphans,
}

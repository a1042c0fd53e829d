"""The namespace as the pages of a checkpoint. This is a stored format, like the edits."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import TypeAlias

import msgspec
from msgspec import Struct

from minihadoop.hdfs.errors import StorageError
from minihadoop.hdfs.namenode.edits import Outcome, SetNode
from minihadoop.hdfs.namenode.inodes import Access, Block, File, Folder, OpenFile, shared
from minihadoop.hdfs.namenode.namespace import Namespace

VERSION = 1

_PAGE_ROWS = 10_000


class Header(Struct, frozen=True, kw_only=True):
    """The first page."""

    version: int = VERSION
    cluster_id: str
    # Rises with every checkpoint. It is the time in milliseconds, unless the clock went back.
    serial: int
    files: int
    next_inode_id: int
    next_block_id: int
    block_id_limit: int
    last_stamp: int
    spared: list[tuple[int, int]]
    nodes: list[SetNode]


class _Version(Struct):
    version: int


class _FolderRow(Struct, array_like=True, gc=False, tag=1):
    """Comes after its parent's row, and before the rows of its files."""

    parent_id: int
    name: str
    id: int
    access: Access
    mtime_ms: int
    atime_ms: int
    name_quota: int | None
    space_quota: int | None


class _FileRow(Struct, array_like=True, gc=False, tag=2):
    name: str
    id: int
    access: Access
    mtime_ms: int
    atime_ms: int
    replication: int
    block_size: int
    blocks: list[tuple[int, int, int]]  # id, stamp, size


class _LeaseRow(Struct, array_like=True, gc=False, tag=3):
    parent_id: int
    name: str
    holder: str
    final_name: str
    overwrite: bool
    pipeline: tuple[str, ...] | None
    durable_size: int


class _CallRow(Struct, array_like=True, gc=False, tag=4):
    call_id: bytes
    outcome: Outcome


_Row: TypeAlias = _FolderRow | _FileRow | _LeaseRow | _CallRow


def save(namespace: Namespace, calls: Mapping[bytes, Outcome], serial: int) -> Iterator[bytes]:
    """Nothing may be edited until the last page has been taken."""
    yield msgspec.msgpack.encode(
        Header(
            cluster_id=namespace.cluster_id,
            serial=serial,
            files=namespace.root.files,
            next_inode_id=namespace.next_inode_id,
            next_block_id=namespace.blocks.next_id,
            block_id_limit=namespace.block_id_limit,
            last_stamp=namespace.last_stamp,
            spared=namespace.blocks.spared,
            nodes=[SetNode(node.name, node.rack, node.in_service) for node in namespace.nodes],
        )
    )
    rows = _rows(namespace, calls)
    while page := list(islice(rows, _PAGE_ROWS)):
        yield msgspec.msgpack.encode(page)


def read_header(page: bytes) -> Header:
    try:
        version = msgspec.msgpack.decode(page, type=_Version).version
        if version <= VERSION:
            return msgspec.msgpack.decode(page, type=Header)
    except msgspec.DecodeError:
        raise StorageError("This checkpoint is not a NameNode's.") from None
    raise StorageError(
        f"The namespace has format version {version}, and this release reads version {VERSION}. "
        "Upgrade minihadoop."
    )


def load(header: Header, pages: Iterator[bytes]) -> tuple[Namespace, dict[bytes, Outcome]]:
    namespace = Namespace(header.cluster_id, "", 0)
    namespace.next_inode_id, namespace.last_stamp = header.next_inode_id, header.last_stamp
    namespace.block_id_limit, namespace.blocks.spared = header.block_id_limit, header.spared
    for node in header.nodes:
        namespace.apply(node)

    folders: dict[int, Folder] = {}
    folder = namespace.root
    calls = {}
    known = namespace.blocks.by_id
    decode = msgspec.msgpack.Decoder(list[_Row]).decode
    for row in (row for page in pages for row in decode(page)):
        if type(row) is _FileRow:
            blocks = []
            for block_id, stamp, size in row.blocks:
                known[block_id] = block = Block(block_id, stamp, size, row.replication)
                blocks.append(block)
                folder.size += size
                folder.space += size * row.replication
            folder.files += 1
            folder.children[row.name] = File(
                row.id,
                shared(row.access),
                row.mtime_ms,
                row.mtime_ms if row.atime_ms == row.mtime_ms else row.atime_ms,
                row.replication,
                shared(row.block_size),
                tuple(blocks),
            )
        elif isinstance(row, _FolderRow):
            folder = folders[row.id] = _load_folder(row, folders.get(row.parent_id))
        elif isinstance(row, _LeaseRow):
            _load_lease(namespace, row, folders[row.parent_id])
        elif isinstance(row, _CallRow):
            calls[row.call_id] = row.outcome

    namespace.root = next(iter(folders.values()))
    for folder in reversed(folders.values()):
        if parent := folder.parent:
            parent.files += folder.files
            parent.folders += folder.folders
            parent.size += folder.size
            parent.space += folder.space
    return namespace, calls


def _rows(namespace: Namespace, calls: Mapping[bytes, Outcome]) -> Iterator[_Row]:
    for folder in namespace.root.tree():
        yield _FolderRow(
            folder.parent.id if folder.parent else 0,
            folder.name,
            folder.id,
            folder.access,
            folder.mtime_ms,
            folder.atime_ms,
            folder.name_quota,
            folder.space_quota,
        )
        for name, file in folder.children.items():
            if type(file) is File:
                yield _FileRow(
                    name,
                    file.id,
                    file.access,
                    file.mtime_ms,
                    file.atime_ms,
                    file.replication,
                    file.block_size,
                    [(block.id, block.stamp, block.size) for block in file.blocks],
                )
    for opened in namespace.open_files.values():
        blocks = opened.file.blocks
        pipeline = namespace.blocks.open.get(blocks[-1].id) if blocks else None
        yield _LeaseRow(
            opened.parent.id,
            opened.name,
            opened.holder,
            opened.final_name,
            opened.overwrite,
            pipeline.nodes if pipeline else None,
            pipeline.durable_size if pipeline else 0,
        )
    for call_id, outcome in calls.items():
        yield _CallRow(call_id, outcome)


def _load_folder(row: _FolderRow, parent: Folder | None) -> Folder:
    folder = Folder(row.id, shared(row.access), row.mtime_ms)
    folder.parent, folder.name, folder.atime_ms = parent, row.name, row.atime_ms
    folder.name_quota, folder.space_quota = row.name_quota, row.space_quota
    if parent:
        parent.children[row.name] = folder
    return folder


def _load_lease(namespace: Namespace, row: _LeaseRow, parent: Folder) -> None:
    file = parent.children[row.name]
    assert isinstance(file, File)
    namespace.open_files[file.id] = OpenFile(
        file, parent, row.name, row.holder, row.final_name, row.overwrite
    )
    if row.pipeline is not None:
        namespace.blocks.set_pipeline(file.blocks[-1], row.pipeline)
        namespace.blocks.open[file.blocks[-1].id].durable_size = row.durable_size

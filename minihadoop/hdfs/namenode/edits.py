"""The changes that the journal records. This is a stored format: tags and the order of fields
stay for ever, and a new field goes last, with a default."""

from typing import TypeAlias

import msgspec
from msgspec import Struct

from minihadoop.hdfs.errors import StorageError
from minihadoop.hdfs.namenode.inodes import Access


class _Edit(Struct, frozen=True, array_like=True, gc=False):
    pass


class MakeFolder(_Edit, frozen=True, tag=1):
    path: str
    id: int
    access: Access


class CreateFile(_Edit, frozen=True, tag=2):
    """Replaces any file at `path`. With a holder it is open; without, closed with `block_id`."""

    path: str
    id: int
    access: Access
    replication: int
    block_size: int
    block_id: int = 0
    size: int = 0
    holder: str = ""
    final_name: str = ""
    overwrite: bool = False


class Delete(_Edit, frozen=True, tag=3):
    path: str


class Rename(_Edit, frozen=True, tag=4):
    path: str
    target: str


class Truncate(_Edit, frozen=True, tag=5):
    path: str
    size: int


class SetAccess(_Edit, frozen=True, tag=6):
    path: str
    access: Access


class SetTimes(_Edit, frozen=True, tag=7):
    path: str
    mtime_ms: int
    atime_ms: int


class SetReplication(_Edit, frozen=True, tag=8):
    path: str
    replication: int


class SetQuota(_Edit, frozen=True, tag=9):
    path: str
    names: int | None
    space: int | None


class Append(_Edit, frozen=True, tag=10):
    """With a pipeline, the last block is opened too."""

    path: str
    holder: str
    pipeline: tuple[str, ...]


class AddBlock(_Edit, frozen=True, tag=11):
    file_id: int
    block_id: int
    pipeline: tuple[str, ...]


class SetPipeline(_Edit, frozen=True, tag=12):
    file_id: int
    stamp: int
    pipeline: tuple[str, ...]


class Flush(_Edit, frozen=True, tag=13):
    file_id: int
    size: int
    durable: bool


class FinishBlock(_Edit, frozen=True, tag=14):
    """A block of size 0 is dropped."""

    file_id: int
    size: int


class CloseFile(_Edit, frozen=True, tag=15):
    file_id: int


class TakeLease(_Edit, frozen=True, tag=16):
    file_id: int


class Issue(_Edit, frozen=True, tag=17):
    """Block ids below the limit, and stamps up to this one, may have been given out."""

    block_id_limit: int
    stamp: int


class SetNode(_Edit, frozen=True, tag=18):
    name: str
    rack: str
    in_service: bool


class DiscardOrphans(_Edit, frozen=True, tag=19):
    pass


Edit: TypeAlias = (
    MakeFolder
    | CreateFile
    | Delete
    | Rename
    | Truncate
    | SetAccess
    | SetTimes
    | SetReplication
    | SetQuota
    | Append
    | AddBlock
    | SetPipeline
    | Flush
    | FinishBlock
    | CloseFile
    | TakeLease
    | Issue
    | SetNode
    | DiscardOrphans
)


class Outcome(Struct, frozen=True, array_like=True, gc=False):
    """What a call answered, kept for its retries. A batch can fail after changing something."""

    time_ms: int
    reply: bytes
    failure: tuple[str, str, str] | None = None  # errno's name, message, path


class Transaction(Struct, frozen=True, array_like=True):
    """One entry of the journal: all that one call changed."""

    time_ms: int
    edits: list[Edit]
    call_id: bytes = b""
    outcome: Outcome | None = None


encode = msgspec.msgpack.Encoder().encode
_decoder = msgspec.msgpack.Decoder(Transaction)


def decode(entry: bytes) -> Transaction:
    try:
        return _decoder.decode(entry)
    except msgspec.DecodeError as error:  # its checksum held, so it is as someone wrote it
        raise StorageError(
            f"The journal has an edit unknown to this release ({error}). Upgrade minihadoop."
        ) from None

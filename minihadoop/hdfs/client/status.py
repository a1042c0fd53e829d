"""What the client tells of files."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, TypeAlias

from msgspec import Struct

from minihadoop.hdfs import paths
from minihadoop.proto import datanode_pb2
from minihadoop.proto import namenode_pb2 as pb

# Whether statuses are to carry their blocks. With True, a file that the user may not read is an
# error. With "readable" it comes without them, and the error comes if it is read.
Locations: TypeAlias = bool | Literal["readable"]


class Endpoint(Struct, frozen=True):
    """A DataNode."""

    name: str
    rack: str
    address: str
    folders: tuple[str, ...] = ()


class BlockLocation(Struct, frozen=True):
    offset: int
    length: int
    block_id: int
    stamp: int
    # The live nodes with a good replica, and the names of those with a bad one.
    endpoints: tuple[Endpoint, ...]
    damaged: tuple[str, ...] = ()
    # It is still being written; `length` is what has been flushed.
    is_open: bool = False

    @property
    def nodes(self) -> tuple[str, ...]:
        return tuple(endpoint.name for endpoint in self.endpoints)

    @property
    def racks(self) -> tuple[str, ...]:
        """The rack of each of `nodes`."""
        return tuple(endpoint.rack for endpoint in self.endpoints)

    @property
    def corrupt(self) -> bool:
        """Whether only bad replicas are left."""
        return bool(self.damaged) and not self.endpoints

    def message(self) -> datanode_pb2.Block:
        return datanode_pb2.Block(id=self.block_id, stamp=self.stamp, size=self.length)


class Summary(Struct, frozen=True):
    """The totals of a path and all beneath it. A folder counts itself."""

    size: int
    space: int  # size times replication
    files: int
    folders: int
    name_quota: int | None
    space_quota: int | None


class FileStatus(Struct, frozen=True):
    path: str
    is_dir: bool
    size: int
    replication: int
    block_size: int
    owner: str
    group: str
    mode: int
    # Seconds since the epoch, to the millisecond.
    mtime: float
    atime: float
    file_id: int
    # How many entries a folder has.
    children: int
    # Empty unless locations were asked for.
    blocks: tuple[BlockLocation, ...] = ()
    # It has a writer; `size` is what has been flushed.
    is_open: bool = False
    # For a folder that the user may list.
    summary: Summary | None = None

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class Usage(Struct, frozen=True):
    capacity: int
    used: int
    remaining: int


class Checksum(Struct, frozen=True):
    """As `hdfs dfs -checksum` gives it on Hadoop, for the same bytes and block size."""

    algorithm: str
    digest: bytes


def statuses(request: pb.PathRequest, listing: pb.Listing) -> Iterator[FileStatus]:
    path, located, endpoints = request.path, request.locations, _by_name(listing.endpoints)
    folder = paths.join(path, "")
    for entry in listing.entries:
        name, is_dir = entry.name, entry.is_dir
        yield FileStatus(
            folder + name if name else path,
            is_dir,
            entry.size,
            entry.replication,
            entry.block_size,
            entry.owner,
            entry.group,
            entry.mode,
            entry.mtime_ms / 1000,
            entry.atime_ms / 1000,
            entry.id,
            entry.children,
            _locations(entry.blocks, endpoints) if located else (),
            entry.open,
            summary_of(entry.summary) if is_dir and entry.HasField("summary") else None,
        )


def summary_of(totals: pb.Summary) -> Summary:
    return Summary(
        totals.size,
        totals.space,
        totals.files,
        totals.folders,
        totals.name_quota if totals.HasField("name_quota") else None,
        totals.space_quota if totals.HasField("space_quota") else None,
    )


def locations(placement: pb.Placement) -> tuple[BlockLocation, ...]:
    return _locations(placement.blocks, _by_name(placement.endpoints))


def _by_name(endpoints: Iterable[datanode_pb2.Endpoint]) -> dict[str, Endpoint]:
    return {e.name: Endpoint(e.name, e.rack, e.address, tuple(e.folders)) for e in endpoints}


def _locations(
    blocks: Iterable[pb.LocatedBlock], endpoints: Mapping[str, Endpoint]
) -> tuple[BlockLocation, ...]:
    found, offset = [], 0
    for block in blocks:
        holders = tuple([endpoints[name] for name in block.nodes])
        damaged = tuple(block.damaged)
        found.append(
            BlockLocation(offset, block.size, block.id, block.stamp, holders, damaged, block.open)
        )
        offset += block.size
    return tuple(found)

"""The `hdfs` section of the config. docs/operations.md explains each setting."""

from typing import Annotated

import msgspec

from minihadoop.common.config.section import Fraction, Seconds, Section, Size
from minihadoop.common.config.web import Port

MAX_REPLICATION = 512
MIN_BLOCK_SIZE = 16
MAX_BLOCK_SIZE = 16 << 30

NotNegative = Annotated[int, msgspec.Meta(ge=0)]


class Storage(Section, frozen=True):
    """Where a DataNode keeps its blocks."""

    # One for each disk. A relative one is inside the DataNode's own folder; an absolute one gets
    # a subfolder for each node.
    folders: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] = ("data",)
    # The most that blocks may take of each folder. Left out, it is the whole disk.
    capacity: Size | None = None
    # What blocks leave free on each disk, for the journal among others.
    reserve: Size = Size(256 << 20)


class HdfsConfig(Section, frozen=True):
    block_size: Size = Size(128 << 20)
    replication: Annotated[int, msgspec.Meta(ge=1, le=MAX_REPLICATION)] = 3
    # Where the NameNode serves Hadoop's own clients: the port of hdfs:// URIs.
    port: Port = 8020
    # Other `host:port` authorities that mean this cluster in an hdfs:// URI.
    aliases: tuple[str, ...] = ()
    # Whether a client reads finished replicas straight from the disk of its own machine.
    short_circuit: bool = True

    storage: Storage = Storage()
    node_storage: dict[str, Storage] = msgspec.field(default_factory=dict)

    permissions: bool = True
    # The members of each group. Those of `supergroup`, like the NameNode's user, may do anything.
    groups: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)
    max_folder_entries: Annotated[int, msgspec.Meta(ge=1)] = 1 << 20

    heartbeat_s: Seconds = 1.0
    dead_after_s: Seconds = 10.0
    # How long a DataNode has to answer for one packet.
    io_timeout_s: Seconds = 20.0
    # How long a read or write is repeated when no DataNode is left to try.
    io_patience_s: Seconds = 10.0
    # A silent writer loses its file to another writer after the first, and anyway after the second.
    lease_soft_s: Seconds = 20.0
    lease_hard_s: Seconds = 300.0
    # While known nodes are absent, safe mode lasts this long, and until this share of blocks is in.
    safe_mode_grace_s: Seconds = 5.0
    safe_mode_threshold: Fraction = 0.999

    # The least time between checkpoints. A large namespace takes them less often.
    checkpoint_period_s: Seconds = 5.0
    checkpoint_copies: NotNegative = 3
    scan_period_s: Seconds = 86400.0
    scan_bytes_per_s: Size = Size(8 << 20)
    # How long deleted files stay in the trash. 0 turns the trash off.
    trash_interval_s: Annotated[float, msgspec.Meta(ge=0)] = 86400.0
    audit_log: bool = True

    def __post_init__(self) -> None:
        if not MIN_BLOCK_SIZE <= self.block_size <= MAX_BLOCK_SIZE:
            raise ValueError(f"block_size must be from {MIN_BLOCK_SIZE} bytes to 16GB")
        if self.dead_after_s < 3 * self.heartbeat_s:
            raise ValueError("dead_after_s must be at least three times heartbeat_s")
        if self.lease_hard_s < self.lease_soft_s:
            raise ValueError("lease_hard_s must be at least lease_soft_s")
        if self.scan_bytes_per_s < 1:
            raise ValueError("scan_bytes_per_s must be more than 0")

    def storage_of(self, node_name: str) -> Storage:
        return self.node_storage.get(node_name, self.storage)

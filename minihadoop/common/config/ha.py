"""The `ha` section of the config. docs/failover.md explains each setting."""

from typing import Annotated

import msgspec

from minihadoop.common.config.section import Address, Section, Size
from minihadoop.common.config.web import Port

# The daemons of each role that a cluster with failover runs.
MEMBERS = {
    "etcd": ("etcd1", "etcd2", "etcd3"),
    "namenode": ("nn1", "nn2"),
    "resourcemanager": ("rm1", "rm2"),
}
# What hdfs:// URIs call the pair of NameNodes.
NAMESERVICE = "minihadoop"


class HaConfig(Section, frozen=True):
    # nn2 and rm2. nn1 and rm1 are at `namenode` and `resourcemanager`.
    second_namenode: Address = "127.0.0.1:18021"
    second_resourcemanager: Address = "127.0.0.1:18033"
    # nn2's `hdfs.port`.
    second_hdfs_port: Port = 8021
    # Where etcd's members listen for the masters, and for each other.
    etcd: tuple[Address, Address, Address] = (
        "127.0.0.1:18371",
        "127.0.0.1:18372",
        "127.0.0.1:18373",
    )
    etcd_peers: tuple[Address, Address, Address] = (
        "127.0.0.1:18381",
        "127.0.0.1:18382",
        "127.0.0.1:18383",
    )
    etcd_quota: Size = Size(2 << 30)
    # What admits a daemon to etcd. A relative path starts at the token's folder.
    etcd_key_file: str = "etcd.key"
    # A master that has been silent for this long is replaced. etcd grants no less than 2.
    lease_s: Annotated[int, msgspec.Meta(ge=2, le=600)] = 2

    def __post_init__(self) -> None:
        if len({*self.etcd, *self.etcd_peers}) < 6:
            raise ValueError("etcd and etcd_peers must be six different addresses")
        if not 1 << 20 <= self.etcd_quota <= 8 << 30:
            raise ValueError("etcd_quota must be from 1MB to 8GB")

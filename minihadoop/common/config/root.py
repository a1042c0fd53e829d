"""The top level of the config: where the daemons are, and how they talk."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec

from minihadoop.common.config.ha import MEMBERS, NAMESERVICE, HaConfig
from minihadoop.common.config.hdfs import HdfsConfig
from minihadoop.common.config.mapreduce import MapReduceConfig
from minihadoop.common.config.section import Address, Count, Seconds, Section
from minihadoop.common.config.web import Port, WebConfig
from minihadoop.common.config.yarn import YarnConfig
from minihadoop.common.errors import ConfigError


class Node(Section, frozen=True):
    """A worker machine: a DataNode and a NodeManager side by side."""

    name: Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*$")]
    rack: str = "/default-rack"
    host: str = "127.0.0.1"
    # Port 0 takes any free one: workers tell the masters where they listen.
    datanode_port: int = 0
    nodemanager_port: int = 0
    transfer_port: int = 0  # the DataNode's, for Hadoop's own clients
    # What containers may use. Left out, it is the whole machine.
    cores: Count | None = None
    memory_mb: Count | None = None


class RpcConfig(Section, frozen=True):
    deadline_s: Seconds = 30.0
    # A peer that answers no ping for twice this long is given up, streams included.
    keepalive_s: Seconds = 5.0
    # How long a call is repeated while its daemon is away or not ready.
    patience_s: float = 60.0
    # Daemons and containers wait for a master that they have never reached; people are told.
    wait_for_masters: bool = False


class TlsFiles(NamedTuple):
    authority: Path
    certificate: Path  # this machine's; a mere client needs neither it nor its key
    key: Path

    @classmethod
    def in_folder(cls, folder: Path) -> "TlsFiles":
        return cls(folder / "ca.pem", folder / "host.pem", folder / "host.key")


class Config(Section, frozen=True):
    # Relative paths start at the folder of the config file.
    data_dir: str = "."
    token_file: str = "token"

    namenode: Address = "127.0.0.1:18020"
    resourcemanager: Address = "127.0.0.1:18032"
    historyserver: Address = "127.0.0.1:10020"
    # The address to listen on. Left out, each daemon listens only on the host that others dial.
    bind: str | None = None
    nodes: tuple[Node, ...] = ()

    # Who may use Hadoop's own protocols without the token, by merely stating a user name: the
    # cluster's own user on this machine, or anyone who can connect.
    auth: Literal["own-user", "simple"] = "own-user"
    # Encrypt all traffic, with the certificates that lie beside the token.
    tls: bool = False
    # For a client that cannot reach the daemons: the cluster's tunnel, to dial them through.
    tunnel: Address | None = None
    # Where `minihadoop daemon tunnel` listens.
    tunnel_port: Port = 18000

    rpc: RpcConfig = RpcConfig()
    hdfs: HdfsConfig = HdfsConfig()
    yarn: YarnConfig = YarnConfig()
    mapreduce: MapReduceConfig = MapReduceConfig()
    web: WebConfig = WebConfig()
    # Standby masters, and the etcd that they need.
    ha: HaConfig | None = None

    def __post_init__(self) -> None:
        names = [node.name for node in self.nodes]
        if len(set(names)) < len(names):
            raise ValueError(f"two nodes are named {max(names, key=names.count)}")

    @property
    def is_local(self) -> bool:
        """Whether the whole cluster is on this machine."""
        return self.namenode.startswith(("127.", "localhost:")) and not self.tunnel

    @property
    def hdfs_addresses(self) -> list[str]:
        """Where each NameNode serves Hadoop's own clients. A tunnel relays them too."""
        ports = [self.hdfs.port, self.ha.second_hdfs_port] if self.ha else [self.hdfs.port]
        hosts = ((self.tunnel or each).rpartition(":")[0] for each in self.addresses("namenode"))
        return [f"{host}:{port}" for host, port in zip(hosts, ports, strict=True)]

    @property
    def hdfs_uri(self) -> str:
        return f"hdfs://{NAMESERVICE if self.ha else self.hdfs_addresses[0]}"

    @property
    def tls_files(self) -> TlsFiles:
        return TlsFiles.in_folder(Path(self.token_file).parent)

    @property
    def etcd_identity(self) -> tuple[Path, Path]:
        """The certificate that etcd and the masters trust, and the file with its key."""
        assert self.ha
        key = Path(self.token_file).parent / self.ha.etcd_key_file
        return key.with_name(f"{key.name}.crt"), key

    def members(self, role: str) -> dict[str, str]:
        """With failover, the daemons of a role that has several: their addresses by name."""
        if not self.ha or role not in MEMBERS:
            return {}
        addresses = self.ha.etcd if role == "etcd" else self.addresses(role)
        return dict(zip(MEMBERS[role], addresses, strict=True))

    def addresses(self, master: str) -> tuple[str, ...]:
        """Where a master may be found. A channel to all of these follows the active one."""
        second = getattr(self.ha, f"second_{master}", None)
        return (getattr(self, master), second) if second else (getattr(self, master),)

    def read_token(self) -> str:
        try:
            token = Path(self.token_file).read_text().strip()
        except OSError as error:
            raise ConfigError(
                f"Cannot read the cluster's token at {self.token_file}: {error.strerror}. "
                "Run as the cluster's user, or set token_file to a copy of it."
            ) from None
        if not token:
            raise ConfigError(f"The token file {self.token_file} is empty. Copy the cluster's.")
        return token

"""The kinds of daemon that make up a cluster."""

from typing import NamedTuple


class Role(NamedTuple):
    module: str  # has `main(daemon)`
    title: str  # as Hadoop's `jps` lists it
    master: str | None = None  # set for a role that runs on every node
    ha_module: str | None = None  # takes the place of `module` in a cluster with failover


ROLES = {
    "etcd": Role("minihadoop.cluster.etcd", "Etcd"),
    "namenode": Role(
        "minihadoop.hdfs.namenode.server", "NameNode", ha_module="minihadoop.hdfs.namenode.failover"
    ),
    "resourcemanager": Role(
        "minihadoop.yarn.resourcemanager.server",
        "ResourceManager",
        ha_module="minihadoop.yarn.resourcemanager.failover",
    ),
    "historyserver": Role("minihadoop.mapreduce.history.server", "JobHistoryServer"),
    "console": Role("minihadoop.console.server", "Console"),
    "datanode": Role("minihadoop.hdfs.datanode.server", "DataNode", "namenode"),
    "nodemanager": Role("minihadoop.yarn.nodemanager.server", "NodeManager", "resourcemanager"),
    "tunnel": Role("minihadoop.cluster.tunnel", "Tunnel"),
}

# A cluster on one machine has no need of a tunnel.
LOCAL_ROLES = tuple(name for name in ROLES if name != "tunnel")
# The masters whose addresses are settings of the same names.
MASTERS = ("namenode", "resourcemanager", "historyserver")

# Hadoop's name, which we take for the NameNode nn2.
SECONDARY = "secondarynamenode"
NO_STANDBY = (
    "This cluster has no standby masters and no etcd; its NameNode writes its own checkpoints. "
    "`minihadoop up --ha`, or an `ha` section in the config, adds them."
)


class DaemonId(NamedTuple):
    role: str
    node: str | None = None  # or, with failover, the name of a master or of an etcd member

    def __str__(self) -> str:
        return f"{self.role}-{self.node}" if self.node else self.role

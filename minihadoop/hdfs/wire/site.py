"""The settings with which Hadoop's clients use the cluster: core-site.xml and hdfs-site.xml."""

import html

from minihadoop.common.config import Config
from minihadoop.common.config.ha import MEMBERS, NAMESERVICE
from minihadoop.common.config.hdfs import HdfsConfig

# Four times Hadoop's, since here a packet costs more than its bytes.
PACKET_SIZE = 256 << 10
BUFFER_SIZE = 128 << 10

_BLOCK_SIZE_STEP = 512


def block_size(config: HdfsConfig) -> int:
    """Java refuses a block size that is not a multiple of its checksum chunk."""
    return config.block_size + -config.block_size % _BLOCK_SIZE_STEP


def site_files(config: Config) -> dict[str, dict[str, str]]:
    core = {"fs.defaultFS": config.hdfs_uri, "io.file.buffer.size": BUFFER_SIZE}
    hdfs = {
        "dfs.blocksize": block_size(config.hdfs),
        "dfs.replication": config.hdfs.replication,
        "dfs.client-write-packet-size": PACKET_SIZE,
        "dfs.client.write.max-packets-in-flight": 48,
        # Else a write fails when a node dies and none is spare. The NameNode makes up for it later.
        "dfs.client.block.write.replace-datanode-on-failure.best-effort": "true",
    }
    if config.ha:
        hdfs |= _failover(config)
    return {
        name: {key: str(value) for key, value in properties.items()}
        for name, properties in (("core-site.xml", core), ("hdfs-site.xml", hdfs))
    }


def _failover(config: Config) -> dict[str, object]:
    addresses = zip(MEMBERS["namenode"], config.hdfs_addresses, strict=True)
    return {
        "dfs.nameservices": NAMESERVICE,
        f"dfs.ha.namenodes.{NAMESERVICE}": ",".join(MEMBERS["namenode"]),
        **{f"dfs.namenode.rpc-address.{NAMESERVICE}.{name}": at for name, at in addresses},
        f"dfs.client.failover.proxy.provider.{NAMESERVICE}": (
            "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
        ),
        # A failover takes a few seconds, and Hadoop's pauses would soon be longer than that.
        "dfs.client.failover.sleep.base.millis": 100,
        "dfs.client.failover.sleep.max.millis": 1000,
        "dfs.client.failover.max.attempts": 90,
    }


def site_properties(config: Config) -> dict[str, str]:
    return {key: value for file in site_files(config).values() for key, value in file.items()}


def as_xml(properties: dict[str, str]) -> str:
    rows = "".join(
        f"  <property><name>{key}</name><value>{html.escape(value)}</value></property>\n"
        for key, value in properties.items()
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        "<!-- minihadoop writes this file anew from the cluster's config. -->\n"
        f"<configuration>\n{rows}</configuration>\n"
    )

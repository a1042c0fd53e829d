"""Work on the disks of a stopped file system."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from minihadoop.cluster.errors import ClusterError
from minihadoop.cluster.processes import daemons_in, pid_of
from minihadoop.cluster.roles import DaemonId
from minihadoop.common.config import Config
from minihadoop.common.daemon import daemon_folder
from minihadoop.hdfs.storage import data_folders


def has_hdfs_data(config: Config) -> bool:
    """Whether a NameNode or a DataNode has ever run on this machine's folders."""
    return any(folder.exists() for folder in _hdfs_folders(config))


def wipe_hdfs(config: Config) -> None:
    """Remove every file of a stopped local cluster."""
    if not config.is_local:
        raise ClusterError("Only a cluster on this machine can be wiped, and this one is not.")
    _require_stopped(config)
    for folder in _hdfs_folders(config):
        if folder.exists():
            shutil.rmtree(folder)


def _hdfs_daemons(config: Config) -> list[DaemonId]:
    return [each for each in daemons_in(config) if each.role in ("namenode", "datanode", "etcd")]


def _hdfs_folders(config: Config) -> Iterator[Path]:
    for daemon in _hdfs_daemons(config):
        yield daemon_folder(config, *daemon)
        if daemon.node and daemon.role == "datanode":
            yield from data_folders(config, daemon.node)


def _require_stopped(config: Config) -> None:
    for daemon in _hdfs_daemons(config):
        if pid_of(config, daemon) is not None:
            raise ClusterError(f"{daemon} is running. Stop the cluster first: `minihadoop down`.")

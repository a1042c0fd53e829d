import sys

import pytest

from tests.faults.hdfs.harness import Hdfs, Saboteur
from tests.support import require, wait_until


@pytest.fixture(scope="module")
def shared_hdfs():
    with Hdfs(nodes=4, racks=2, io_timeout_s=2, lease_soft_s=1, lease_hard_s=2) as cluster:
        yield cluster


@pytest.fixture
def hdfs(shared_hdfs):
    """Four nodes in two racks, all running and empty."""
    shared_hdfs.start()
    shared_hdfs.await_everyone()
    for entry in shared_hdfs.fs.listdir("/"):
        shared_hdfs.fs.delete(entry.path, recursive=True)
    wait_until(lambda: not shared_hdfs.replicas())
    return shared_hdfs


@pytest.fixture
def saboteur(tmp_path, monkeypatch):
    require(sys.platform == "linux", "disk faults are injected through /proc")
    return Saboteur(tmp_path, monkeypatch)

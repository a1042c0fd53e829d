import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import psutil
import pytest

from minihadoop import FileSystem, MiniCluster
from minihadoop.cluster.errors import ClusterError
from minihadoop.common.config import load_config
from minihadoop.common.errors import ConfigError
from tests.support import wait_until
from tests.support.leaks import processes_with

HDFS = ["namenode", "datanode"]


def processes_of(home):
    return processes_with("MINIHADOOP_HOME", str(home))


def test_a_cluster_is_current_inside_with_and_leaves_nothing():
    before = dict(os.environ)
    with MiniCluster(nodes=2) as cluster:
        assert load_config() == cluster.config
        cluster.fs.write_bytes("/a", b"data")
        with FileSystem() as fs:
            assert fs.read_bytes("/a") == b"data"
        daemons = cluster.daemons()
        assert {each.state for each in daemons} == {"running"}
        assert len({each.pid for each in daemons}) == len(daemons) == 7

        assert cluster.pid("console") is None
        assert urlopen(f"{cluster.webhdfs_url}/health").status == 200
        assert cluster.pid("console")
    assert dict(os.environ) == before
    assert not cluster.home.exists()
    wait_until(lambda: not processes_of(cluster.home))


def test_daemons_can_be_killed_frozen_and_started_again(tmp_path):
    with MiniCluster(nodes=2, home=tmp_path, roles=HDFS) as cluster:
        cluster.fs.write_bytes("/a", b"data")
        untouched = cluster.pid("datanode", "node2")
        cluster.kill("namenode")
        cluster.stop_node("node1")
        assert [each.state for each in cluster.daemons()] == ["stopped", "stopped", "running"]
        cluster.start()
        assert cluster.pid("datanode", "node2") == untouched

        with pytest.raises(ClusterError, match="already runs"):
            MiniCluster(home=tmp_path).start()
        with pytest.raises(ClusterError, match="one of the nodes"):
            cluster.kill("datanode")
        with pytest.raises(ClusterError, match="node1, node2"):
            cluster.stop_node("node9")
        cluster.kill("datanode", "node1", signal.SIGSTOP)
    assert not processes_of(tmp_path)

    with MiniCluster(home=tmp_path, roles=HDFS) as cluster:
        assert len(cluster.config.nodes) == 2
        assert cluster.fs.read_bytes("/a") == b"data"


def test_clusters_may_end_in_any_order():
    first, second = (MiniCluster(nodes=1, roles=[]).__enter__() for _ in range(2))
    first.close()
    assert load_config() == second.config
    second.close()
    assert os.environ["MINIHADOOP_HOME"] not in (str(first.home), str(second.home))


def test_a_failed_start_says_why_and_leaves_nothing():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        address = f"127.0.0.1:{busy.getsockname()[1]}"
        cluster = MiniCluster(nodes=1, config={"namenode": address}, roles=HDFS)
        with pytest.raises(ClusterError, match=r"namenode did not start.*in use"), cluster:
            pass
    assert not processes_of(cluster.home)

    cluster = MiniCluster(config={"hdsf": {}})
    with pytest.raises(ConfigError, match="Did you mean `hdfs`"), cluster:
        pass
    assert not processes_of(cluster.home)
    assert not cluster.home.exists()


OWNER = """
import os, signal, sys
from minihadoop import MiniCluster
fork_may_end = sys.stdin.read
with MiniCluster(nodes=1) as cluster:
    cluster.kill("datanode", "node1", signal.SIGSTOP)
    if not os.fork():  # holds the owner's pipes open, as a multiprocessing worker does
        fork_may_end()
        os._exit(0)
    print(cluster.home, flush=True)
    signal.pause()
"""


def test_a_cluster_does_not_outlive_its_owner():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", OWNER], **pipes) as owner:
        try:
            home = Path(owner.stdout.readline().strip())
            assert len(psutil.Process(owner.pid).children(recursive=True)) > 5
            assert len(processes_of(home)) > 5
        finally:
            owner.kill()
        wait_until(lambda: not processes_of(home) and not home.exists())

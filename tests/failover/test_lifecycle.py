"""Becoming a cluster with failover, checkpoints, restores, clocks and addresses."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from minihadoop import MiniCluster
from minihadoop.cluster.files import write_settings
from minihadoop.common.config import CONFIG_FILE, load_config, read_yaml
from minihadoop.common.daemon import daemon_folder
from minihadoop.hdfs import storage
from minihadoop.hdfs.client.admin import Admin
from minihadoop.hdfs.errors import StorageError
from minihadoop.yarn.client import YarnClient
from tests.failover.rig import HDFS, Load, await_replication, ha_cluster, log_of, require_etcd
from tests.support import minihadoop, wait_until

pytestmark = pytest.mark.external

# Moves the time of day by the number in a file, for our code in every daemon. gRPC keeps the true
# time, since its deadlines must agree with those of its C core.
JUMPING_CLOCK = """
import pathlib, sys, time
real_ns, days = time.time_ns, pathlib.Path(__file__).with_name("days")

def now_ns():
    ours = sys._getframe(2).f_globals.get("__name__", "").startswith("minihadoop")
    return real_ns() + (int(days.read_text()) * 86400 * 10**9 if ours else 0)

time.time_ns = lambda: now_ns()
time.time = lambda: now_ns() / 1e9
"""


def test_a_plain_cluster_becomes_one_with_failover_through_backup_and_restore(tmp_path):
    require_etcd()
    env = os.environ | {"MINIHADOOP_HOME": str(tmp_path / "home")}

    def run(*words, **options):
        return minihadoop(*words, env=env, **options).stdout

    try:
        run("up", "--nodes", 2)
        run("hdfs", "dfs", "-put", "-", "/kept", input="kept")
        run("backup", tmp_path / "backup")
        assert "down" in minihadoop("up", "--ha", env=env, check=False).stderr
        run("down")
        run("restore", "--force", tmp_path / "backup")
        assert "with standby masters" in run("up", "--ha")
        assert run("status").count("running, standby") == 2
        run("hdfs", "--daemon", "stop", "secondarynamenode")
        command = [sys.executable, "-m", "minihadoop", "daemon", "secondarynamenode"]
        with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as standby:
            try:
                wait_until(lambda: run("status", check=False).count("running, standby") == 2)
                run("node", "stop", "nn1")
                assert run("hdfs", "dfs", "-cat", "/kept") == "kept"
                assert run("hdfs", "haadmin", "-getServiceState", "nn2") == "active\n"
            finally:
                standby.terminate()
        assert standby.returncode == 0
    finally:
        run("down")


def test_checkpoints_restores_and_the_way_back(tmp_path):
    home, backup = tmp_path / "home", tmp_path / "backup"
    settings = {"hdfs": {"checkpoint_period_s": 0.5, "heartbeat_s": 0.3}}
    with MiniCluster(home=home, roles=HDFS, config=settings) as plain:
        plain.fs.write_bytes("/from-plain", b"1")

    with ha_cluster(home=home, roles=HDFS) as cluster, Admin(cluster.config) as admin:
        fs, config = cluster.fs, cluster.config
        active, standby = cluster.active("namenode"), cluster.standby("namenode")
        fs.write_bytes("/checkpointed", b"2")
        wait_until(lambda: "Saved a checkpoint of 2 files" in log_of(cluster, "namenode", standby))
        assert "Saved a checkpoint of 2 files" not in log_of(cluster, "namenode", active)
        admin.backup(backup)

        cluster.kill("namenode", standby)
        fs.write_bytes("/later", b"3")
        wait_until(lambda: "Saved a checkpoint of 3 files" in log_of(cluster, "namenode", active))

        cluster.stop()
        with pytest.raises(StorageError, match="--force"):
            storage.restore(config, backup)
        storage.restore(config, backup, force=True)
        cluster.start()
        assert [each.name for each in fs.listdir("/")] == ["checkpointed", "from-plain"]
        assert len(list(daemon_folder(config, "namenode").glob("journal.replaced-*"))) == 1

        # etcd is lost whole, and the DataNodes' copy of the standby's checkpoint is what is left.
        folders = [
            each for node in config.nodes for each in storage.data_folders(config, node.name)
        ]
        fs.write_bytes("/newest", b"4")
        wait_until(lambda: b"newest" in storage.checkpoint_copies(folders)[0].read_bytes())
        cluster.stop()
        for member in config.members("etcd"):
            shutil.rmtree(daemon_folder(config, "etcd", member))
        storage.restore(config, force=True)
        cluster.start()
        assert fs.read_bytes("/newest") == b"4"
        admin.backup(backup)

    write_settings(home / CONFIG_FILE, read_yaml(home / CONFIG_FILE) | {"ha": None})
    storage.restore(plain_config := load_config(home / CONFIG_FILE), backup)
    assert not plain_config.ha
    with MiniCluster(home=home, roles=HDFS) as plain:
        names = "from-plain", "checkpointed", "newest"
        assert [plain.fs.read_bytes(f"/{name}") for name in names] == [b"1", b"2", b"4"]


def test_clock_jumps_and_new_addresses_expire_nothing(tmp_path, monkeypatch):
    def jump(days):
        (tmp_path / "draft").write_text(str(days))
        (tmp_path / "draft").rename(tmp_path / "days")

    jump(0)
    (tmp_path / "sitecustomize.py").write_text(JUMPING_CLOCK)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with (
        ha_cluster(home=tmp_path / "home") as cluster,
        Admin(cluster.config) as admin,
        YarnClient(cluster.config) as yarn,
    ):
        fs, roles = cluster.fs, ("namenode", "resourcemanager")
        actives, today = [cluster.active(role) for role in roles], time.time()

        def days_ahead():
            fs.write_bytes("/now", b"")
            return round((fs.stat("/now").mtime - today) / 86400)

        with Load(cluster, "/load") as load:
            for days in (3, -3):
                jump(days)
                wait_until(lambda days=days: days_ahead() == days)
                load.advance(10)
            assert [cluster.active(role) for role in roles] == actives
            assert "is dead" not in log_of(cluster, "namenode", actives[0])
            assert [node.state for node in yarn.nodes()] == ["RUNNING"] * 3

        cluster.stop_node("node1")
        settings = read_yaml(cluster.home / CONFIG_FILE)
        settings["nodes"][0]["host"] = "127.0.0.99"
        write_settings(cluster.home / CONFIG_FILE, settings)
        cluster.start_node("node1")
        for role in roles:
            cluster.kill(role, signal=signal.SIGTERM)
        await_replication(cluster)
        for nodes in (lambda: admin.report().nodes, yarn.nodes):
            wait_until(lambda nodes=nodes: sum("127.0.0.99:" in n.address for n in nodes()) == 1)
            assert sorted(node.name for node in nodes()) == ["node1", "node2", "node3"]
        assert "node1" in fs.block_locations("/load/still")[0].nodes

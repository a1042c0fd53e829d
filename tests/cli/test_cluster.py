"""The commands of a local cluster, as a user types them."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from urllib.request import urlopen

import pytest

from minihadoop import FileSystem
from minihadoop.common.config import load_config
from tests.support import minihadoop, run, wait_until
from tests.support.leaks import processes_with


class Home:
    def __init__(self, path):
        self.path = path
        path_with_us = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        self.env = os.environ | {"MINIHADOOP_HOME": str(path), "PATH": path_with_us}

    def __call__(self, *arguments):
        return minihadoop(*arguments, env=self.env).stdout

    def refusal(self, *arguments):
        result = minihadoop(*arguments, env=self.env, check=False)
        assert result.returncode and "Traceback" not in result.stderr, result
        return result.stderr

    def shell(self, script):
        script = f'set -e; eval "$(minihadoop env)"; {script}'
        return run("sh", "-c", script, env=self.env).stdout

    def pids(self):
        daemons = json.loads(self("status", "--json"))["daemons"]
        running = [each for each in daemons if each["state"] == "running"]
        return {(each["role"], each["node"]): each["pid"] for each in running}

    def fs(self):
        return FileSystem(load_config(self.path / "cluster.yaml"))

    def processes(self):
        return processes_with("MINIHADOOP_HOME", str(self.path))


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "it's a home")
    yield home
    home("down")
    wait_until(lambda: not home.processes())


def test_closed_files_outlive_down_and_the_death_of_every_daemon(home, tmp_path):
    files = {}

    def write_and_check(folder):
        with home.fs() as fs:
            for size in (0, 1, 65_536, 300_000):
                files[f"{folder}/{size}"] = data = random.Random(len(files)).randbytes(size)
                fs.write_bytes(f"{folder}/{size}", data)
            assert {path: fs.read_bytes(path) for path in files} == files

    (tmp_path / "small.yaml").write_bytes(b"\xef\xbb\xbfhdfs:\r\n  block_size: 64KB\r\n")
    home("up", "--config", tmp_path / "small.yaml")
    write_and_check("/first")
    home("down")
    assert not home.pids()
    home("up")
    write_and_check("/second")
    for pid in home.pids().values():
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not home.processes())
    home("up")
    write_and_check("/third")
    with home.fs() as fs:
        assert len(fs.block_locations("/third/300000")) == 5


def test_up_mends_and_grows_a_running_cluster(home):
    [link] = [word for word in home("up", "--nodes", 2).split() if "?key=" in word]
    status = json.loads(home("status", "--json"))
    assert link.startswith(status["console_url"])
    assert urlopen(f"{status['yarn_url']}/health/daemons").status == 200
    before = home.pids()
    assert len(before) == 8

    home("node", "stop", "node2")
    assert home.pids() == {daemon: pid for daemon, pid in before.items() if daemon[1] != "node2"}
    home("node", "start", "node2")
    assert "node1, node2" in home.refusal("node", "stop", "node7")

    os.kill(before["resourcemanager", None], signal.SIGKILL)
    wait_until(lambda: ("resourcemanager", None) not in home.pids())
    assert "Started resourcemanager, datanode-node3, nodemanager-node3." in home("up", "--nodes", 3)
    assert home.pids()["namenode", None] == before["namenode", None]
    assert home("logs", "resourcemanager").count("resourcemanager listens on") == 2

    (home.path / "cluster.yaml").write_text("nodes: [")
    assert home("down") == "Stopped 10 daemons.\n"


def test_daemons_end_when_their_home_is_removed(home):
    home("up", "--nodes", 1)
    shutil.rmtree(home.path.rename(home.path.with_name("removed")))
    wait_until(lambda: not home.processes())


def test_a_course_script_runs_from_nothing(home):
    with_yarn, without_yarn = home.shell(
        """
        "$HADOOP_HOME/sbin/start-dfs.sh"; start-yarn.sh; jps
        echo hello | hdfs dfs -put - /a
        ls "$HADOOP_HOME"/share/hadoop/tools/lib/hadoop-streaming-*.jar
        stop-yarn.sh; echo ====; jps
        "$HADOOP_HOME/bin/hadoop" fs -cat /a
        stop-dfs.sh
        """
    ).split("====")
    assert (with_yarn.count(" DataNode\n"), with_yarn.count(" NodeManager\n")) == (3, 3)
    assert (without_yarn.count(" DataNode\n"), without_yarn.count(" NodeManager\n")) == (3, 0)
    assert "hello" in without_yarn
    assert not home.pids()


def test_daemons_start_one_role_at_a_time_and_a_forced_format_wipes(home):
    start = "hdfs --daemon start namenode; hdfs --daemon start datanode"
    home.shell(f"{start}; echo hello | hdfs dfs -put - /a")
    assert {role for role, _ in home.pids()} == {"namenode", "datanode"}
    assert "minihadoop down" in home.refusal("hdfs", "namenode", "-format", "-force")
    home.shell(f"stop-dfs.sh; hdfs namenode -format -force; {start}")
    with home.fs() as fs:
        assert not fs.exists("/a")
        fs.write_bytes("/b", b"the DataNodes belong to the new file system")


def test_without_a_cluster_commands_say_what_to_do(home, tmp_path):
    assert home("down") == "Nothing was running.\n"
    for command in (["status"], ["logs"], ["node", "stop", "node1"]):
        assert "minihadoop up" in home.refusal(*command)
    (tmp_path / "typo.yaml").write_text("hdfs: {replicaton: 2}")
    assert "`replication`" in home.refusal("up", "--config", tmp_path / "typo.yaml")
    assert not (home.path / "cluster.yaml").exists()

    elsewhere = Home(home.path)
    elsewhere.env["MINIHADOOP_CONF"] = str(tmp_path / "lab.yaml")
    assert "MINIHADOOP_CONF" in elsewhere.refusal("up")
    assert "left as it is" in elsewhere.shell("start-dfs.sh")


def test_daemons_run_in_the_foreground_and_end_together(home):
    command = [sys.executable, "-m", "minihadoop", "daemon"]
    with subprocess.Popen([*command, "namenode", "datanode"], env=home.env) as both:
        try:
            wait_until((home.path / "nodes/node1/datanode/address").exists)
            wait_until((home.path / "namenode/address").exists)
            assert "already runs" in home.refusal("daemon", "namenode")
            os.kill(home.pids()["datanode", "node1"], signal.SIGKILL)
            assert both.wait(30) == 1
        finally:
            both.terminate()
    assert not home.pids()


def test_the_namespace_comes_back_after_its_disk_is_lost(home, tmp_path):
    home("up", "--nodes", 2)
    with home.fs() as fs:
        fs.write_bytes("/thesis", b"the only copy")
    home("backup", tmp_path / "saved")
    assert "minihadoop down" in home.refusal("restore", tmp_path / "saved")

    for source in ([tmp_path / "saved"], []):
        home("down")
        shutil.rmtree(home.path / "namenode")
        home("restore", *source)
        home("up")
        with home.fs() as fs:
            assert fs.read_bytes("/thesis") == b"the only copy"

import re
import subprocess
import sys
from functools import partial

import pytest

from minihadoop.cluster.mini import MiniCluster
from minihadoop.hdfs.shell.tools import run_tool
from tests.support import minihadoop, run, wait_until


@pytest.fixture
def hdfs(command_line):
    return command_line(lambda words: run_tool(words[0], words[1:]))


def test_fsck_shows_blocks_and_where_they_are(hdfs, fs, folder):
    fs.write_bytes(f"{folder}/d/f", bytes(1500), block_size=1024, replication=2)
    with fs.open(f"{folder}/open", "wb"):
        report = hdfs("fsck $D -files -blocks -racks").out
        assert "$D/open 0 bytes" in hdfs("fsck $D -openforwrite").out
    assert "$D/d <dir>\n$D/d/f 1500 bytes, replicated: replication=2, 2 block(s):  OK\n" in report
    last = fs.block_locations(f"{folder}/d/f")[1]
    places = ", ".join(f"{node.rack}/{node.name}" for node in last.endpoints)
    assert f"1. blk_{last.block_id}_{last.stamp} len=476 Live_repl=2  [{places}]\n" in report
    assert " Total files:\t1 (Files currently being written: 1)\n" in report
    assert report.endswith("The filesystem under path '$D' is HEALTHY\n")
    assert last.endpoints[0].address in hdfs("fsck -files -blocks -locations $D/d/f").out
    assert "No such file" in hdfs("fsck $D/none", code=1).err
    assert "Illegal option -move" in hdfs("fsck $D -move", code=255).err


def test_report_topology_and_getconf(hdfs, fs):
    report = hdfs("dfsadmin -report").out
    assert re.match(r"Configured Capacity: \d+ \(\d+(\.\d\d)? [GT]B\)\n", report)
    assert "Live datanodes (3):" in report and "Dead datanodes" not in report
    assert "Dead datanodes (0):" in hdfs("dfsadmin -report -dead").out
    topology = hdfs("dfsadmin -printTopology").out
    assert (topology.count("Rack: /"), topology.count(") In Service")) == (2, 3)
    assert hdfs("getconf -confKey fs.defaultFS").out == f"{fs.uri}\n"
    assert hdfs("getconf -confKey dfs.blocksize").out == "134217728\n"
    assert hdfs("getconf -namenodes").out == "127.0.0.1\n"
    assert hdfs("getconf -confKey no", code=255).err == "Configuration no is missing.\n"
    assert "aliases" in hdfs("dfsadmin -fs hdfs://other:9000 -report", code=1).err
    assert "-decommission" in hdfs("dfsadmin -refreshNodes", code=1).err
    assert "Usage: hdfs dfsadmin" in hdfs("dfsadmin -setQuota 5", code=255).err


def test_quotas(hdfs, dfs):
    hdfs("dfsadmin -setQuota 2 $D")
    hdfs("dfsadmin -setSpaceQuota 1k $D")
    dfs("-put - $D/a", stdin=b"12345")
    assert dfs("-count -q $D").out.split() == ["2", "0", "1024", "1009", "1", "1", "5", "$D"]
    assert dfs("-touchz $D/b", code=1).err.startswith("touchz: The NameSpace quota")
    hdfs("dfsadmin -clrQuota $D/none $D", code=1)
    hdfs("dfsadmin -clrSpaceQuota $D")
    assert dfs("-count -u $D").out.split() == ["none", "inf", "none", "inf", "$D"]


def test_recover_lease(hdfs, fs, folder):
    writer = fs.open(f"{folder}/f", "wb")
    writer.write(b"kept")
    writer.flush()
    hdfs("debug recoverLease -path $D/f")
    assert not fs.stat(f"{folder}/f").is_open and fs.read_bytes(f"{folder}/f") == b"kept"
    writer.abort()


def test_an_operators_day(hdfs, dfs):
    timers = {"hdfs": {"heartbeat_s": 0.2, "dead_after_s": 1}}
    with MiniCluster(nodes=2, config=timers, roles=["namenode", "datanode"]) as cluster:
        fs = cluster.fs
        assert hdfs("dfsadmin -safemode enter").out == "Safe mode is ON\n"
        assert "safe mode" in dfs("-mkdir /new", code=1).err.lower()
        assert hdfs("dfsadmin -saveNamespace").out == "Save namespace successful\n"
        hdfs("dfsadmin -safemode leave")
        assert hdfs("dfsadmin -safemode wait").out == "Safe mode is OFF\n"

        def holders():
            return {node for block in fs.block_locations("/f") for node in block.nodes}

        fs.write_bytes("/f", bytes(8000), block_size=1000, replication=1)
        assert "node1 is decommissioned" in hdfs("dfsadmin -decommission -wait node1").out
        assert "Status : Decommissioned" in hdfs("dfsadmin -report").out
        hdfs("dfsadmin -recommission node1")
        assert "The cluster is balanced" in hdfs("balancer -threshold 5").out
        assert holders() == {"node1", "node2"}

        fs.write_bytes("/both", b"x", replication=2)
        fs.write_bytes("/lost", bytes(8000), block_size=1000, replication=1)
        cluster.kill("datanode", "node2")
        wait_until(lambda: "Dead datanodes (1)" in hdfs("dfsadmin -report").out)
        report = hdfs("fsck /", code=1).out
        assert re.search(r"/lost: MISSING \d blocks", report) and "/both:  Under repl" in report
        assert report.endswith("is CORRUPT\n")
        assert "\t/lost\n" in hdfs("fsck / -list-corruptfileblocks", code=1).out
        hdfs("fsck / -delete", code=1)
        assert not fs.exists("/lost") and fs.exists("/both")

        format_ = partial(minihadoop, "hdfs", "namenode", "-format", env=cluster.env)
        assert "is running" in format_("-force", check=False).stderr
        cluster.stop()
        assert "Is the cluster running?" in dfs("-ls /a /b", code=1).err
        assert "its files are kept" in format_().stderr
        assert cluster.start().fs.exists("/both")
        cluster.stop()
        format_("-force")
        assert cluster.start().fs.listdir("/") == []


def test_the_launchers_that_scripts_use(cluster, fs, folder):
    fs.write_bytes(f"{folder}/big", b"line\n" * 2_000_000, replication=1)
    script = f"""
        $HADOOP_HOME/bin/hadoop version | head -n 1
        hadoop dfs -cat {folder}/big | head -n 1
        minihadoop fs -D a=b ls -C {folder}
    """
    done = run("bash", "-c", script, env=cluster.env)
    assert (done.stdout, done.stderr) == (f"Hadoop 3.5.0\nline\n{folder}/big\n", "")


def test_ls_loads_nothing_heavy(cluster):
    done = run(
        sys.executable, "-X", "importtime", "-m", "minihadoop", "fs", "ls", "/", env=cluster.env
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "grpc" in loaded and not loaded & {"pyarrow", "numpy", "rich", "aiohttp", "fsspec"}


def test_tail_follows_a_pipe_that_is_being_appended(cluster, fs, folder):
    fs.write_bytes(f"{folder}/log", b"one\n")
    start = partial(subprocess.Popen, env=cluster.env)
    with (
        start(["hdfs", "dfs", "-appendToFile", "-", f"{folder}/log"], stdin=subprocess.PIPE) as add,
        start(
            ["hdfs", "dfs", "-tail", "-f", "-s", "20", f"{folder}/log"], stdout=subprocess.PIPE
        ) as tail,
    ):
        try:
            assert tail.stdout.readline() == b"one\n"
            add.stdin.write(b"two\n")
            add.stdin.flush()
            assert tail.stdout.readline() == b"two\n"
        finally:
            tail.terminate()
    assert add.returncode == 0

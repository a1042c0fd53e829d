"""What a command costs to start, what each kind of cluster costs, and what locality saves."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from itertools import count
from pathlib import Path
from unittest.mock import patch

import docker

from minihadoop import FileSystem, MiniCluster
from minihadoop.cluster.compose import CLUSTER_USER, connect
from minihadoop.examples import wordcount
from tests.bench import inputs
from tests.bench.rows import cluster_with, take_output
from tests.bench.timing import Missing, best_seconds
from tests.cluster.hosts import CLIENT, MASTER, WORKERS, Lab, can_make_hosts
from tests.compose.project import Project

_CALLS = 200
_MAPS_BY_HOST = """
import json, sys
from minihadoop.mapreduce.history.client import HistoryClient
print(json.dumps([attempt.node for attempt in HistoryClient().attempts(sys.argv[1], "m")]))
"""


def start_up():
    """Whole commands that have next to nothing to do, in ms"""
    expected = {
        "hdfs dfs -ls /in": "/in/bond.txt",
        "yarn application -list": "Total number of applications",
        "minihadoop status": "namenode",
        "minihadoop example wordcount /in /out": "succeeded",
    }
    with cluster_with("tiny") as cluster:

        def run(command):
            output = subprocess.check_output(command.split(), env=cluster.env, text=True)
            assert expected[command] in output

        def check():
            if cluster.fs.exists("/out"):
                inputs.check_counts("tiny", b"".join(take_output(cluster.fs)))

        return ", ".join(
            f"`{command}` {1000 * best_seconds(partial(run, command), check, runs=10):.0f}"
            for command in expected
        )


def default_cluster():
    """Six operations from Python, on the default cluster"""
    with MiniCluster(nodes=3):
        return _operations()


def ha_cluster():
    """The same with standby masters, whose journals are in etcd"""
    if not shutil.which("etcd"):
        raise Missing("apt-get install etcd-server")
    with MiniCluster(nodes=3, ha=True):
        return _operations()


def compose_cluster():
    """The same on the compose cluster, from the host and so through the tunnel"""
    if not (base_image := os.environ.get("MINIHADOOP_TEST_BASE")):
        raise Missing("Docker, and an image of this Python named in MINIHADOOP_TEST_BASE")
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        project = Project(cleanup.enter_context(closing(docker.from_env())), base_image, folder)
        cleanup.callback(project.remove)
        project.up()
        cleanup.enter_context(patch.dict(os.environ, project.env, HADOOP_USER_NAME=CLUSTER_USER))
        os.environ["MINIHADOOP_CONF"] = str(connect(folder))
        return _operations()


def _operations():
    """On the cluster that the environment names."""
    with FileSystem() as fs:
        put_s, cat_s = _large_file(fs)
        stat_ms, mkdir_ms = _single_calls(fs)
        return (
            f"put 1 GB {put_s:.2f} s, read it {cat_s:.2f} s, "
            f"put 10,000 files {_small_files(fs):.2f} s, "
            f"a stat {stat_ms:.2f} ms, a mkdir {mkdir_ms:.2f} ms, "
            f"count `tiny` {1000 * _word_count(fs, 'tiny', runs=10):.0f} ms, "
            f"count 80 MB {_word_count(fs, 'text2', runs=3):.2f} s"
        )


def _large_file(fs):
    file, reads_s = inputs.local("gigabyte") / "random.bin", []
    size = file.stat().st_size

    def read():
        assert sum(map(len, fs.read_range("/large", 0, size))) == size

    def read_and_check():
        reads_s.append(best_seconds(read, runs=1))
        with file.open("rb") as original:
            for chunk in fs.read_range("/large", 0, size):
                assert original.read(len(chunk)) == bytes(chunk)
        fs.delete("/large")

    return best_seconds(partial(fs.put, file, "/large"), read_and_check, runs=2), min(reads_s)


def _small_files(fs):
    folder = inputs.local("small")
    files = sorted(folder.iterdir())

    def check():
        stored = [(each.name, each.size) for each in fs.listdir("/small")]
        assert stored == [(file.name, file.stat().st_size) for file in files]
        assert all(fs.read_bytes(f"/small/{f.name}") == f.read_bytes() for f in files[::100])
        fs.delete("/small", recursive=True)

    return best_seconds(partial(fs.put, folder, "/small"), check, runs=2)


def _single_calls(fs):
    """Milliseconds for a read and for a change, one after another."""
    numbers = count()

    def stat():
        assert all(fs.stat("/calls").is_dir for _ in range(_CALLS))

    def mkdir():
        for _ in range(_CALLS):
            fs.mkdir(f"/calls/{next(numbers)}")

    fs.mkdir("/calls")
    costs_ms = [1000 * best_seconds(calls) / _CALLS for calls in (stat, mkdir)]
    assert len(fs.listdir("/calls")) == next(numbers)
    return costs_ms


def _word_count(fs, source, runs):
    fs.put(inputs.local(source), f"/{source}")
    return best_seconds(
        partial(wordcount.job(reducers=2).run, f"/{source}", "/out"),
        lambda: inputs.check_counts(source, b"".join(take_output(fs))),
        runs=runs,
    )


def locality():
    """Word count on `text`, stored once on three hosts in network namespaces"""
    if not can_make_hosts():
        raise Missing("root and iproute2")
    return f"with locality {_count_on_hosts(True)}; without {_count_on_hosts(False)}"


def _count_on_hosts(locality):
    # There is a slot for every map, so YARN places each. A used container picks its own next one.
    nodes = [{"name": host, "cores": 16, "memory_mb": 16 * 1024 + 512} for host in WORKERS]
    settings = {
        "nodes": nodes,
        "hdfs": {"replication": 1, "block_size": "16MB"},
        "yarn": {"locality": locality},
    }
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        lab = Lab(folder, cleanup, settings)
        lab.start(stderr=subprocess.DEVNULL)
        lab.minihadoop("hdfs dfs -put", inputs.local("text"), "/in")

        def sent():
            return sum(map(lab.network.bytes_sent, (MASTER, *WORKERS, CLIENT)))

        before = sent()
        report = lab.minihadoop("example wordcount /in /out --reducers 2")
        sent_mb = (sent() - before) / 1e6
        hosts = Counter(json.loads(lab.python("-c", _MAPS_BY_HOST, report.split()[0])))
        lab.minihadoop("hdfs dfs -getmerge /out counts")
        inputs.check_counts("text", (folder / "counts").read_bytes())
    beside = re.search(r"\d+ of \d+ maps ran beside their data", report)[0]
    shuffled_mb = int(re.search(r"Reduce shuffle bytes=(\d+)", report)[1]) / 1e6
    shares = ", ".join(str(hosts[host]) for host in WORKERS)
    return (
        f"{sent_mb:.0f} MB crossed the network (the whole shuffle is {shuffled_mb:.0f} MB), "
        f"and {beside} (on each host: {shares})"
    )


FINDINGS = (start_up, default_cluster, ha_cluster, compose_cluster, locality)

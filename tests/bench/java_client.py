"""Hadoop's Java client over hdfs://, beside our own client on the same cluster. Both are warm."""

import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from minihadoop import MiniCluster
from tests.bench import inputs
from tests.bench.timing import Missing, best_seconds
from tests.support.java import Jvm, has_java


def _gigabyte():
    return inputs.local("gigabyte") / "random.bin"


def _cluster():
    """Java goes through sockets, so our client and the DataNodes must too."""
    config = {"hdfs": {"short_circuit": False}}
    return MiniCluster(nodes=3, config=config, roles=["namenode", "datanode"])


@contextmanager
def _java_on_cluster():
    if not has_java():
        raise Missing("install a JDK, 17 or newer, and pyspark")
    with _cluster() as cluster, tempfile.TemporaryDirectory() as folder, Jvm(Path(folder)) as jvm:
        yield cluster.fs, jvm.client(cluster.hadoop_conf_dir)


def java_write():
    """Writing 1 GB from a running program, through sockets"""
    file = _gigabyte()
    expected = inputs.digest([file.read_bytes()])

    def check(fs):
        assert {len(block.nodes) for block in fs.block_locations("/in")} == {3}
        assert inputs.digest(fs.read_range("/in", 0, fs.stat("/in").size)) == expected
        fs.delete("/in")

    def peer():
        with _java_on_cluster() as (fs, java):
            return best_seconds(partial(java, "fs", "-put", file, "/in"), partial(check, fs))

    with _cluster() as cluster:
        ours = best_seconds(partial(cluster.fs.put, file, "/in"), partial(check, cluster.fs))
    return ours, {"Java over hdfs://": peer}


def java_read():
    """Reading that gigabyte into a running program, from the DataNodes"""
    file = _gigabyte()
    size = file.stat().st_size

    def time_read(read):
        sizes = []
        seconds = best_seconds(lambda: sizes.append(int(read())))
        assert set(sizes) == {size}  # each client has verified the checksums
        return seconds

    def peer():
        with _java_on_cluster() as (fs, java):
            fs.put(file, "/in")
            return time_read(partial(java, "drain", "/in"))

    with _cluster() as cluster:
        cluster.fs.put(file, "/in")
        ours = time_read(lambda: sum(map(len, cluster.fs.read_range("/in", 0, size))))
    return ours, {"Java over hdfs://": peer}

import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from minihadoop import FileSystem
from minihadoop.hdfs.errors import FileBusy, NoDataNodes
from minihadoop.hdfs.packets import PACKET_SIZE
from tests.faults.hdfs.harness import noise
from tests.support import wait_until

DATA = noise(2 * PACKET_SIZE + 100_000)

WRITER = """
import sys
from minihadoop import FileSystem

file = FileSystem().open("/log", "wb")
file.write(b"flushed")
file.flush()
file.write(b" never flushed")
print(flush=True)
sys.stdin.readline()
try:
    file.close()
except OSError as error:
    print(type(error).__name__)
"""


@contextmanager
def other_writer(hdfs):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WRITER], env=hdfs.env, **pipes) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(("position", "lending"), [(0, False), (1, False), (2, False), (1, True)])
def test_a_write_outlives_any_node_of_its_pipeline(hdfs, position, lending):
    config = replace(hdfs.config, hdfs=replace(hdfs.config.hdfs, short_circuit=lending))
    with FileSystem(config) as fs, fs.open("/f", "wb") as file:
        file.write(DATA[:1000])
        file.flush()
        (before,) = hdfs.fs.block_locations("/f")
        file.write(DATA[1000 : PACKET_SIZE + 2000])  # a packet is on its way
        hdfs.kill("datanode", victim := before.nodes[position])
        file.write(DATA[PACKET_SIZE + 2000 :])
    (after,) = hdfs.fs.block_locations("/f")
    assert after.stamp > before.stamp and victim not in after.nodes
    hdfs.start()
    hdfs.await_replicas("/f", 3)
    hdfs.assert_every_replica_holds("/f", DATA)


def test_a_frozen_node_is_left_behind_by_writers_and_readers(hdfs):
    hdfs.fs.write_bytes("/old", DATA[:100], replication=4)
    old = hdfs.fs.stat("/old", locations=True)
    with hdfs.fs.open("/f", "wb") as file:
        file.write(DATA[:1000])
        file.flush()
        first, victim, last = hdfs.fs.block_locations("/f")[0].nodes
        with hdfs.frozen(("datanode", victim)), hdfs.on(victim) as beside_it:
            file.write(DATA[1000:5000])
            file.flush()
            assert hdfs.holders("/f") == [sorted([first, last])]
            assert beside_it.read_bytes(old) == DATA[:100]
    hdfs.await_replicas("/f", 3)
    hdfs.assert_every_replica_holds("/f", DATA[:5000])


@pytest.mark.parametrize("size", [100, PACKET_SIZE + 100])
def test_a_single_replica_goes_elsewhere_when_its_node_is_silent(hdfs, size):
    with hdfs.on("node1") as fs, hdfs.frozen(("datanode", "node1")):
        fs.write_bytes("/f", DATA[:size], replication=1)
    assert hdfs.holders("/f") != [["node1"]]
    hdfs.await_replicas("/f", 1)
    hdfs.assert_every_replica_holds("/f", DATA[:size])


def test_a_writer_waits_for_its_only_node_to_restart(hdfs):
    with hdfs.on("node1") as fs, fs.open("/f", "wb", replication=1) as file:
        file.write(b"before")
        file.flush()
        hdfs.restart("datanode", "node1")
        file.write(b" and after")
    assert hdfs.fs.read_bytes("/f") == b"before and after"


def test_a_writer_without_nodes_fails_and_its_flushed_bytes_return_with_them(hdfs):
    with hdfs.on("node1") as fs, fs.open("/f", "wb", replication=1) as file:
        file.write(b"flushed")
        file.flush()
        hdfs.kill("datanode", "node1")
        file.write(b" lost")
        with pytest.raises(NoDataNodes, match="node1"):
            file.close()
    hdfs.start()
    wait_until(lambda: not hdfs.fs.stat("/f").is_open)
    assert hdfs.fs.read_bytes("/f") == b"flushed"


def test_a_killed_writers_file_is_closed_with_what_it_flushed(hdfs):
    with other_writer(hdfs) as writer:
        with pytest.raises(FileBusy, match=f"pid {writer.pid}"):
            hdfs.fs.open("/log", "ab")
        writer.kill()
    wait_until(lambda: not hdfs.fs.stat("/log").is_open)
    hdfs.await_replicas("/log", 3)
    hdfs.assert_every_replica_holds("/log", b"flushed")


def test_a_frozen_writer_loses_its_file_and_its_late_writes_are_refused(hdfs):
    def take_over():
        try:
            return hdfs.fs.open("/log", "ab")
        except FileBusy:
            return None

    with other_writer(hdfs) as writer:
        writer.send_signal(signal.SIGSTOP)
        with wait_until(take_over) as file:
            file.write(b", taken over")
            file.flush()
            writer.send_signal(signal.SIGCONT)
            assert writer.communicate("\n")[0] == "LeaseLost\n"
    hdfs.assert_every_replica_holds("/log", b"flushed, taken over")


def test_a_cluster_frozen_whole_beyond_every_timeout_carries_on(hdfs):
    hdfs.fs.write_bytes("/f", b"data")
    before, log = hdfs.replicas(), hdfs.home / "logs/namenode.log"
    deaths = log.read_text().count("is dead")
    with other_writer(hdfs) as writer:
        writer.send_signal(signal.SIGSTOP)
        with hdfs.frozen():
            time.sleep(hdfs.config.hdfs.lease_hard_s + 0.5)  # the fault itself
        writer.send_signal(signal.SIGCONT)
        assert writer.communicate("\n")[0] == ""
    assert hdfs.fs.read_bytes("/log") == b"flushed never flushed"
    assert log.read_text().count("is dead") == deaths
    assert set(before) < set(hdfs.replicas())


def test_decommissioning_waits_for_an_open_file(hdfs):
    with hdfs.on("node1") as fs, fs.open("/open", "wb", replication=1) as file:
        fs.write_bytes("/closed", b"closed", replication=1)
        file.write(b"first")
        file.flush()
        hdfs.admin.decommission("node1")
        wait_until(lambda: len(hdfs.holders("/closed")[0]) == 2)
        assert hdfs.node("node1").service == "decommissioning"
        file.write(b" second")
    wait_until(lambda: hdfs.node("node1").service == "decommissioned")
    hdfs.kill("datanode", "node1")
    assert hdfs.fs.read_bytes("/open") + hdfs.fs.read_bytes("/closed") == b"first secondclosed"
    hdfs.admin.recommission("node1")

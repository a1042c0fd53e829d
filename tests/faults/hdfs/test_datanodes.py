import errno
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from msgspec.structs import replace

from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.datanode.attendant import REPORT_PAGE_ROWS
from minihadoop.hdfs.errors import MissingBlock
from minihadoop.hdfs.storage import data_folders
from tests.faults.hdfs.harness import Hdfs, flip, noise
from tests.support import find, minihadoop, require, run, wait_until

DATA = noise(400_000)


def cut_short(path):
    os.truncate(path, 1000)


def test_a_rack_dies_and_returns(hdfs):
    hdfs.fs.write_bytes("/f", DATA, block_size=50_000, replication=2)
    rack = [node.name for node in hdfs.config.nodes if node.rack == hdfs.config.nodes[0].rack]
    located = hdfs.fs.stat("/f", locations=True)
    for name in rack:
        hdfs.kill("datanode", name)
    assert hdfs.fs.read_bytes(located) == DATA
    hdfs.await_replicas("/f", 2)
    assert [hdfs.node(name).state for name in rack] == ["dead", "dead"]
    hdfs.start()
    wait_until(lambda: all(len(set(b.racks)) == 2 for b in hdfs.fs.block_locations("/f")))
    hdfs.await_replicas("/f", 2)
    hdfs.assert_every_replica_holds("/f", DATA)


def test_an_outdated_replica_is_never_served(hdfs):
    hdfs.fs.write_bytes("/f", b"old bytes", replication=2)
    absent, present = hdfs.holders("/f")[0]
    hdfs.kill("datanode", absent)
    hdfs.fs.truncate("/f", 1)
    with hdfs.fs.open("/f", "ab") as file:
        file.write(b"thers")
    hdfs.kill("datanode", present)
    hdfs.start_node(absent)
    with hdfs.on(absent) as fs, pytest.raises(MissingBlock, match="outdated"):
        fs.read_bytes("/f")
    hdfs.start()
    hdfs.await_replicas("/f", 2)
    hdfs.assert_every_replica_holds("/f", b"others")


def content(replica):
    """None if its DataNode has just moved or deleted it."""
    with suppress(FileNotFoundError):
        return replica.read_bytes()
    return None


@pytest.mark.parametrize("short_circuit", [False, True])
@pytest.mark.parametrize("damage", [flip, cut_short, os.unlink])
def test_a_reader_passes_over_a_bad_replica_which_is_then_repaired(hdfs, damage, short_circuit):
    hdfs.fs.write_bytes("/f", DATA)
    node, path = hdfs.replicas()[0]
    sound = path.read_bytes()
    damage(path)
    config = replace(hdfs.config, hdfs=replace(hdfs.config.hdfs, short_circuit=short_circuit))
    with FileSystem(config, node=node) as fs:
        assert fs.read_bytes("/f") == DATA
    wait_until(lambda: [content(file) for _, file in hdfs.replicas()] == [sound] * 3)


def test_when_all_replicas_are_bad_readers_are_told_and_the_copies_kept(hdfs):
    hdfs.fs.write_bytes("/f", DATA)
    for _, path in hdfs.replicas():
        flip(path)
    with pytest.raises(MissingBlock, match=r"of /f .*(checksum|corrupt).*fsck"):
        hdfs.fs.read_bytes("/f")
    wait_until(lambda: hdfs.admin.report().corrupt_replicas == 3)
    hdfs.kill_all()
    hdfs.start()
    assert hdfs.admin.report().missing_blocks == 1
    assert [path.suffix for _, path in hdfs.replicas()] == [".corrupt"] * 3
    fsck = minihadoop("hdfs", "fsck", "/", env=hdfs.env, check=False)
    assert fsck.returncode == 1 and "/f: CORRUPT" in fsck.stdout


def test_a_wiped_node_is_filled_again(hdfs):
    hdfs.fs.write_bytes("/f", DATA, block_size=100_000, replication=4)
    hdfs.kill("datanode", "node1")
    shutil.rmtree(data_folders(hdfs.config, "node1")[0])
    hdfs.start()
    hdfs.await_replicas("/f", 4)
    hdfs.assert_every_replica_holds("/f", DATA)


def test_the_balancer_fills_empty_nodes(hdfs):
    files = {f"/d/{i}": noise(1000, i) for i in range(40)}
    with hdfs.on("node1") as fs:
        fs.write_many(files, replication=1)
    rounds = []
    assert hdfs.admin.balance(threshold=5, on_round=rounds.append)
    assert sum(each.size for each in rounds) == 30_000
    wait_until(lambda: [node.blocks for node in hdfs.admin.report().nodes] == [10] * 4)
    assert {path: hdfs.fs.read_bytes(path) for path in files} == files


def test_the_scanner_finds_rot_that_nobody_reads():
    with Hdfs(nodes=2, scan_period_s=0.2) as hdfs:
        hdfs.fs.write_bytes("/f", DATA)
        path = hdfs.replicas()[0][1]
        sound = path.read_bytes()
        flip(path, 300_000)
        hdfs.await_replicas("/f", 2)
        wait_until(lambda: content(path) == sound)


def test_a_full_node_is_passed_over_and_a_full_cluster_is_an_error_that_deleting_cures():
    small, large = {"capacity": 150_000}, {"capacity": 1_000_000}
    with Hdfs(nodes=2, storage=large, node_storage={"node1": small}, block_size=100_000) as hdfs:
        for path in ("/a", "/b"):
            hdfs.fs.write_bytes(path, DATA)
        for write in ({"/c": DATA}, {f"/c{i}": DATA[:90_000] for i in range(4)}):
            with pytest.raises(OSError, match="No space left") as caught:
                hdfs.fs.write_many(write)
            assert caught.value.errno == errno.ENOSPC
        assert [status.name for status in hdfs.fs.listdir("/")] == ["a", "b"]
        hdfs.fs.delete("/a")
        wait_until(lambda: hdfs.node("node2").used == len(DATA))
        hdfs.fs.write_bytes("/c", DATA)
        assert hdfs.fs.read_bytes("/b") == hdfs.fs.read_bytes("/c") == DATA


def test_a_node_outlives_one_of_its_folders(tmp_path):
    with Hdfs(nodes=2, storage={"folders": [str(tmp_path / "a"), str(tmp_path / "b")]}) as hdfs:
        hdfs.fs.write_bytes("/f", DATA, block_size=100_000)
        lost, kept = data_folders(hdfs.config, "node1")
        assert len([*lost.glob("finished/*/*")]) == len([*kept.glob("finished/*/*")]) == 2
        lost.rename(tmp_path / "unplugged")
        wait_until(lambda: len(find(kept, "finished/*/*")) == 4)
        assert str(lost) in hdfs.node("node1").failed_folders[0]

        (tmp_path / "unplugged").rename(lost)
        hdfs.restart("datanode", "node1")
        hdfs.await_replicas("/f", 2)
        hdfs.kill("datanode", "node2")
        assert hdfs.fs.read_bytes("/f") == DATA


def test_long_listings_and_reports_are_paged_and_a_busy_node_stays_alive():
    names = [f"{i:05}" for i in range(REPORT_PAGE_ROWS + 500)]
    with Hdfs(nodes=1) as hdfs, ThreadPoolExecutor(64) as pool:
        hdfs.fs.write_many({f"/d/{name}": b"x" for name in reversed(names)})
        hdfs.restart("namenode")
        listing = hdfs.fs.listdir("/d", locations=True)
        assert [(s.name, s.blocks[0].nodes) for s in listing] == [(n, ("node1",)) for n in names]

        def stream(number):
            with hdfs.fs.open(f"/s/{number}", "wb") as file:
                file.write(DATA)
            return hdfs.fs.read_bytes(f"/s/{number}") == DATA

        assert all(pool.map(stream, range(64)))
        assert "is dead" not in (hdfs.home / "logs/namenode.log").read_text()


@pytest.mark.external
def test_deleting_works_on_a_disk_that_another_program_has_filled(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", tmp_path]
    require(sys.platform == "linux" and not run(*mount, check=False).returncode, "needs to mount")
    try:
        with Hdfs(nodes=1, home=tmp_path / "home", storage={"reserve": "1MB"}) as hdfs:
            hdfs.fs.write_many({"/big": bytes(10 << 20), "/kept": DATA})
            with pytest.raises(OSError, match="No space left"):
                (tmp_path / "filler").write_bytes(bytes(24 << 20))
            with pytest.raises(OSError, match="No space left"):
                hdfs.fs.write_bytes("/more", DATA)
            with pytest.raises(OSError, match="disk is full"):
                for number in range(1000):
                    hdfs.fs.mkdir(f"/{number:0200}")
            minihadoop("hdfs", "dfs", "-rm", "-skipTrash", "/big", env=hdfs.env)
            wait_until(lambda: hdfs.node("node1").remaining > 5 << 20)
            hdfs.fs.write_bytes("/more", DATA)
            hdfs.restart("namenode")
            assert hdfs.fs.read_bytes("/kept") == hdfs.fs.read_bytes("/more") == DATA
    finally:
        run("umount", "--lazy", tmp_path)

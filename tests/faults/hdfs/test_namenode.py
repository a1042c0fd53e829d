import errno
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest
from msgspec.structs import replace

from minihadoop.cluster.errors import ClusterError
from minihadoop.common.errors import MiniHadoopError, Unauthenticated
from minihadoop.common.journal.records import read_checkpoint
from minihadoop.common.rpc import channel
from minihadoop.hdfs import storage
from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.client.admin import Admin
from minihadoop.hdfs.client.connection import Connection, caller
from minihadoop.hdfs.errors import InvalidPath, SafeMode, StorageError
from minihadoop.hdfs.namenode import image
from minihadoop.proto import namenode_pb2 as pb
from minihadoop.proto.datanode_pb2 import Block
from minihadoop.proto.datanode_pb2_grpc import DataNodeStub
from tests.faults.hdfs.harness import Hdfs, flip, noise
from tests.support import minihadoop, wait_until

IMPATIENT = {"patience_s": 0.3}


def contents(fs):
    return {s.path: None if s.is_dir else fs.read_bytes(s) for s in fs.walk("/", locations=True)}


def test_clients_ride_through_kills_and_every_change_happens_once(hdfs):
    done, stop = [], threading.Event()

    def work(name):
        for step in count():
            path = f"/{name}/{step}"
            if step % 2:
                hdfs.fs.write_bytes(f"{path}.new", path.encode(), overwrite=False)
            else:
                with hdfs.fs.open(f"{path}.new", "xb") as file:
                    file.write(path.encode())
            hdfs.fs.rename(f"{path}.new", path)
            done.append(path)
            if stop.is_set():
                return

    with ThreadPoolExecutor() as pool:
        workers = [pool.submit(work, name) for name in "abc"]
        try:
            for _ in range(3):
                target = len(done) + 6
                wait_until(lambda n=target: len(done) >= n or any(w.done() for w in workers))
                hdfs.restart("namenode")
        finally:
            stop.set()
        for worker in workers:
            worker.result()
    hdfs.restart("namenode")
    assert contents(hdfs.fs) == {"/a": None, "/b": None, "/c": None} | {p: p.encode() for p in done}


def test_a_repeated_call_gets_its_first_answer_even_after_a_restart(hdfs):
    connection = Connection(hdfs.config)
    namenode, user = connection.namenode, hdfs.fs.user

    def thrice(method, request):
        first = method(request)
        assert method(request) == first
        hdfs.restart("namenode")
        return first, method(request)

    options = pb.FileOptions(replication=2, block_size=1024, mode=0o644)
    create = pb.CreateRequest(caller=caller(user), path="/f", options=options, holder="me")
    opened, again = thrice(namenode.Create, create)
    assert again == opened
    lease = pb.Lease(file_id=opened.file_id, holder="me")
    namenode.RenewLeases(pb.Holders(holders=["me"]))
    placed, again = thrice(namenode.AddBlock, pb.AddBlockRequest(caller=caller(user), lease=lease))
    assert again == placed

    rename = pb.RenameRequest(caller=caller(user))
    rename.moves.add(source="/f", target="/g")
    rename.moves.add(source="/absent", target="/h")
    for _ in range(2):
        with pytest.raises(FileNotFoundError, match="/absent"):
            namenode.Rename(rename)
        hdfs.admin.save_namespace()
        hdfs.restart("namenode")
    assert [status.path for status in hdfs.fs.listdir("/")] == ["/g"]
    connection.close()


def test_a_torn_journal_boots_and_a_damaged_one_says_where(hdfs):
    hdfs.admin.save_namespace()
    segment = max(hdfs.journal.glob("edits-*"))
    start = segment.stat().st_size
    for name in "abc":
        hdfs.fs.mkdir(f"/{name}")
    hdfs.kill("namenode")
    with segment.open("ab") as file:
        file.write(segment.read_bytes()[start : start + 20])
    flip(segment, start + 20)
    with pytest.raises(ClusterError, match=f"{segment.name} is damaged at offset {start}"):
        hdfs.start()
    wait_until(lambda: not hdfs.pid("namenode"))
    flip(segment, start + 20)
    hdfs.start()
    assert list(contents(hdfs.fs)) == ["/a", "/b", "/c"]


def test_safe_mode_says_what_it_awaits_and_clients_wait_it_out(hdfs):
    with hdfs.on("node2") as fs:
        fs.write_bytes("/only-on-2", b"data", replication=1)
    hdfs.kill("datanode", "node2")
    hdfs.kill("namenode")
    hdfs.start_daemon("namenode")
    wait_until(lambda: "reports of node2; 0 of 1 blocks" in hdfs.admin.safe_mode())
    assert hdfs.fs.stat("/only-on-2").size == 4
    hasty = replace(hdfs.config, rpc=replace(hdfs.config.rpc, **IMPATIENT))
    with FileSystem(hasty) as fs, pytest.raises(SafeMode, match="node2"):
        fs.mkdir("/refused")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(hdfs.fs.mkdir, "/waited")
        hdfs.start()
        waiting.result()
    assert contents(hdfs.fs) == {"/only-on-2": b"data", "/waited": None}


def test_calls_without_the_token_and_paths_with_dots_change_nothing(hdfs, tmp_path):
    (tmp_path / "token").write_text("wrong")
    stranger = replace(hdfs.config, token_file=str(tmp_path / "token"))
    hdfs.fs.write_bytes("/f", b"data")
    (block,) = hdfs.fs.block_locations("/f")
    with FileSystem(stranger) as fs, pytest.raises(Unauthenticated):
        fs.delete("/f")
    with (
        channel(stranger, block.endpoints[0].address, "DataNode") as link,
        pytest.raises(Unauthenticated),
    ):
        DataNodeStub(link).Seal(Block(id=block.block_id, stamp=block.stamp, size=1))

    connection = Connection(hdfs.config)
    request = pb.MakeDirectoriesRequest(caller=caller(hdfs.fs.user), paths=["/ok", "/ok/../../x"])
    with pytest.raises(InvalidPath):
        connection.namenode.MakeDirectories(request)
    connection.close()
    assert contents(hdfs.fs) == {"/f": b"data"}


def test_a_busy_port_is_named(hdfs):
    hdfs.kill("namenode")
    host, port = hdfs.config.namenode.split(":")
    with socket.create_server((host, int(port))):
        result = minihadoop("daemon", "namenode", env=hdfs.env, check=False)
    assert result.returncode and f"{hdfs.config.namenode}: the port is in use" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_kill_at_any_step_of_a_checkpoint_loses_nothing(saboteur):
    with Hdfs(nodes=1, rpc=IMPATIENT) as hdfs:
        for step in count():
            hdfs.fs.write_bytes(f"/d/{step}", b"")
            hdfs.admin.save_namespace()
            hdfs.fs.mkdir(f"/after-{step}")
            before = contents(hdfs.fs)
            hdfs.restart("namenode")
            calls = ["pwrite", "fsync", "replace", "unlink"]
            with saboteur.spoiling(calls, hdfs.journal, "kill", skip=step):
                with suppress(MiniHadoopError), Admin(hdfs.config) as admin:
                    admin.save_namespace()
                    break
                wait_until(lambda: not hdfs.pid("namenode"))
            hdfs.start()
            hdfs.fs.close()
            hdfs.admin.close()
            assert contents(hdfs.fs) == before
        assert step > 8


@pytest.mark.parametrize(("call", "fault"), [("fsync", "EIO"), ("pwrite", "ENOSPC")])
def test_a_failing_journal_acknowledges_nothing_and_stops_the_namenode(saboteur, call, fault):
    with Hdfs(nodes=1, rpc=IMPATIENT) as hdfs:
        hdfs.fs.mkdir("/before")
        with saboteur.spoiling([call], "journal/edits", fault):
            with pytest.raises(MiniHadoopError):
                hdfs.fs.mkdir("/during")
            wait_until(lambda: not hdfs.pid("namenode"))
        assert "Cannot write the journal" in (hdfs.home / "logs/namenode.log").read_text()
        saboteur.cut_power(hdfs)
        hdfs.start()
        hdfs.fs.close()
        assert list(contents(hdfs.fs)) == ["/before"]


def test_with_the_namenodes_disk_full_deleting_works_and_creating_says_why(saboteur):
    with Hdfs(nodes=1) as hdfs:
        hdfs.fs.write_many({"/a": b"a", "/b": b"b"})
        reserve = hdfs.journal / "reserve"
        with saboteur.spoiling(["pwrite"], "journal/", "ENOSPC", **{"while": str(reserve)}):
            hdfs.fs.delete("/a")
        assert not reserve.exists()
        with saboteur.spoiling(["pwrite"], "journal/reserve", "ENOSPC"):
            with pytest.raises(OSError, match="NameNode's disk is full") as caught:
                hdfs.fs.mkdir("/new")
            hdfs.fs.delete("/b")
        assert caught.value.errno == errno.ENOSPC
        hdfs.fs.mkdir("/new")
        hdfs.restart("namenode")
        assert list(contents(hdfs.fs)) == ["/new"]


def test_a_power_loss_keeps_closed_files_and_synced_bytes(saboteur):
    with Hdfs(nodes=2, block_size=100_000) as hdfs:
        fs, data = hdfs.fs, noise(250_000)
        closed = {f"/many/{i}": noise(100, i) for i in range(40)} | {"/one": b"1", "/big": data}
        fs.write_many(closed)
        fs.write_bytes("/alone", b"alone")
        with fs.open("/one", "ab") as file:
            file.write(b"2")
        fs.truncate("/big", 150_000)
        closed |= {"/one": b"12", "/big": data[:150_000], "/alone": b"alone", "/many": None}
        log, appended = fs.open("/log", "wb"), fs.open("/many/0", "ab")
        log.write(b"synced")
        log.sync()
        for file in (log, appended):
            file.write(b" and only flushed")
            file.flush()

        saboteur.cut_power(hdfs)
        hdfs.start()
        for file in (log, appended):
            fs.recover_lease(file.name)
            file.abort()
        assert contents(fs) == closed | {"/log": b"synced"}
        hdfs.assert_every_replica_holds("/one", b"12")
        assert all(
            len(block.nodes) == 2 for s in fs.walk("/", locations=True) for block in s.blocks
        )


def test_checkpoints_reach_the_nodes_and_the_trash_empties_unasked():
    with Hdfs(nodes=1, checkpoint_period_s=0.1, trash_interval_s=0.1) as hdfs:
        hdfs.fs.write_many({"/kept": b"kept", ".Trash/Current/gone": b"gone"})
        wait_until(lambda: not hdfs.fs.listdir(".Trash") and len(hdfs.replicas()) == 1)
        hdfs.fs.write_many({"/a": b"", "/b": b""})

        def files_in_newest_copy():
            newest = storage.checkpoint_copies(storage.data_folders(hdfs.config, "node1"))[0]
            return image.read_header(read_checkpoint(newest)[0]).files

        wait_until(lambda: files_in_newest_copy() == 3)


def test_a_destroyed_namenode_deletes_nothing_and_is_restored_from_the_nodes(tmp_path):
    with Hdfs(nodes=2) as hdfs:
        hdfs.fs.write_bytes("/backed-up", b"old")
        hdfs.admin.backup(tmp_path / "backup")
        hdfs.fs.write_bytes("/copied", b"newer")
        hdfs.admin.save_namespace()
        wait_until(lambda: hdfs.admin.report().checkpoint_copies == 2)
        hdfs.fs.write_bytes("/too-late", b"newest")
        with pytest.raises(StorageError, match="running"):
            storage.restore(hdfs.config)
        on_disk = hdfs.replicas()

        hdfs.stop()
        shutil.rmtree(hdfs.journal.parent)
        with pytest.raises(ClusterError, match=r"blocks are kept.*restore"):
            hdfs.start()
        hdfs.stop()
        # The newest copy of all is of the empty file system that has just been made.
        (copies,) = storage.data_folders(hdfs.config, "node1")
        shutil.copy(max(hdfs.journal.glob("checkpoint-*")), copies / "checkpoints/checkpoint-9")
        assert storage.restore(hdfs.config).files == 2
        hdfs.start()
        assert contents(hdfs.fs) == {"/backed-up": b"old", "/copied": b"newer"}
        assert hdfs.admin.report().orphan_replicas == 2

        hdfs.stop()
        with pytest.raises(StorageError, match="--force"):
            storage.restore(hdfs.config, tmp_path / "backup")
        assert storage.restore(hdfs.config, tmp_path / "backup", force=True).set_aside.is_dir()
        hdfs.start()
        hdfs.fs.write_bytes("/new", b"new")
        assert contents(hdfs.fs) == {"/backed-up": b"old", "/new": b"new"}
        assert set(hdfs.replicas()) > set(on_disk)
        hdfs.admin.discard_orphans()
        wait_until(lambda: len(hdfs.replicas()) == 4)

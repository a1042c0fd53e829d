import array
import errno
import hashlib
import io
import json
import random
import struct
import sys

import pytest
from crc32c import crc32c

from minihadoop.common.daemon import daemon_folder
from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.client.admin import Admin
from minihadoop.hdfs.errors import FileBusy, LeaseLost
from minihadoop.hdfs.packets import PACKET_SIZE
from tests.support import run

DATA = random.Random(0).randbytes(2 * PACKET_SIZE + 300_000)


@pytest.fixture(params=["from disk", "over the network"])
def reader(request, cluster):
    with FileSystem(cluster.config, node=None if request.param == "from disk" else "far") as fs:
        yield fs


@pytest.mark.parametrize("block_size", [700_001, 128 << 20])
def test_any_range_and_any_seeks_give_the_bytes_written(fs, folder, reader, block_size):
    chance = random.Random(block_size)
    with fs.open(path := f"{folder}/f", "wb", block_size=block_size) as file:
        while file.tell() < len(DATA):
            file.write(DATA[file.tell() :][: chance.choice([1, 70_000, PACKET_SIZE + 5])])
    assert reader.read_bytes(path) == DATA
    model, file = io.BytesIO(DATA), reader.open(path)
    for _ in range(15):
        offset = chance.choice([0, 65_536, 700_001, chance.randrange(len(DATA)), len(DATA) + 1])
        length, size = (
            chance.choice([0, 1, 100_000, PACKET_SIZE + 1]),
            chance.choice([999, 1 << 23]),
        )
        pieces = list(reader.read_range(path, offset, length, chunk_size=size))
        assert b"".join(pieces) == DATA[offset : offset + length]
        assert all(0 < len(piece) <= size for piece in pieces)
        assert file.seek(offset) == model.seek(offset)
        assert [file.read(length), file.readline()] == [model.read(length), model.readline()]
    assert file.seek(-5, io.SEEK_END) == len(DATA) - 5 and file.read() == DATA[-5:]


@pytest.mark.parametrize("seed", range(3))
def test_appends_flushes_truncates_and_aborts_agree_with_a_model(fs, folder, reader, seed):
    chance, path, model = random.Random(seed), f"{folder}/f", b""
    fs.write_bytes(path, b"", block_size=100_000)
    for _ in range(8):
        if chance.random() < 0.3:
            fs.truncate(path, size := chance.randint(0, len(model)))
            model = model[:size]
        with fs.open(path, "ab") as file:
            pending = b""
            for _ in range(chance.randrange(3)):
                size = chance.choice([0, 3, 65_536, -file.tell() % 100_000, 230_000])
                file.write(piece := chance.randbytes(size))
                pending += piece
                if flush := chance.choice([None, file.flush, file.sync]):
                    flush()
                    model, pending = model + pending, b""
                    assert reader.read_bytes(path) == model
            if chance.random() < 0.3:
                file.abort()
            else:
                model += pending
        assert reader.read_bytes(path) == model


def test_text_mode_and_other_buffers(fs, folder):
    with fs.open(path := f"{folder}/f", "a") as file:
        print("größe", file=file)
    with fs.open(path, "ab") as file:
        assert file.write(array.array("H", [0x4141])) == 2
        file.write(memoryview(b"b-c-")[::2])
    assert list(fs.open(path, "r")) == ["größe\n", "AAbc"]
    with pytest.raises(ValueError, match="closed"):
        file.write(b"late")
    with pytest.raises(LookupError):
        fs.open(path, "w", encoding="nonsense")
    assert fs.stat(path).size == 12


@pytest.mark.parametrize(("mode", "data"), [("wb", DATA[:300]), ("w", "text")])
def test_an_exception_leaves_no_half_file(fs, folder, mode, data):
    with pytest.raises(KeyError), fs.open(f"{folder}/f", mode, block_size=100) as file:
        file.write(data)
        raise KeyError
    assert not fs.listdir(folder)


def test_an_atomic_write_replaces_the_old_file_only_when_closed(fs, folder):
    fs.write_bytes(path := f"{folder}/{'n' * 255}", b"old")
    with fs.open(path, "wb", atomic=True) as file:
        file.write(b"new")
        file.flush()
        assert fs.read_bytes(path) == b"old"
    assert [fs.read_bytes(status) for status in fs.listdir(folder)] == [b"new"]


def test_files_left_open_at_exit_are_closed_unless_they_are_atomic(cluster, fs, folder):
    fs.write_bytes(f"{folder}/appended", b"old")
    script = f"""if True:
        from minihadoop import FileSystem
        fs = FileSystem()
        large, text = fs.open("{folder}/large", "wb"), fs.open("{folder}/appended", "a")
        atomic = fs.open("{folder}/atomic", "w", atomic=True)
        large.write(bytes({PACKET_SIZE + 1})), text.write("+new"), atomic.write("half")
    """
    assert not run(sys.executable, "-c", script, env=cluster.env).stderr
    found = {status.name: (status.size, status.is_open) for status in fs.listdir(folder)}
    assert found == {"appended": (7, False), "large": (PACKET_SIZE + 1, False)}


def test_a_file_has_one_writer_which_follows_renames_but_not_deletes(fs, folder):
    file = fs.open(path := f"{folder}/f", "wb")
    for mode, error in (("wb", FileBusy), ("ab", FileBusy), ("xb", FileExistsError)):
        with pytest.raises(error):
            fs.open(path, mode)
    fs.rename(path, f"{folder}/g")
    file.write(b"data")
    file.sync()
    assert fs.read_bytes(f"{folder}/g") == b"data"
    fs.delete(f"{folder}/g")
    with pytest.raises(LeaseLost):
        file.close()


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (FileNotFoundError, lambda fs, d: fs.open(f"{d}/absent")),
        (FileNotFoundError, lambda fs, d: fs.write_bytes(f"{d}/x/y", b"1", parents=False)),
        (IsADirectoryError, lambda fs, d: fs.read_bytes(d)),
        (IsADirectoryError, lambda fs, d: fs.write_bytes(d, b"1")),
        (NotADirectoryError, lambda fs, d: fs.mkdir(f"{d}/f/x", parents=True)),
        (FileExistsError, lambda fs, d: fs.write_bytes(f"{d}/f", b"1", overwrite=False)),
        (PermissionError, lambda fs, d: fs.as_user("eve").delete(f"{d}/f")),
        (PermissionError, lambda fs, d: fs.as_user("eve").read_bytes(f"{d}/f")),
        (InvalidRequest, lambda fs, d: fs.as_user("a/b").stat(d)),
        (InvalidRequest, lambda fs, d: fs.open(f"{d}/f", "r+")),
        (InvalidRequest, lambda fs, d: fs.open(f"{d}/f", "wb", replication=0)),
        (InvalidRequest, lambda fs, d: fs.open(f"{d}/f", "wb", block_size=-1)),
        (InvalidRequest, lambda fs, d: fs.truncate(f"{d}/f", 5)),
        (InvalidRequest, lambda fs, d: fs.chmod(f"{d}/f", 0o7777)),
        (InvalidRequest, lambda fs, d: fs.set_times(f"{d}/f", 1e18)),
        (InvalidRequest, lambda fs, d: fs.mkdir(f"{d}/a:b")),
    ],
)
def test_a_refused_call_changes_nothing(fs, folder, error, call):
    fs.write_bytes(f"{folder}/f", b"data", permission=0o600)
    before = fs.listdir(folder)
    with pytest.raises(error):
        call(fs, folder)
    assert fs.listdir(folder) == before


def test_batches_stop_at_their_first_failure(fs, folder):
    fs.mkdir(f"{folder}/b")
    with pytest.raises(IsADirectoryError):
        fs.write_many({f"{folder}/{name}": b"1" for name in "abc"})
    with pytest.raises(FileNotFoundError):
        fs.rename_many((f"{folder}/{name}", f"{folder}/{name}2") for name in "acb")
    assert [status.name for status in fs.listdir(folder)] == ["a2", "b"]


def test_a_write_beyond_the_quota_fails_and_leaves_nothing(cluster, fs, folder):
    with Admin(cluster.config) as admin:
        admin.set_quota(folder, space=3 * 250)
    with pytest.raises(OSError) as caught:
        fs.write_bytes(f"{folder}/f", DATA[:251], block_size=100)
    assert caught.value.errno == errno.EDQUOT and not fs.listdir(folder)
    fs.write_bytes(f"{folder}/f", DATA[:250], block_size=100)
    assert fs.summary(folder).space == fs.summary(folder).space_quota


def test_checksums_have_hadoops_layout(fs, folder):
    def md5_of_crcs(block):
        sums = (crc32c(block[at : at + 512]).to_bytes(4) for at in range(0, len(block), 512))
        return hashlib.md5(b"".join(sums)).digest()

    fs.write_many({f"{folder}/empty": b"", f"{folder}/f": DATA[:2500]}, block_size=1024)
    digests = b"".join(md5_of_crcs(DATA[:2500][at : at + 1024]) for at in (0, 1024, 2048))
    checksum = fs.checksum(f"{folder}/f")
    assert checksum.algorithm == "MD5-of-2MD5-of-512CRC32C"
    assert checksum.digest == struct.pack(">IQ", 512, 2) + hashlib.md5(digests + bytes(16)).digest()
    assert fs.checksum(f"{folder}/empty").digest.hex().endswith("70bc8f4b72a86921468bf8e8441dce51")


def test_changes_and_denials_are_audited(cluster, fs, folder):
    fs.write_bytes(path := f"{folder}/line\nbreak", b"")
    fs.chmod(path, 0o640)
    with pytest.raises(PermissionError):
        fs.as_user("eve").delete(path)
    fs.delete(path)
    lines = (daemon_folder(cluster.config, "namenode") / "audit.log").read_text().split("\n")
    events = [event for event in map(json.loads, lines[:-1]) if event.get("path") == path]
    assert [event["op"] for event in events] == ["create", "set_access", "denied", "delete"]
    assert (events[1]["mode"], events[2]["user"]) == ("640", "eve")


def test_many_paths_are_described_as_each_would_be(fs, folder):
    fs.write_many({f"{folder}/{n}": b"x" * n for n in range(3)})
    paths = [f"{folder}/{n % 3}" for n in range(250)] + [folder]
    expected = {path: fs.stat(path) for path in set(paths)}
    assert list(fs.stat_many(paths)) == [expected[path] for path in paths]
    assert [len(each.blocks) for each in fs.stat_many(paths[:3], locations=True)] == [0, 1, 1]
    with pytest.raises(FileNotFoundError, match="absent"):
        list(fs.stat_many([folder, f"{folder}/absent"]))

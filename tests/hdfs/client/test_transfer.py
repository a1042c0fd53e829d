import os
import random

import pytest

from minihadoop.hdfs.errors import InvalidPath

FILES = {"a": b"", "sub/ü b": b"small", "sub/deep/big": random.Random(0).randbytes(1_500_000)}


@pytest.fixture
def tree(tmp_path):
    for name, data in FILES.items():
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    (tmp_path / "in/empty").mkdir()
    return tmp_path / "in"


def interrupt(count):
    if count:
        raise KeyboardInterrupt


def test_a_folder_goes_there_and_back(fs, folder, tree, tmp_path):
    sent, received = [], []
    fs.put(tree, f"{folder}/t", progress=sent.append)
    fs.get(f"{folder}/t", out := tmp_path / "out", progress=received.append)
    found = {str(p.relative_to(out)): p.read_bytes() for p in out.rglob("*") if p.is_file()}
    assert found == FILES and (out / "empty").is_dir()
    assert sum(sent) == sum(received) == sum(map(len, FILES.values()))
    with pytest.raises(FileExistsError):
        fs.put(tree, f"{folder}/t")
    with pytest.raises(FileExistsError):
        fs.get(f"{folder}/t", out)


def test_many_go_there_and_back(fs, folder, tree, tmp_path):
    names, received = ["a", "sub"], []
    fs.put_many((tree / name, f"{folder}/{name}") for name in names)
    pairs = [(f"{folder}/{name}", tmp_path / name) for name in names]
    fs.get_many(iter(pairs), progress=received.append)
    assert {name: (tmp_path / name).read_bytes() for name in FILES} == FILES
    assert sum(received) == sum(map(len, FILES.values()))
    (tmp_path / "a").write_bytes(b"changed")
    with pytest.raises(FileExistsError):
        fs.get_many(pairs)
    fs.get_many(pairs, overwrite=True)
    assert (tmp_path / "a").read_bytes() == b""


def test_an_interrupted_copy_leaves_the_old_file_and_nothing_else(fs, folder, tree):
    fs.write_bytes(path := f"{folder}/f", b"remote")
    with pytest.raises(KeyboardInterrupt):
        fs.put(tree / "sub/deep/big", path, overwrite=True, progress=interrupt)
    assert [fs.read_bytes(status) for status in fs.listdir(folder)] == [b"remote"]
    with pytest.raises(KeyboardInterrupt):
        fs.get(path, tree / "sub/ü b", overwrite=True, progress=interrupt)
    assert sorted(os.listdir(tree / "sub")) == ["deep", "ü b"]
    assert (tree / "sub/ü b").read_bytes() == b"small"


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda path: path.symlink_to(path.parent), OSError),
        (lambda path: path.symlink_to("nowhere"), FileNotFoundError),
        (os.mkfifo, OSError),
        (lambda path: path.with_name("12:30").touch(), InvalidPath),
    ],
)
def test_what_cannot_be_copied_is_refused_before_anything_is(fs, folder, tree, spoil, error):
    spoil(tree / "sub/z")
    with pytest.raises(error):
        fs.put(tree, f"{folder}/t")
    assert not fs.listdir(folder)

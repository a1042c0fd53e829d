"""Unmodified WebHDFS clients, with no set-up but the address."""

import json
import random
import shutil
from urllib.parse import urlsplit

import fsspec
import hdfs
import pyhdfs
import pytest

from tests.support import require, run

DATA = random.Random(7).randbytes(3 << 20)


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def test_hdfs(cluster, fs, folder, tmp_path):
    client = hdfs.InsecureClient(cluster.webhdfs_url, root=folder)
    (tmp_path / "up/deep").mkdir(parents=True)
    (tmp_path / "up/deep/data").write_bytes(DATA)
    client.upload("tree", str(tmp_path / "up"))
    client.download("tree", str(tmp_path / "down"))
    assert (tmp_path / "down/deep/data").read_bytes() == DATA

    with client.write("text", encoding="utf-8", permission="600") as writer:
        writer.write("héllo, ")
    client.write("text", b"world", append=True)
    client.rename("text", "tree")
    client.set_times("tree/text", modification_time=1234)
    with client.read("tree/text", offset=8) as reader:
        assert reader.read() == b"world"
    status = client.status("tree/text")
    assert (status["permission"], status["modificationTime"]) == ("600", 1234)
    assert client.content("tree")["fileCount"] == 2
    assert client.checksum("tree/text")["length"] == 28
    assert client.status("none", strict=False) is None
    assert client.delete("tree", recursive=True, skip_trash=False) and not fs.listdir(folder)


def test_hdfs_with_the_token(cluster, folder):
    url = cluster.webhdfs_url
    hdfs.TokenClient(url, cluster.config.read_token()).write(f"{folder}/a", b"x")
    with pytest.raises(hdfs.HdfsError):
        hdfs.TokenClient(url, "wrong").list(folder)


def test_pyhdfs(cluster, fs, folder):
    client = pyhdfs.HdfsClient(urlsplit(cluster.webhdfs_url).netloc, user_name=fs.user)
    path = f"{folder}/名 %/a"
    client.create(path, DATA, replication=2)
    client.append(path, b"end")
    assert client.open(path, offset=5).read() == DATA[5:] + b"end"
    client.set_owner(path, owner="al", group="staff")
    assert client.set_replication(path, replication=3) and not client.set_replication(folder)
    [status] = client.list_status(f"{folder}/名 %")
    assert (status.pathSuffix, status.owner, status.replication) == ("a", "al", 3)
    assert client.get_home_directory() == fs.home
    assert client.get_file_checksum(path).algorithm.startswith("MD5-of-")
    with pytest.raises(pyhdfs.HdfsFileAlreadyExistsException):
        client.create(path, b"")
    with pytest.raises(pyhdfs.HdfsPathIsNotEmptyDirectoryException):
        client.delete(folder)
    with pytest.raises(pyhdfs.HdfsInvalidPathException):
        client.mkdirs(f"{folder}/a:b")
    assert client.delete(path) and not client.exists(path)


def test_fsspec(cluster, fs, folder):
    address = urlsplit(cluster.webhdfs_url)
    web = fsspec.filesystem("webhdfs", host=address.hostname, port=address.port)
    with web.open(f"{folder}/a", "wb", block_size=1 << 20) as file:
        for start in range(0, len(DATA), 700_000):
            file.write(DATA[start : start + 700_000])
    web.cp(f"{folder}/a", f"{folder}/b")
    assert fs.read_bytes(f"{folder}/b") == DATA
    assert web.cat_file(f"{folder}/b", 1_000_000, 1_000_010) == DATA[1_000_000:1_000_010]
    assert web.glob(f"{folder}/*") == [f"{folder}/a", f"{folder}/b"]
    assert web.home_directory() == fs.home
    with pytest.raises(FileNotFoundError):
        web.info(f"{folder}/none")


@pytest.mark.external
def test_curl(cluster, fs, folder, tmp_path):
    require(shutil.which("curl"), "curl is not installed")
    base = f"{cluster.webhdfs_url}/webhdfs/v1{folder}"

    def curl(*arguments, **options):
        return run("curl", "-sS", "--fail", "-L", *arguments, text=False, **options).stdout

    (tmp_path / "data").write_bytes(DATA)
    curl("-T", tmp_path / "data", f"{base}/file?op=CREATE")
    curl("-X", "POST", "--data-binary", "end", f"{base}/file?op=APPEND")
    curl("-T", "-", f"{base}/piped?op=CREATE", input=DATA)
    assert curl(f"{base}/file?op=OPEN") == DATA + b"end"
    assert fs.read_bytes(f"{folder}/piped") == DATA
    assert (
        json.loads(curl(f"{cluster.yarn_url}/ws/v1/cluster"))["clusterInfo"]["state"] == "STARTED"
    )

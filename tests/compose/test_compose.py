"""One cluster from the real docker-compose.yml. Each test leaves it healthy for the next."""

import importlib.util
import io
import json
import os
import random
import re
import sys
import tarfile
from collections import Counter
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, build_opener, urlopen

import pytest

from minihadoop import FileSystem
from minihadoop.common.config import load_config
from tests.compose.project import Project
from tests.support import minihadoop, run, wait_until

pytestmark = [pytest.mark.external, pytest.mark.timeout(900)]

HOST_USER = 4321 if os.getuid() == 0 else os.getuid()
WORDS = random.Random(3).choices([f"word{n}" for n in range(500)], k=1_500_000)
TEXT = "".join(" ".join(WORDS[at : at + 10]) + "\n" for at in range(0, len(WORDS), 10)).encode()


@pytest.fixture(scope="module")
def project(engine, base_image, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    (folder / "text").write_bytes(TEXT)
    for path in (folder, folder / "text"):
        os.chown(path, HOST_USER, -1)
    project = Project(engine, base_image, folder)
    try:
        project.up()
        project.client("hdfs dfs -D dfs.blocksize=1m -put text /replicated")
        yield project
    finally:
        print(project.compose("logs", "--tail", 40, check=False))
        project.remove()


@pytest.fixture(scope="module")
def host(project):
    """The host's environment after the documented command."""
    script = f'eval "$({sys.executable} -m minihadoop env --compose)" && env -0'
    lines = run("sh", "-c", script, env=project.env).stdout.split("\0")
    return dict(line.split("=", 1) for line in lines if line)


@pytest.fixture
def fs(host):
    with FileSystem(load_config(host["MINIHADOOP_CONF"]), user=host["HADOOP_USER_NAME"]) as fs:
        yield fs


def datanodes(host, count):
    """The address of each DataNode by node, once `count` of them answer in time."""

    def answering():
        daemons = json.loads(minihadoop("status", "--json", env=host).stdout)["daemons"]
        running = [each for each in daemons if each["state"] == "running"]
        found = {each["node"]: each["address"] for each in running if each["role"] == "datanode"}
        return len(found) == count and found

    return wait_until(answering, 90)


def counts_in(text):
    return {word: int(count) for word, count in map(str.split, text.splitlines())}


def test_the_cluster_is_healthy_closed_and_not_root(project, host):
    containers = project.containers()
    assert [each.health for each in containers] == ["healthy"] * 8
    assert {each.attrs["Config"]["User"] for each in containers} == {"hadoop"}
    published = [
        port for each in containers for ports in each.ports.values() for port in ports or ()
    ]
    assert [port["HostIp"] for port in published] == ["127.0.0.1"] * 4
    assert set(datanodes(host, 3)) == {"node1", "node2", "node3"}
    topology = project.client("python -V; python3 -V; hdfs dfsadmin -printTopology")
    assert set(re.findall(r"/rack\d", topology)) == {"/rack1", "/rack2"}


def test_word_count_runs_beside_its_data_and_the_result_is_the_host_users(project, fs):
    summary = project.client(
        "hdfs dfs -D dfs.blocksize=1m -D dfs.replication=1 -put text /single; "
        "minihadoop example wordcount /single /counts 2>&1; "
        "hdfs dfs -getmerge /counts counts"
    )
    result = project.work_folder / "counts"
    assert counts_in(result.read_text()) == Counter(WORDS)
    assert result.stat().st_uid == HOST_USER
    blocks = fs.block_locations("/single")
    assert len(blocks) > 10
    assert {len(block.nodes) for block in blocks} == {1}
    local = int(re.search(r"Data-local map tasks\D+(\d+)", summary)[1])
    assert local >= len(blocks) - 2


def test_the_host_puts_submits_and_gets_through_the_tunnel(project, host, tmp_path):
    (tmp_path / "job.py").write_text(
        "from minihadoop import Job\n"
        "def words(offset, line): return ((word, 1) for word in line.split())\n"
        "def total(word, counts): yield word, sum(counts)\n"
        "job = Job(mapper=words, combiner=total, reducer=total)\n"
    )
    script = (
        f"hdfs dfs -put {project.work_folder}/text from-host; "
        f"{sys.executable} -m minihadoop submit job.py from-host out; hdfs dfs -getmerge out counts"
    )
    run("sh", "-ec", script, env=host, cwd=tmp_path)
    assert counts_in((tmp_path / "counts").read_text()) == Counter(WORDS)


def test_a_worker_stops_cleanly_and_returns_as_itself_at_another_address(project, host, fs):
    before = datanodes(host, 3)
    worker = project.containers("worker")[0]
    [network] = worker.attrs["NetworkSettings"]["Networks"]
    worker.stop(timeout=30)
    assert worker.wait()["StatusCode"] == 0
    [away] = before.keys() - datanodes(host, 2).keys()
    assert fs.read_bytes("/replicated") == TEXT

    squatter = project.docker.containers.run(
        project.name, entrypoint=["sleep", "300"], network=network, detach=True
    )
    try:
        worker.start()
        wait_until(lambda: worker.reload() or worker.health == "healthy", 120)
    finally:
        squatter.remove(force=True)
    after = datanodes(host, 3)
    assert after.keys() == before.keys()
    assert after[away].split(":")[0] != before[away].split(":")[0]


def test_a_frozen_daemon_fails_the_health_check(project):
    worker = project.containers("worker")[1]
    check = worker.attrs["Config"]["Healthcheck"]["Test"][1]
    daemons = json.loads(worker.exec_run("minihadoop status --json").output)["daemons"]
    [address] = (each["IPAddress"] for each in worker.attrs["NetworkSettings"]["Networks"].values())
    [pid] = (
        each["pid"]
        for each in daemons
        if each["role"] == "nodemanager" and each["address"].startswith(f"{address}:")
    )
    script = f"kill -STOP {pid}; {check}; status=$?; kill -CONT {pid}; exit $status"
    status, output = worker.exec_run(["sh", "-c", script])
    assert status == 1
    assert b"datanode: healthy\nnodemanager: It does not answer" in output
    wait_until(lambda: worker.exec_run(["sh", "-c", check]).exit_code == 0)


SIBLING = """
import sys, urllib.error, urllib.request
try:
    print(len(urllib.request.urlopen(sys.argv[1]).read()))
except urllib.error.HTTPError as error:
    print("refused", error.code)
"""


def test_one_setting_lets_in_clients_that_have_no_token(project):
    from hdfs import InsecureClient

    url = f"http://127.0.0.1:{project.web_port}"
    read = "/webhdfs/v1/replicated?op=OPEN&user.name=hadoop"

    def sibling():
        return project.docker.containers.run(
            project.name,
            entrypoint=["python", "-c", SIBLING, f"http://console:9870{read}"],
            network=f"{project.name}_default",
            remove=True,
        ).decode()

    with pytest.raises(HTTPError, match="401"):
        urlopen(url + read)
    assert sibling() == "refused 401\n"
    link = re.search(r"http://\S+key=\w+", project.compose("logs", "console"))[0]
    assert link.startswith(url)
    assert build_opener(HTTPCookieProcessor()).open(link).status == 200

    project.up("console", MINIHADOOP_AUTH="simple")
    try:
        client = InsecureClient(url, user="hadoop")
        client.write("/by-webhdfs", b"hello")
        with client.read("/by-webhdfs") as reader:
            assert reader.read() == b"hello"
        assert sibling() == f"{len(TEXT)}\n"
        metrics = json.load(urlopen(f"http://127.0.0.1:{project.yarn_port}/ws/v1/cluster/metrics"))
        assert metrics["clusterMetrics"]["activeNodes"] >= 3
    finally:
        project.up("console")


NATIVE_CLIENT = """
import sys, hdfs_native
client = hdfs_native.Client(sys.argv[1])
with client.create(sys.argv[2], hdfs_native.WriteOptions(block_size=1 << 20)) as file:
    file.write(client.read("/replicated").read())
with client.append(sys.argv[2]) as file:
    file.write(b"more")
"""


def test_hdfs_uris_work_from_a_sibling_and_from_the_host(project, host, fs, java):
    uri = json.loads(minihadoop("status", "--json", env=host).stdout)["hdfs_uri"]
    assert uri == f"hdfs://127.0.0.1:{project.hdfs_port}"
    on_host = [sys.executable, "-c", NATIVE_CLIENT, uri, "/by-host"]
    assert "MINIHADOOP_AUTH=simple" in run(*on_host, env=host, check=False).stderr

    project.up(MINIHADOOP_AUTH="simple")
    try:
        datanodes(host, 3)
        run(*on_host, env=host)
        shell = java.client(host["HADOOP_CONF_DIR"], user="hadoop")
        assert shell("fs", "-cat", "/by-host") == TEXT + b"more"
        shell("fs", "-D", "dfs.blocksize=1m", "-put", "-", "/by-java", input=TEXT + b"more")
        sibling = project.docker.containers.create(
            project.name,
            entrypoint=["python", "-c", NATIVE_CLIENT, "hdfs://namenode:8020", "/by-sibling"],
            network=f"{project.name}_default",
            environment={"PYTHONPATH": "/tmp"},
        )
        try:
            sibling.put_archive("/tmp", archive_of("hdfs_native", "typing_extensions"))
            sibling.start()
            assert sibling.wait()["StatusCode"] == 0, sibling.logs().decode()
        finally:
            sibling.remove(force=True)
        for path in ("/by-host", "/by-java", "/by-sibling"):
            assert fs.read_bytes(path) == TEXT + b"more"
    finally:
        project.up()


def archive_of(*modules):
    """A tar file of installed modules."""
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        for spec in map(importlib.util.find_spec, modules):
            [path] = spec.submodule_search_locations or [spec.origin]
            tar.add(path, os.path.basename(path))
    return archive.getvalue()


def test_a_backup_brings_back_the_namenodes_lost_volume(project):
    project.client("minihadoop backup saved")
    project.compose("down")
    project.docker.volumes.get(f"{project.name}_namenode").remove()
    restore = ["namenode", "sh", "-c", "cat > saved && minihadoop restore saved"]
    with (project.work_folder / "saved").open("rb") as saved:
        project.compose("run", "--rm", "-T", *restore, stdin=saved)
    project.up()
    project.client("hdfs dfs -cat /replicated | cmp - text")


def test_a_fourth_worker_joins_and_data_survives_down_and_up(project, host, fs):
    project.up("--scale", "worker=4")
    assert set(datanodes(host, 4)) == {"node1", "node2", "node3", "node4"}
    fs.write_bytes("/on-four", TEXT, replication=1, block_size=1 << 19)
    assert "node4" in {block.nodes[0] for block in fs.block_locations("/on-four")}

    project.compose("down")
    assert not project.containers()
    project.up(MINIHADOOP_WORKERS="4")
    assert set(datanodes(host, 4)) == {"node1", "node2", "node3", "node4"}
    project.client("hdfs dfs -cat /replicated | cmp - text; hdfs dfs -cat /on-four | cmp - text")

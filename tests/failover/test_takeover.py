"""Masters that die, freeze or hand over while clients and jobs are at work."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import HTTPCookieProcessor, Request, build_opener, urlopen

import pytest

from minihadoop import Job
from minihadoop.cluster.health import inspect
from minihadoop.common.errors import Retriable
from minihadoop.common.failover.admin import Masters
from minihadoop.common.rpc import channel
from minihadoop.hdfs.client.admin import Admin
from minihadoop.hdfs.client.connection import caller
from minihadoop.mapreduce.history.client import HistoryClient
from minihadoop.proto import namenode_pb2 as pb
from minihadoop.proto.common_pb2 import Empty
from minihadoop.proto.mapreduce_pb2 import SUCCEEDED
from minihadoop.proto.namenode_pb2_grpc import NameNodeStub
from minihadoop.proto.yarn_pb2_grpc import ResourceManagerStub
from minihadoop.yarn.client import YarnClient
from tests.failover.rig import Load, await_replication, heal
from tests.support import minihadoop, wait_until

pytestmark = pytest.mark.external


def direct(cluster, role, name):
    """A channel to one master, which never turns to the other."""
    return channel(cluster.config, cluster.config.members(role)[name], name, retry=False)


def ha_states(cluster, role):
    return {each.node: each.ha_state for each in cluster.daemons() if each.role == role}


def test_clients_go_on_within_five_seconds_of_the_active_namenodes_death(cluster, folder):
    with Load(cluster, folder) as load:
        for _ in range(2):  # so that a restarted NameNode takes over too
            victim = cluster.active("namenode")
            killed_at = time.monotonic()
            cluster.kill("namenode", victim)
            load.advance()
            print(f"resumed after {load.resumed_after_s(killed_at):.2f} s")
            assert load.resumed_after_s(killed_at) < 5
            assert cluster.standby("namenode") == victim
            heal(cluster)
    await_replication(cluster)


def test_a_namenode_frozen_past_its_lease_neither_writes_nor_reads(cluster, fs, folder):
    frozen, user = cluster.active("namenode"), fs.user
    fs.write_bytes(f"{folder}/gone", b"stale")
    with direct(cluster, "namenode", frozen) as opened, ThreadPoolExecutor() as pool:
        stub = NameNodeStub(opened)
        stat = pb.PathRequest(caller=caller(user), path=f"{folder}/gone")
        stub.Stat(stat)
        with Load(cluster, f"{folder}/load") as load:
            cluster.kill("namenode", frozen, signal.SIGSTOP)
            assert cluster.active("namenode") != frozen
            fs.delete(f"{folder}/gone")
            load.advance()
            # These lie in its socket as it wakes, ahead of any news from etcd.
            make = pb.MakeDirectoriesRequest(caller=caller(user), paths=[f"{folder}/late"])
            calls = [pool.submit(stub.Stat, stat), pool.submit(stub.MakeDirectories, make)]
            wait_until(lambda: all(call.running() or call.done() for call in calls))
            cluster.kill("namenode", frozen, signal.SIGCONT)
            for call in calls:
                assert isinstance(call.exception(), Retriable)
            load.advance()
    heal(cluster)
    assert ha_states(cluster, "namenode")[frozen] == "standby"
    cluster.kill("namenode")
    assert [each.name for each in fs.listdir(folder)] == ["load"]


def test_a_resourcemanager_frozen_past_its_lease_answers_nothing(cluster):
    frozen = cluster.active("resourcemanager")
    with direct(cluster, "resourcemanager", frozen) as opened, ThreadPoolExecutor() as pool:
        stub = ResourceManagerStub(opened)
        stub.ListNodes(Empty())
        cluster.kill("resourcemanager", frozen, signal.SIGSTOP)
        assert cluster.active("resourcemanager") != frozen
        call = pool.submit(stub.ListNodes, Empty())
        cluster.kill("resourcemanager", frozen, signal.SIGCONT)
        assert isinstance(call.exception(), Retriable)
    with YarnClient(cluster.config) as yarn:
        yarn.wait_ready([node.name for node in cluster.config.nodes], 30)


def test_deletions_that_are_pending_at_a_failover_never_take_the_last_replica(cluster, fs, folder):
    """The old NameNode's orders lie unread at a frozen node while the new one chooses anew."""
    files = {f"{folder}/{n}": os.urandom(1000) for n in range(40)}
    fs.write_many(files)
    await_replication(cluster)
    cluster.kill("datanode", "node1", signal.SIGSTOP)
    for path in files:
        fs.set_replication(path, 1)
    cluster.kill("namenode")
    cluster.active("namenode")
    cluster.kill("datanode", "node1", signal.SIGCONT)
    await_replication(cluster)
    assert {path: fs.read_bytes(path) for path in files} == files
    assert {len(fs.block_locations(path)[0].nodes) for path in files} == {1}


def test_a_standby_that_started_while_a_node_was_down_takes_writes(cluster, fs, folder):
    fs.write_many({f"{folder}/{n}": b"only copy" for n in range(30)}, replication=1)
    cluster.kill("datanode", fs.block_locations(f"{folder}/0")[0].nodes[0])
    standby = cluster.standby("namenode")
    cluster.kill("namenode", standby)
    cluster.start_daemon("namenode", standby)
    wait_until(lambda: not Masters(cluster.config, "namenode").state(standby).problem)
    fs.mkdir(f"{folder}/before")
    cluster.kill("namenode")
    fs.write_bytes(f"{folder}/after", b"written")
    assert fs.read_bytes(f"{folder}/after") == b"written"


def test_the_standby_knows_where_blocks_are_without_asking_again(cluster, fs, folder):
    fs.write_bytes(f"{folder}/small", b"small")
    with fs.open(f"{folder}/streamed", "wb", block_size=1024) as file:
        file.write(b"x" * 3000)
        file.flush()

    def metrics(address):
        return inspect(cluster.config, address, "a daemon").metrics

    standby = cluster.config.members("namenode")[cluster.standby("namenode")]
    datanodes = [each.address for each in cluster.daemons() if each.role == "datanode"]
    wait_until(
        lambda: (
            metrics(standby).get("reported_replicas")
            == sum(metrics(a)["blocks"] for a in datanodes)
        )
    )
    for node in cluster.config.nodes:
        cluster.kill("datanode", node.name, signal.SIGSTOP)
    cluster.kill("namenode")
    blocks = [
        block for name in ("small", "streamed") for block in fs.block_locations(f"{folder}/{name}")
    ]
    assert [len(block.nodes) for block in blocks] == [3] * 4


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_job_runs_on_when_both_active_masters_fail(cluster, fs, folder, tmp_path, blow):
    def mapper(offset, line):
        (tmp_path / f"began-{line}-{os.urandom(4).hex()}").touch()
        while not (tmp_path / "go").exists():
            time.sleep(0.02)
        yield line, 1

    fs.write_many({f"{folder}/in/{n}": b"w%d\n" % n for n in range(4)})
    running = Job(mapper, sum).submit(f"{folder}/in", f"{folder}/out")
    wait_until(lambda: list(tmp_path.glob("began-*")))
    victims = {role: cluster.active(role) for role in ("namenode", "resourcemanager")}
    for role, name in victims.items():
        cluster.kill(role, name, blow)
    (tmp_path / "go").touch()
    result = running.wait()

    parts = [each.path for each in fs.listdir(f"{folder}/out") if each.name.startswith("part")]
    assert sorted(b"".join(map(fs.read_bytes, parts)).split(b"\n"))[1:] == [
        b"w%d\t1" % n for n in range(4)
    ]
    assert len(list(tmp_path.glob("began-*"))) == 4, "no task ran twice"
    with HistoryClient(cluster.config) as history:
        wait_until(lambda: history.job(result.id).status.state == SUCCEEDED)


def test_gateways_follow_the_active_masters(cluster, fs, folder):
    def fetch(url, method="GET"):
        with urlopen(Request(url, method=method), timeout=60) as reply:
            return json.load(reply)

    files = f"{cluster.webhdfs_url}/webhdfs/v1{folder}"
    metrics = f"{cluster.yarn_url}/ws/v1/cluster/metrics"
    assert fetch(f"{files}/before?op=MKDIRS&user.name={fs.user}", "PUT") == {"boolean": True}
    assert fetch(metrics)["clusterMetrics"]["totalNodes"] == 3
    cluster.kill("namenode")
    cluster.kill("resourcemanager")
    assert fetch(f"{files}/after?op=MKDIRS&user.name={fs.user}", "PUT") == {"boolean": True}
    assert fetch(metrics)["clusterMetrics"]["totalNodes"] == 3
    assert [each.name for each in fs.listdir(folder)] == ["after", "before"]
    with build_opener(HTTPCookieProcessor()).open(cluster.sign_in_link, timeout=60) as reply:
        page = reply.read().decode()
    assert f"{cluster.active('namenode')}, active" in page
    assert "The NameNode has no standby." in page


@pytest.mark.parametrize(
    ("role", "tool"), [("namenode", "hdfs haadmin"), ("resourcemanager", "yarn rmadmin")]
)
def test_an_operator_sees_states_and_hands_over(cluster, folder, role, tool):
    def admin(*words, check=True):
        return minihadoop(*tool.split(), *words, env=cluster.env, check=check)

    first, second, addresses = (
        cluster.active(role),
        cluster.standby(role),
        cluster.config.members(role),
    )
    listed = dict(line.split() for line in admin("-getAllServiceState").stdout.splitlines())
    assert listed == {addresses[first]: "active", addresses[second]: "standby"}
    with Load(cluster, folder) as load:
        assert admin("-failover", first, second).stdout.endswith(f"to {second} successful\n")
        assert admin("-getServiceState", second).stdout == "active\n"
        load.advance()
    heal(cluster)
    admin("-transitionToStandby", "--forcemanual", second)
    assert cluster.active(role) == first

    cluster.kill(role, second)
    refusal = admin("-transitionToActive", second, check=False)
    assert refusal.returncode and f"{second} is not ready" in refusal.stderr
    assert admin("-checkHealth", second, check=False).returncode == 255
    assert (
        f"They are {' and '.join(addresses)}" in admin("-getServiceState", "x", check=False).stderr
    )
    assert cluster.active(role) == first


def test_a_change_too_large_for_one_request_to_etcd_survives(cluster, fs, folder):
    paths = [f"{folder}/{os.urandom(120).hex()}" for _ in range(10_000)]
    request = pb.MakeDirectoriesRequest(caller=caller(fs.user), paths=paths, mode=0o755)
    with channel(cluster.config, cluster.config.addresses("namenode"), "NameNode") as opened:
        NameNodeStub(opened).MakeDirectories(request)
        cluster.kill("namenode")
        NameNodeStub(opened).MakeDirectories(request)  # a retry, which must not find them existing
    assert sorted(each.path for each in fs.listdir(folder)) == sorted(paths)
    with Admin(cluster.config) as admin:
        admin.save_namespace()
    heal(cluster)
    cluster.kill("namenode")
    assert fs.summary(folder).folders == 10_001

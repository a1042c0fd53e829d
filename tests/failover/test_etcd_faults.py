"""etcd loses members or fills up, and turns strangers away."""

import errno
import os
import signal
import socket
import ssl
from contextlib import closing

import pytest
from msgspec.structs import replace

from minihadoop import FileSystem
from minihadoop.cluster.certificates import write_shared_identity
from minihadoop.common.errors import Retriable
from minihadoop.common.failover.errors import EtcdFull
from minihadoop.common.failover.etcd import Etcd, delete, put, under
from minihadoop.common.rpc.transport import split_address
from tests.failover.rig import HDFS, Load, ha_cluster, heal
from tests.support import wait_until

pytestmark = pytest.mark.external


def impatient(cluster):
    return FileSystem(replace(cluster.config, rpc=replace(cluster.config.rpc, patience_s=0)))


def refusal(action):
    try:
        action()
    except (Retriable, OSError) as error:
        return str(error)
    return ""


@pytest.fixture(scope="module")
def shared():
    with ha_cluster(roles=HDFS, config={"ha": {"etcd_quota": "8MB"}}) as cluster:
        yield cluster


@pytest.fixture
def etcd(cluster):
    with closing(Etcd(cluster.config)) as etcd:
        yield etcd


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_service_goes_on_without_any_one_member(cluster, folder, blow):
    with Load(cluster, folder) as load:
        for member in cluster.config.members("etcd"):
            cluster.kill("etcd", member, blow)
            load.advance()
            heal(cluster)


def test_without_a_majority_nothing_is_served_and_nothing_is_lost(cluster, fs, folder):
    fs.write_bytes(f"{folder}/kept", b"kept")
    cluster.kill("etcd", "etcd1")
    cluster.kill("etcd", "etcd2")
    with impatient(cluster) as hasty:
        assert refusal(lambda: hasty.stat(folder))
        wait_until(lambda: "two of its three members" in refusal(lambda: hasty.mkdir("/refused")))
    assert all(each.problem for each in cluster.daemons() if each.role == "namenode")
    cluster.start_daemon("etcd", "etcd1")
    assert fs.read_bytes(f"{folder}/kept") == b"kept"
    assert not fs.exists("/refused")


def test_a_namespace_that_outgrows_the_quota_can_still_be_read_and_cut_down(cluster, fs, folder):
    made = 0
    with pytest.raises(OSError, match="etcd is nearly full") as caught:
        while made < 100_000:
            fs.write_many({f"{folder}/{os.urandom(120).hex()}": b"" for _ in range(500)})
            made += 500
    assert caught.value.errno == errno.ENOSPC
    assert made <= fs.summary(folder).files <= made + 500
    fs.delete(folder, recursive=True)
    wait_until(lambda: not refusal(lambda: fs.mkdir(folder)))


def test_a_full_etcd_refuses_and_recovers_once_there_is_room(cluster, fs, folder, etcd):
    fs.write_bytes(f"{folder}/kept", b"kept")

    def refuses_when_filled():
        """The masters may win back a little room, so it is filled before each try."""
        with pytest.raises(EtcdFull):
            for _ in range(1000):
                etcd.transact([], [put(f"/ballast/{os.urandom(8).hex()}", os.urandom(200_000))])
        return "ha.etcd_quota" in refusal(lambda: hasty.mkdir(f"{folder}/{os.urandom(8).hex()}"))

    with impatient(cluster) as hasty:
        wait_until(refuses_when_filled)
    etcd.call("kv/deleterange", delete(*under("/ballast"))["request_delete_range"])
    wait_until(lambda: not refusal(lambda: fs.write_bytes(f"{folder}/new", b"new")), 60)
    assert fs.read_bytes(f"{folder}/kept") == b"kept"


def test_etcd_answers_only_who_holds_the_daemons_key(cluster, tmp_path):
    def answers(address, identity):
        context = ssl.create_default_context(cafile=cluster.config.etcd_identity[0])
        if identity:
            context.load_cert_chain(*identity)
        host, port = split_address(address)
        try:
            with (
                socket.create_connection((host, port), 10) as plain,
                context.wrap_socket(plain, server_hostname=host) as secure,
            ):
                secure.sendall(b"GET /version HTTP/1.0\r\n\r\n")
                return b"200 OK" in secure.recv(100)
        except (ssl.SSLError, ConnectionError):
            return False

    other = tmp_path / "other.crt", tmp_path / "other.key"
    write_shared_identity(*other, ["127.0.0.1"])
    for address in (*cluster.config.ha.etcd, *cluster.config.ha.etcd_peers):
        identities = cluster.config.etcd_identity, other, None
        assert [answers(address, each) for each in identities] == [True, False, False]
    assert cluster.config.etcd_identity[1].stat().st_mode & 0o077 == 0

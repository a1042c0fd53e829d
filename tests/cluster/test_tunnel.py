import asyncio
import base64
import os
import socket
import subprocess
import sys
from contextlib import closing, suppress

import pytest
from msgspec.structs import replace

from minihadoop import FileSystem, MiniCluster
from minihadoop.cluster.health import statuses
from minihadoop.cluster.ports import PortClaims
from minihadoop.cluster.tunnel import Tunnel
from minihadoop.common.errors import Unreachable
from minihadoop.common.rpc.transport import split_address, tunnel_login
from tests.support import wait_until


@pytest.fixture(scope="module")
def tunnelled():
    """The config of a client that reaches its cluster through the tunnel alone."""
    with closing(PortClaims()) as ports:
        port = ports.pick()
        settings = {"tunnel_port": port, "hdfs": {"short_circuit": False}}
        with MiniCluster(nodes=2, config=settings) as cluster:
            command = [sys.executable, "-m", "minihadoop", "daemon", "tunnel"]
            with subprocess.Popen(command, env=cluster.env) as tunnel:
                config = replace(cluster.config, tunnel=f"127.0.0.1:{port}")
                try:
                    wait_until(lambda: is_listening(config))
                    yield config
                finally:
                    tunnel.terminate()
            assert tunnel.returncode == 0


def is_listening(config):
    with suppress(ConnectionRefusedError), socket.create_connection(split_address(config.tunnel)):
        return True
    return False


def answer(config, request, login=None):
    credentials = base64.b64encode((login or tunnel_login(config)).encode()).decode()
    with socket.create_connection(split_address(config.tunnel), timeout=30) as connection:
        connection.sendall(
            f"{request}\r\nproxy-authorization: Basic {credentials}\r\n\r\n".encode()
        )
        return int(connection.recv(100).split()[1])


def test_a_client_reaches_every_daemon_through_it(tunnelled):
    data = os.urandom(5 << 20)
    with FileSystem(tunnelled) as fs:
        fs.write_bytes("/a", data)
        assert fs.read_bytes("/a") == data
    assert [each.state for each in statuses(tunnelled)] == ["running"] * 7


def test_a_client_does_not_go_round_it(tunnelled, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        config = replace(tunnelled, tunnel=f"127.0.0.1:{deaf.getsockname()[1]}")
        with FileSystem(config) as fs, pytest.raises(Unreachable):
            fs.stat("/")


def test_the_end_of_either_side_reaches_the_other():
    async def carry_one(near_side_ends):
        with socket.create_server(("127.0.0.1", 0)) as daemon:
            client, accepted = socket.create_connection(daemon.getsockname()), daemon.accept()[0]
            accepted.setblocking(False)
            target = "{}:{}".format(*daemon.getsockname())
            client.sendall(f"CONNECT {target} HTTP/1.1\r\n".encode())
            client.sendall(b"proxy-authorization: Basic %s\r\n\r\n" % base64.b64encode(b"a:b"))
            carrying = asyncio.create_task(Tunnel("a:b", target.__eq__).carry(accepted))
            assert b" 200 " in await asyncio.to_thread(client.recv, 100)
            far = daemon.accept()[0]
        ending, other = (client, far) if near_side_ends else (far, client)
        with ending:
            ending.sendall(b"last words")
        await asyncio.wait_for(carrying, 30)
        with other:
            return other.recv(100), other.recv(100)

    for near_side_ends in (True, False):
        assert asyncio.run(carry_one(near_side_ends)) == (b"last words", b"")


def test_it_needs_the_token(tunnelled, tmp_path):
    request = f"CONNECT {tunnelled.namenode} HTTP/1.1"
    assert answer(tunnelled, request) == 200
    assert answer(tunnelled, request, login="minihadoop:guess") == 407
    (tmp_path / "token").write_text("of an earlier cluster")
    with (
        FileSystem(replace(tunnelled, token_file=str(tmp_path / "token"))) as fs,
        pytest.raises(Unreachable, match="tunnel refused the token"),
    ):
        fs.stat("/")


def test_it_leads_only_to_the_clusters_daemons(tunnelled):
    with socket.create_server(("127.0.0.1", 0)) as bystander:
        for port in (bystander.getsockname()[1], tunnelled.web.port):
            assert answer(tunnelled, f"CONNECT 127.0.0.1:{port} HTTP/1.1") == 403
        bystander.setblocking(False)
        with pytest.raises(BlockingIOError):
            bystander.accept()


@pytest.mark.parametrize(
    ("request_line", "status"),
    [("GET / HTTP/1.1", 405), ("nonsense", 400), ("é é é", 400), ("x" * 10_000, 400)],
    ids=["get", "one word", "not ascii", "too long"],
)
def test_other_requests_are_refused(tunnelled, request_line, status):
    assert answer(tunnelled, request_line) == status

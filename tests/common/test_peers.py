import socket
import struct
from contextlib import contextmanager
from ipaddress import ip_address

import pytest

from minihadoop.common import peers


@contextmanager
def connection(listen_on, dial):
    family = socket.AF_INET6 if ":" in listen_on else socket.AF_INET
    try:
        server = socket.create_server((listen_on, 0), family=family)
    except OSError:
        pytest.skip("this machine has no IPv6")
    with server, socket.create_connection((dial, server.getsockname()[1])) as client:
        accepted, _ = server.accept()
        with accepted:
            yield client, (accepted.getsockname(), accepted.getpeername())


@pytest.mark.parametrize(
    ("listen_on", "dial"),
    [("127.0.0.1", "127.0.0.1"), ("::1", "::1"), ("127.0.0.1", "::ffff:127.0.0.1")],
)
@pytest.mark.parametrize("platform", [None, "darwin"])
def test_own_connection_is_recognised_until_it_closes(listen_on, dial, platform, monkeypatch):
    if ":" in dial:
        with connection("::1", "::1"):  # skips without IPv6
            pass
    if platform:
        pytest.importorskip("psutil")  # before it can be misled about the platform
        monkeypatch.setattr(peers.sys, "platform", platform)
    with connection(listen_on, dial) as (client, (local, remote)):
        assert peers.is_own_user(local, remote)
        assert not peers.is_own_user(local, ("127.9.9.9", remote[1]))
        client.close()
        assert not peers.is_own_user(local, remote)


def row(source, target, state="01", uid=1000, inode=77):
    def field(host, port):
        return f"{struct.unpack('=I', socket.inet_aton(host))[0]:08X}:{port:04X}"

    return f" 0: {field(*source)} {field(*target)} {state} 0:0 0:0 0 {uid} 0 {inode} 1\n"


def test_only_the_clients_live_socket_counts():
    client, server = ("127.0.0.1", 50000), ("127.0.0.1", 9870)

    def owner(*rows):
        return peers.socket_owner(rows, *((ip_address(h), p) for h, p in (client, server)))

    assert owner(row(server, client, uid=5), row(client, server)) == 1000
    assert owner(row(server, client)) is None
    assert owner(row(("127.0.0.2", 50000), server), row(client, ("127.0.0.1", 22))) is None
    assert owner(row(client, server, state="05", uid=0, inode=0)) is None
    assert owner(row(client, server, uid=0, inode=0)) is None

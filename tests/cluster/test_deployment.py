import asyncio
import ssl
import stat

import pytest
from msgspec.structs import replace

from minihadoop.cluster.deployment import write_deployment
from minihadoop.cluster.health import inspect
from minihadoop.common.config import load_config
from minihadoop.common.errors import ConfigError, Unreachable
from minihadoop.common.rpc import Server
from minihadoop.proto.common_pb2 import Inspection
from tests.support import minihadoop


def deploy(output, *workers, **overrides):
    return write_deployment(output, workers, master=None, overrides=overrides, source="hosts")


def test_init_writes_a_folder_for_each_host_and_for_clients(tmp_path):
    minihadoop("init", "Lab1/r1", "lab2/r2", "--master", "boss", "--output", tmp_path)
    config = load_config(tmp_path / "hosts/lab2/cluster.yaml")
    assert [(node.host, node.rack) for node in config.nodes] == [("lab1", "/r1"), ("lab2", "/r2")]
    assert (config.namenode, config.web.host, config.tls) == ("boss:18020", "boss", True)
    assert {file.name for file in (tmp_path / "client").iterdir()} == {
        "ca.pem",
        "cluster.yaml",
        "token",
    }
    secrets = [*tmp_path.rglob("*.key"), *tmp_path.rglob("token")]
    assert [stat.S_IMODE(file.stat().st_mode) for file in secrets] == [0o600] * 9


def test_hosts_added_later_share_the_token_and_the_authority(tmp_path):
    deploy(tmp_path, "a")
    before = [(tmp_path / "hosts/a" / name).read_text() for name in ("token", "ca.pem")]
    config = deploy(tmp_path, "a", "b", nodes=[{"name": "b", "cores": 7}])
    assert [(tmp_path / "hosts/b" / name).read_text() for name in ("token", "ca.pem")] == before
    assert [node.cores for node in config.nodes] == [None, 7]


@pytest.mark.parametrize(
    "workers", [["../up"], ["a b"], ["a:22"], ["user@a"], [""], ["a/"], ["a", "A/rack"]]
)
def test_bad_hosts_are_refused_before_anything_is_written(tmp_path, workers):
    with pytest.raises(ConfigError, match=r"not a host|two nodes"):
        deploy(tmp_path / "out", *workers)
    assert not (tmp_path / "out").exists()


class Monitor:
    SERVICE = "minihadoop.Monitor"

    async def Inspect(self, request, context):
        return Inspection(role="fine")


def test_tls_lets_in_only_clients_of_the_same_authority(tmp_path):
    deploy(tmp_path / "ours", "127.0.0.1", bind="127.0.0.1")
    deploy(tmp_path / "theirs", "127.0.0.1")
    (tmp_path / "theirs/client/token").write_bytes((tmp_path / "ours/token").read_bytes())
    client, stranger = (
        load_config(tmp_path / whose / "client/cluster.yaml") for whose in ("ours", "theirs")
    )

    async def scenario():
        server = Server(load_config(tmp_path / "ours/hosts/127.0.0.1/cluster.yaml"), Monitor())
        address = await server.start("127.0.0.1")
        port = int(address.rpartition(":")[2])
        assert (await asyncio.to_thread(inspect, client, address, "Peer")).role == "fine"
        for config, dialled, message in (
            (stranger, address, "another cluster's"),
            (replace(client, tls=False), address, "Cannot reach"),
            (client, f"localhost:{port}", "Cannot reach"),  # not the name in the certificate
        ):
            with pytest.raises(Unreachable, match=message):
                await asyncio.to_thread(inspect, config, dialled, "Peer")

        strict = ssl.create_default_context(cafile=client.tls_files.authority)
        strict.verify_flags |= ssl.VERIFY_X509_STRICT  # as HTTPS clients are from Python 3.13
        strict.set_alpn_protocols(["h2"])
        _, writer = await asyncio.open_connection("127.0.0.1", port, ssl=strict)
        writer.close()
        await server.stop()

    asyncio.run(scenario())

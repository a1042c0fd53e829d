import random
import socket
import subprocess
import sys
from contextlib import closing

import pytest
import yaml

from minihadoop.cluster.ports import PortClaims
from tests.support import require, wait_until

pytestmark = pytest.mark.external

HOST = "127.0.0.200"
DATA = random.Random(2).randbytes(2_500_000)


@pytest.fixture
def relay(cluster, tmp_path):
    """The address of a tunnel that has the NameNode's port on a host of its own."""
    require(sys.platform == "linux", "needs a second loopback address")
    port, file = cluster.config.hdfs.port, tmp_path / "cluster.yaml"

    def is_listening():
        with socket.socket() as probe:
            return not probe.connect_ex((HOST, port))

    with closing(PortClaims()) as ports:
        settings = yaml.safe_load((cluster.home / "cluster.yaml").read_text())
        own = {"bind": HOST, "tunnel_port": ports.pick(), "token_file": cluster.config.token_file}
        file.write_text(yaml.safe_dump(settings | own))
        env = {"MINIHADOOP_CONF": str(file), "MINIHADOOP_HDFS_ADDRESS": f"{HOST}:{port}"}
        command = [sys.executable, "-m", "minihadoop", "daemon", "tunnel"]
        with subprocess.Popen(command, env=cluster.env | env) as tunnel:
            try:
                wait_until(is_listening, 60)
                yield f"{HOST}:{port}"
            finally:
                tunnel.terminate()


def test_java_needs_no_address_but_the_tunnels(relay, java, fs, folder):
    hadoop, uri = java.client(""), f"hdfs://{relay}{folder}/f"
    hadoop("fs", "-D", "dfs.blocksize=1m", "-put", "-", uri, input=DATA)
    hadoop("fs", "-appendToFile", "-", uri, input=b"more")
    assert set(hadoop("hosts", uri).decode().split()) == {HOST, "0", "1048576", "2097152"}
    assert hadoop("fs", "-cat", uri) == fs.read_bytes(f"{folder}/f") == DATA + b"more"
    assert fs.checksum(f"{folder}/f").digest.hex() in hadoop("fs", "-checksum", uri).decode()
    assert [len(block.nodes) for block in fs.block_locations(f"{folder}/f")] == [3] * 3

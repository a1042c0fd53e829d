"""What `minihadoop init` writes, run as the systemd unit runs it, on hosts in namespaces."""

import json
import os
import re
import shutil
import subprocess
import sys
import uuid
from contextlib import ExitStack, contextmanager

import pytest

from tests.support import ROOT, minihadoop, require, run, wait_until

pytestmark = pytest.mark.external

UNIT = (ROOT / "deploy/minihadoop@.service").read_text().replace("/opt/minihadoop", sys.prefix)
MASTER, *WORKERS, CLIENT = (f"10.77.0.{number}" for number in range(1, 6))

# Writes every packet that crosses the test's own switch to a file, until its input ends.
RECORDER = """
import select, socket, sys
tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
print(flush=True)
with open(sys.argv[1], "wb") as file:
    while tap in select.select([tap, sys.stdin], [], [])[0]:
        file.write(tap.recv(1 << 17))
"""


class Network:
    """Hosts on a switch that leads nowhere else, each in a network namespace."""

    def __init__(self, cleanup):
        self._prefix = f"minihadoop-{uuid.uuid4().hex[:8]}"
        self._cleanup = cleanup
        self._add("switch")
        self._ip("switch", "link add bridge0 up type bridge")
        for index, host in enumerate((MASTER, *WORKERS, CLIENT)):
            self._add(host)
            self._ip("switch", f"link add port{index} type veth peer eth0 netns {self._name(host)}")
            self._ip("switch", f"link set port{index} master bridge0 up")
            self._ip(host, f"address add {host}/24 dev eth0")
            self._ip(host, "link set eth0 up")

    def on(self, host):
        return ["ip", "netns", "exec", self._name(host)]

    def unplug(self, host):
        self._ip(host, "link set eth0 down")

    def _add(self, host):
        run("ip", "netns", "add", self._name(host))
        self._cleanup.callback(run, "ip", "netns", "delete", self._name(host))
        self._ip(host, "link set lo up")

    def _name(self, host):
        return f"{self._prefix}-{host}"

    def _ip(self, host, command):
        run("ip", "-n", self._name(host), *command.split())


@contextmanager
def service(network, host, role, folder):
    command = re.search(r"^ExecStart=(.*)", UNIT, re.MULTILINE)[1].replace("%i", role).split()
    environment = {
        "PATH": os.environ["PATH"],
        "MINIHADOOP_CONF": str(folder / "hosts" / host / "cluster.yaml"),
    }
    with subprocess.Popen([*network.on(host), *command], env=environment, cwd="/") as daemon:
        try:
            yield
        finally:
            daemon.terminate()
    assert daemon.returncode == 0, f"{role} on {host} did not stop cleanly"


def test_a_cluster_of_separate_hosts_works_and_shows_nothing_on_the_wire(tmp_path):
    require(os.getuid() == 0 and shutil.which("ip"), "needs root and iproute2")
    # These hosts share one disk, which real ones do not.
    (tmp_path / "lab.yaml").write_text("data_dir: data\nhdfs: {short_circuit: false}")
    folder = tmp_path / "lab"
    workers = [f"{host}/rack{index % 2}" for index, host in enumerate(WORKERS)]
    settings = ["--master", MASTER, "--output", folder, "--config", tmp_path / "lab.yaml"]
    minihadoop("init", *workers, *settings)
    token = (folder / "token").read_text().strip()
    (tmp_path / "text").write_text("confidential words\n" * 200_000)

    with ExitStack() as cleanup:
        network = Network(cleanup)
        recorder = [*network.on("switch"), sys.executable, "-c", RECORDER, tmp_path / "wire"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        cleanup.enter_context(subprocess.Popen(recorder, **pipes)).stdout.readline()
        for host in WORKERS:  # before their masters
            for role in ("datanode", "nodemanager"):
                cleanup.enter_context(service(network, host, role, folder))
        for role in ("namenode", "resourcemanager", "historyserver", "console"):
            cleanup.enter_context(service(network, MASTER, role, folder))

        def client(*command):
            environment = os.environ | {"MINIHADOOP_CONF": str(folder / "client/cluster.yaml")}
            command = [*network.on(CLIENT), sys.executable, *command]
            return run(*command, env=environment, cwd=tmp_path).stdout

        def ours(command):
            return client("-m", "minihadoop", *command.split())

        def is_ready():
            daemons = json.loads(ours("status --json"))["daemons"]
            return [(each["state"], each["problem"]) for each in daemons] == [("running", "")] * 9

        wait_until(is_ready, 90)
        ours("hdfs dfs -D dfs.blocksize=1m -put text /text")
        ours("example wordcount /text /counts --reducers 2")
        counts = ours("hdfs dfs -cat /counts/part-*").splitlines()
        assert sorted(counts) == ["confidential\t200000", "words\t200000"]

        url = f"https://{MASTER}:9870/webhdfs/v1/text?op=OPEN&length=12&delegation={token}"
        fetch = f"import requests; print(requests.get({url!r}, verify='lab/client/ca.pem').text)"
        assert client("-c", fetch) == "confidential\n"

        network.unplug(WORKERS[0])
        assert ours("hdfs dfs -cat /text") == (tmp_path / "text").read_text()
        client("-c", f"import socket; socket.socket(type=2).sendto(b'overheard', ('{MASTER}', 9))")

    wire = (tmp_path / "wire").read_bytes()
    assert b"overheard" in wire and len(wire) > 1 << 20, "the recorder missed the traffic"
    assert b"confidential" not in wire
    assert token.encode() not in wire


def test_systemd_accepts_the_unit(tmp_path):
    require(shutil.which("systemd-analyze"), "needs systemd-analyze")
    (tmp_path / "minihadoop@datanode.service").write_text(UNIT)
    result = run("systemd-analyze", "verify", tmp_path / "minihadoop@datanode.service")
    assert "minihadoop" not in result.stderr

"""A cluster of several machines, as docs/deploy.md sets it up."""

import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.cluster.hosts import MASTER, UNIT, WORKERS, Lab, can_make_hosts
from tests.support import require, run

pytestmark = pytest.mark.external

# Writes every packet that crosses the test's own switch to a file, until its input ends.
RECORDER = """
import select, socket, sys
tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
print(flush=True)
with open(sys.argv[1], "wb") as file:
    while tap in select.select([tap, sys.stdin], [], [])[0]:
        file.write(tap.recv(1 << 17))
"""


def test_a_cluster_of_separate_hosts_works_and_shows_nothing_on_the_wire(tmp_path):
    require(can_make_hosts(), "needs root and iproute2")
    (tmp_path / "text").write_text("confidential words\n" * 200_000)

    with ExitStack() as cleanup:
        # These hosts share one disk, which real ones do not.
        lab = Lab(tmp_path, cleanup, {"hdfs": {"short_circuit": False}})
        network, token = lab.network, lab.token
        recorder = [*network.on("switch"), sys.executable, "-c", RECORDER, tmp_path / "wire"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        cleanup.enter_context(subprocess.Popen(recorder, **pipes)).stdout.readline()
        lab.start()
        lab.minihadoop("hdfs dfs -D dfs.blocksize=1m -put text /text")
        lab.minihadoop("example wordcount /text /counts --reducers 2")
        counts = lab.minihadoop("hdfs dfs -cat /counts/part-*").splitlines()
        assert sorted(counts) == ["confidential\t200000", "words\t200000"]

        url = f"https://{MASTER}:9870/webhdfs/v1/text?op=OPEN&length=12&delegation={token}"
        fetch = f"import requests; print(requests.get({url!r}, verify='lab/client/ca.pem').text)"
        assert lab.python("-c", fetch) == "confidential\n"

        network.unplug(WORKERS[0])
        assert lab.minihadoop("hdfs dfs -cat /text") == (tmp_path / "text").read_text()
        lab.python(
            "-c", f"import socket; socket.socket(type=2).sendto(b'overheard', ('{MASTER}', 9))"
        )

    wire = (tmp_path / "wire").read_bytes()
    assert b"overheard" in wire and len(wire) > 1 << 20, "the recorder missed the traffic"
    assert b"confidential" not in wire
    assert token.encode() not in wire


def test_systemd_accepts_the_unit(tmp_path):
    require(shutil.which("systemd-analyze"), "needs systemd-analyze")
    (tmp_path / "minihadoop@datanode.service").write_text(UNIT)
    result = run("systemd-analyze", "verify", tmp_path / "minihadoop@datanode.service")
    assert "minihadoop" not in result.stderr

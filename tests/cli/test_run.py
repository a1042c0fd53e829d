import re
import signal
import subprocess
import sys
import zipfile

import psutil
import pytest

from tests.support import minihadoop
from tests.yarn.programs import is_alive


@pytest.fixture
def run(cluster, tmp_path):
    return lambda *words: minihadoop("run", *words, env=cluster.env, cwd=tmp_path, check=False)


def test_copies_run_beside_their_blocks(run, fs, folder):
    fs.write_bytes(f"{folder}/data", bytes(3 << 20), replication=1, block_size=1 << 20)
    script = "echo $MINIHADOOP_INDEX $MINIHADOOP_COUNT $MINIHADOOP_NODE"
    result = run("-n", 3, "--cores", 0, "--near", folder, "--", "sh", "-c", script)
    blocks = fs.block_locations(f"{folder}/data")
    assert sorted(result.stdout.splitlines()) == [
        f"{n} 3 {b.nodes[0]}" for n, b in enumerate(blocks)
    ]
    assert result.returncode == 0


def test_files_are_shipped_and_a_failure_gives_its_code(run, fs, tmp_path):
    (tmp_path / "job.sh").write_text('#!/bin/sh\ncat data lib/in; echo "$A" $1 >&2; exit 4\n')
    (tmp_path / "my #1.txt").write_text("data ")
    with zipfile.ZipFile(tmp_path / "lib.zip", "w") as archive:
        archive.writestr("in", "unpacked")
    shipped = ("--file", "my #1.txt#data", "--archive", "lib.zip#lib")
    result = run("--label", "--memory", "64m", *shipped, "-e", "A=a b", "./job.sh", "-n")
    assert re.fullmatch(r"\[node\d 2\] data unpacked\n", result.stdout)
    assert re.fullmatch(
        r"\[node\d 2\] a b -n\nCopy 0 on node\d exited with code 4.\n", result.stderr
    )
    assert result.returncode == 4


def test_ctrl_c_leaves_nothing_running(cluster):
    command = [sys.executable, "-m", "minihadoop", "run", "sh", "-c", "echo $$; sleep 99"]
    with subprocess.Popen(command, env=cluster.env, stdout=subprocess.PIPE) as client:
        container = psutil.Process(int(client.stdout.readline()))
        client.send_signal(signal.SIGINT)
        assert client.wait() != 0
    assert not is_alive(container)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--memory", "9t", "true"], "No node can ever hold"),
        (["--near", "/absent", "true"], "/absent"),
        (["--file", "absent.txt", "true"], "absent.txt"),
    ],
)
def test_bad_input_gets_one_clear_message(run, words, message):
    result = run(*words)
    assert result.returncode == 1
    assert message in result.stderr
    assert result.stderr.count("\n") == 1

"""Commands load only what they use, since scripts run hundreds of them."""

import sys

import pytest

from tests.support import run

HEAVY = {"aiohttp", "cryptography", "numpy", "pyarrow", "rich"}


@pytest.mark.parametrize(
    ("command", "also_unneeded"),
    [
        ("hdfs dfs -ls /", {"click"}),
        ("yarn application -list", {"cloudpickle", "psutil"}),
        ("example sort /in /out", {"psutil"}),
        ("env", {"grpc"}),
        ("--help", set()),
    ],
)
def test_a_command_leaves_out_what_it_does_not_need(command, also_unneeded, tmp_path, monkeypatch):
    monkeypatch.setenv("MINIHADOOP_HOME", str(tmp_path))
    said = run(sys.executable, "-Ximporttime", "-m", "minihadoop", *command.split(), check=False)
    loaded = {line.rpartition("|")[2].strip() for line in said.stderr.splitlines()}
    assert "msgspec" in loaded and "Traceback" not in said.stderr
    assert not loaded & (HEAVY | also_unneeded)

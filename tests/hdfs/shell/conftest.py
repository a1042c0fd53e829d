import os
import shlex
import sys
import tempfile
from contextlib import nullcontext
from typing import NamedTuple

import pytest

from minihadoop.hdfs.shell import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def command_line(cluster, folder, tmp_path, capfd, monkeypatch):
    """Makes a function that runs a command line in this process. `$D` is a fresh folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINIHADOOP_HOME", str(cluster.home))

    def for_program(program):
        def run(line, stdin=b"", code=0):
            with tempfile.TemporaryFile("w+") as file:
                os.pwrite(file.fileno(), stdin, 0)
                monkeypatch.setattr(sys, "stdin", file)
                status = program(shlex.split(line.replace("$D", folder)))
            texts = (t.replace(cluster.fs.uri + folder, "URI") for t in capfd.readouterr())
            outcome = Outcome(status, *(text.replace(folder, "$D") for text in texts))
            assert code in (None, status), outcome
            return outcome

        return run

    return for_program


@pytest.fixture
def dfs(command_line):
    return command_line(lambda words: main.run(words, lambda *_: nullcontext(lambda delta: None)))


@pytest.fixture
def given(fs, folder):
    """Writes files into the fresh folder."""
    return lambda files: fs.write_many({f"{folder}/{name}": data for name, data in files.items()})


@pytest.fixture
def contents(fs, folder):
    """Every file of the fresh folder, with its bytes."""
    return lambda: {
        status.path.removeprefix(f"{folder}/"): fs.read_bytes(status.path)
        for status in fs.walk(folder)
        if not status.is_dir
    }


@pytest.fixture
def newcomer(folder, fs, monkeypatch):
    """Acts as a user without powers or a home folder, who may write in the fresh folder."""
    name = f"user{folder[-8:]}"
    fs.chmod(folder, 0o777)
    monkeypatch.setenv("HADOOP_USER_NAME", name)
    return name

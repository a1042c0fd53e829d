from pathlib import Path

import pytest

from minihadoop.cli.streaming import run_streaming
from tests.support.jobs import Workbench


class StreamingBench(Workbench):
    """Runs `mapred streaming` in this process, from an empty local folder."""

    def __init__(self, fs, folder, capsys):
        super().__init__(fs, folder)
        self._capsys = capsys

    def script(self, name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())

    def stream(self, *words, code=0):
        """The output's lines. What was logged is kept in `log`."""
        exit_code = run_streaming(["-input", self.input, "-output", self.new_output(), *words])
        self.log = self._capsys.readouterr().err
        assert exit_code == code, self.log
        return self.lines() if code == 0 else None


@pytest.fixture
def bench(fs, folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return StreamingBench(fs, folder, capsys)

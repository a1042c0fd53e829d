"""The README's commands for a local cluster work as written, and its links lead somewhere."""

import os
import re
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, minihadoop, run


def test_the_shell_example(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (script,) = (block for block in blocks if block.startswith("minihadoop up"))
    env = os.environ | {
        "MINIHADOOP_HOME": str(tmp_path),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    try:
        shown = run("bash", "-ec", script, cwd=ROOT, env=env).stdout
    finally:
        minihadoop("down", env=env)
    assert re.search(r"^the\t\d+$", shown, re.MULTILINE)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)]*\)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []

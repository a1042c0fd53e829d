"""A new user's path: the README's commands, and then the tutorial's on the same cluster."""

import os
import re
import sys
from pathlib import Path

from tests.support import ROOT, minihadoop, run

README = (ROOT / "README.md").read_text()
TUTORIAL = (ROOT / "docs/tutorial.md").read_text()


def test_the_readme_and_then_the_tutorial(tmp_path):
    (first_steps,) = re.findall(r"```sh\n(minihadoop up.*?)```", README, re.DOTALL)
    for name, code in re.findall(r'```python title="(.+?)"\n(.*?)```', TUTORIAL, re.DOTALL):
        (tmp_path / name).write_text(code)
    session = "".join(re.findall(r"```console\n(.*?)```", TUTORIAL, re.DOTALL))
    steps = [step.split("\n", 1) for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]]
    script = "exec 2>&1\n" + "".join(f"{command} || exit\nprintf '\\0'\n" for command, _ in steps)
    env = os.environ | {
        "MINIHADOOP_HOME": str(tmp_path / "home"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    try:
        counts = run("bash", "-ec", first_steps, cwd=ROOT, env=env).stdout
        *outputs, rest = run("bash", "-c", script, cwd=tmp_path, env=env).stdout.split("\0")
    finally:
        minihadoop("down", env=env)

    assert re.search(r"^the\t\d+$", counts, re.MULTILINE)
    assert len(steps) > 20 and not rest
    for (command, shown), output in zip(steps, outputs, strict=True):
        pattern = ".*?".join(map(re.escape, shown.split("...")))
        assert re.fullmatch(pattern, output, re.DOTALL), f"$ {command}\n{output}"

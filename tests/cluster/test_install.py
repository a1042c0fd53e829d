"""The package as users install it: in a clean environment, far from the checkout."""

import os
import re
import shutil
import sys
import tomllib

import pytest

from tests.support import ROOT, require, run

pytestmark = [pytest.mark.external, pytest.mark.timeout(600)]

OLDEST_MINOR = 11


def find_python(minors):
    for minor in minors:
        path = shutil.which(f"python3.{minor}")
        if path and not run(path, "-V", check=False).returncode:  # pyenv has idle shims
            return path
    return require(False, f"needs python3.{minors[-1]}{' or newer' * (len(minors) > 1)} on PATH")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT, timeout=300)
    [wheel] = folder.glob("*.whl")
    return wheel


def readme_word_count():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    return next(each for each in examples if "MiniCluster" in each and "Job(" in each)


def lowest_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return [f"{each.replace('>=', '==')}.*" for each in project["dependencies"]]


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("age", ["oldest", "newest"])
def test_the_readmes_word_count_runs(age, source, wheel, tmp_path):
    python = find_python([OLDEST_MINOR] if age == "oldest" else range(30, OLDEST_MINOR, -1))
    wanted = [wheel if source == "wheel" else f"git+{ROOT.as_uri()}"]
    if (age, source) == ("oldest", "git"):
        wanted += lowest_dependencies()
    commands = tmp_path / "venv/bin"
    run(python, "-m", "venv", commands.parent)
    run(commands / "pip", "install", "--no-compile", *wanted, timeout=500)

    environment = os.environ | {
        "PATH": f"{commands}:/usr/bin:/bin",
        "MINIHADOOP_HOME": str(tmp_path / "home"),
    }
    options = {"cwd": tmp_path, "env": environment}
    (tmp_path / "example.py").write_text(readme_word_count())
    assert not run("python", "-W", "error", "example.py", **options).stderr

    (tmp_path / "bond").write_text("The name is Bond\nJames Bond\n")
    script = """
        trap 'minihadoop down' EXIT
        minihadoop up
        eval "$(minihadoop env)"
        hdfs dfs -put bond /bond
        minihadoop example wordcount /bond /counts
        hdfs dfs -cat '/counts/part-*'
    """
    assert "Bond\t2\n" in run("sh", "-ec", script, **options).stdout
    assert not {"hdfs", "hadoop", "yarn", "mapred"} & set(os.listdir(commands))

import sys

from tests.support import run

THEIR_TESTS = """
import os, pathlib, pytest
from minihadoop import FileSystem

@pytest.fixture(scope="session")
def minihadoop_options():
    return {"nodes": 1, "roles": ["namenode", "datanode"]}

def test_theirs(minihadoop_cluster):
    with FileSystem().open("/only-once", "xb") as file:
        file.write(b"mine")
    assert minihadoop_cluster.fs.read_bytes("/only-once") == b"mine"
    pathlib.Path(os.environ["PYTEST_XDIST_WORKER"]).write_text(minihadoop_cluster.config.namenode)
"""


def test_each_xdist_worker_of_another_project_gets_a_cluster(tmp_path):
    (tmp_path / "test_theirs.py").write_text(THEIR_TESTS)
    result = run(sys.executable, "-m", "pytest", "-n2", "--dist=each", cwd=tmp_path)
    assert "2 passed" in result.stdout
    assert len({file.read_text() for file in tmp_path.glob("gw?")}) == 2


def test_the_plugin_imports_nothing_else():
    script = (
        "import sys, pytest; before = set(sys.modules); import minihadoop.cluster.pytest_plugin; "
        "print(*sorted(set(sys.modules) - before))"
    )
    assert run(sys.executable, "-c", script).stdout.split() == [
        "minihadoop",
        "minihadoop.cluster",
        "minihadoop.cluster.pytest_plugin",
    ]

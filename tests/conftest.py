import os
import re
import signal
import uuid

import psutil
import pytest

from minihadoop.cluster.mini import MiniCluster
from tests.support.java import Jvm, require_java
from tests.support.leaks import mark_descendants, marked_processes


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """Keep tests away from the user's own cluster, and check that they leave no process."""
    os.environ["MINIHADOOP_HOME"] = str(tmp_path_factory.mktemp("no-cluster"))
    os.environ.pop("MINIHADOOP_CONF", None)
    # A run started in the background ignores Ctrl-C, as would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    mark = mark_descendants()
    yield
    _, leaked = psutil.wait_procs(marked_processes(mark), timeout=5)
    leaked = [process for process in marked_processes(mark) if process in leaked]
    described = [f"{process.pid} {process.name()} {process.cmdline()}" for process in leaked]
    for process in leaked:
        process.kill()
    assert not described, "tests left processes behind"


@pytest.fixture(scope="session")
def cluster():
    """A cluster that tests share. Those that harm daemons start their own."""
    with MiniCluster(nodes=3, racks=2) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def java(tmp_path_factory):
    """Apache Hadoop's own client, in one JVM that tests share."""
    require_java()
    with Jvm(tmp_path_factory.mktemp("java"), "-XX:TieredStopAtLevel=1", "-Xmx256m") as jvm:
        yield jvm


@pytest.fixture
def fs(cluster):
    return cluster.fs


@pytest.fixture
def folder(fs, request):
    """A fresh folder on the shared cluster's HDFS."""
    name = re.sub(r"\W+", "-", request.node.name)[:60]
    path = f"/tests/{name}-{uuid.uuid4().hex[:8]}"
    fs.mkdir(path, parents=True)
    return path

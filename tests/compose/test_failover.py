"""The failover variant: docker-compose.yml with deploy/compose.ha.yml."""

import pytest

from tests.compose.project import Project
from tests.support import ROOT

pytestmark = [pytest.mark.external, pytest.mark.timeout(900)]


@pytest.fixture
def project(engine, base_image, tmp_path):
    project = Project(engine, base_image, tmp_path)
    project.env["COMPOSE_FILE"] += f":{ROOT / 'deploy/compose.ha.yml'}"
    try:
        project.up(MINIHADOOP_WORKERS="2")
        yield project
    finally:
        print(project.compose("logs", "--tail", 40, check=False))
        project.remove()


def test_files_and_jobs_outlive_the_active_masters_and_an_etcd_member(project):
    ask = "hdfs haadmin -getServiceState nn1; yarn rmadmin -getServiceState rm1"
    put = "echo to be or not to be | hdfs dfs -put - /text; test ! -e /etc/minihadoop/etcd/etcd.key"
    first_namenode, first_manager = project.client(f"{put}; {ask}").split()
    project.compose(
        "kill",
        "namenode" if first_namenode == "active" else "secondarynamenode",
        "resourcemanager" if first_manager == "active" else "resourcemanager2",
        "etcd1",
    )
    count = "minihadoop example wordcount /text /counts >&2; hdfs dfs -cat '/counts/part-*' | sort"
    assert project.client(count) == "be\t2\nnot\t1\nor\t1\nto\t2\n"

    # New containers, with new addresses, on the same volumes.
    project.compose("down")
    project.up(MINIHADOOP_WORKERS="2")
    assert project.client("hdfs dfs -cat /text") == "to be or not to be\n"

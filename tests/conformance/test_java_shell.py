"""Apache Hadoop's own shell, over hdfs://, prints what it prints on a file system of its own."""

import pytest

pytestmark = pytest.mark.external

CASES = ["shell.yaml"]


def test_hadoops_shell_works_over_hdfs(case, transcript, cluster, java):
    assert transcript(case["script"], java.environment(cluster.env)) == case["expect"]

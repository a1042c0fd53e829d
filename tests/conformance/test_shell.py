"""The expected text was recorded from Apache Hadoop 3.5.0's shell, on a local file system."""

CASES = ["shell.yaml"]


def test_shell_prints_what_hadoop_prints(case, transcript):
    assert transcript(case["script"]) == case["expect"]

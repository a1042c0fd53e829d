"""The expected text was recorded from Apache Hadoop: Streaming 3.4 on the engine of 3.5.0.

A case with `unlike_hadoop` says where we differ on purpose.
"""

CASES = ["streaming.yaml"]


def test_streaming_prints_what_hadoop_prints(case, transcript):
    assert transcript(case["script"]) == case["expect"]

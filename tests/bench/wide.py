"""A row for each workload. Every output of ours is compared with Spark's."""

import math
from functools import cache

from tests.bench import compute_peers, inputs
from tests.bench.rows import cluster_with, take_output
from tests.bench.timing import best_seconds
from tests.bench.workloads import WORKLOADS


def row(name):
    workload = WORKLOADS[name]
    answer = inputs.FOLDER / f"{name}.answer"

    @cache
    def spark():
        folder = inputs.local(workload.source)
        return compute_peers.seconds("spark_workload", name, folder, runs=2, keep=answer)

    def measure():
        if not answer.exists():
            spark()
        expected = sorted(answer.read_bytes().splitlines())

        def check():
            lines = sorted(b"".join(take_output(cluster.fs)).splitlines())
            assert lines == expected or _nearly_equal(lines, expected), f"{name} differs from Spark"

        with cluster_with(workload.source) as cluster:
            return best_seconds(workload.ours, check, runs=2), {"PySpark": spark}

    measure.__doc__ = workload.title
    return measure


def _nearly_equal(lines, expected):
    """Floats that are added in another order differ in their last digits."""
    pairs = zip(*([line.split(b"\t") for line in each] for each in (lines, expected)), strict=True)
    return all(
        key == other and math.isclose(float(value), float(wanted), rel_tol=1e-9)
        for (key, value), (other, wanted) in pairs
    )


ROWS = {name: row(name) for name in WORKLOADS}

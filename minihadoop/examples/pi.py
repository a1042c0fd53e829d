"""Estimate pi: of points spread evenly over a square, a share of pi/4 falls in its circle.

The points are those of Hadoop's example, the Halton sequence, so the estimate is the same.
"""

import secrets
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from minihadoop.examples.ranges import Runner, range_of, run_on_ranges
from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce import steps
from minihadoop.mapreduce.api import Pairs
from minihadoop.mapreduce.client.running import JobResult
from minihadoop.mapreduce.context import task_context
from minihadoop.mapreduce.job import Job


def mirrored(numbers: NDArray[np.int64], base: int) -> NDArray[np.float64]:
    """Each number's digits, mirrored at the point: in base 10, 123 gives 0.321."""
    fractions, scale = np.zeros(len(numbers)), 1.0
    while numbers.any():
        numbers, digits = np.divmod(numbers, base)
        scale /= base
        fractions += digits * scale
    return fractions


def throw_darts(offset: int, line: str) -> Pairs:
    for darts in range_of(line, 1 << 14):
        numbers = np.arange(darts.start, darts.stop) + 1
        x, y = mirrored(numbers, 2) - 0.5, mirrored(numbers, 3) - 0.5
        task_context().progress()
        yield "inside", int(np.count_nonzero(x * x + y * y <= 0.25))


def estimate(maps: int, samples: int, run: Runner = Job.run) -> tuple[Decimal, JobResult]:
    job, output = Job(throw_darts, steps.sum, name="pi"), f"/tmp/pi-{secrets.token_hex(6)}"
    with FileSystem() as fs:
        try:
            result = run_on_ranges(job, maps * samples, maps, output, run)
            _, inside = fs.read_bytes(f"{output}/part-r-00000").split()
        finally:
            fs.delete(output, recursive=True, missing_ok=True)
    return Decimal(4 * int(inside)) / (maps * samples), result

"""One way to time everything."""

import os
import time

RUNS = 3
# A run longer than this is steady enough to be done only twice.
_LONG_S = 15


class Missing(Exception):
    """Something that a row or a peer needs is not installed."""


def best_seconds(run, after=lambda: None, runs=RUNS):
    """The least wall time of `run()`. `after()` checks and removes its output, untimed."""
    seconds = []
    while len(seconds) < runs and not (len(seconds) >= 2 and min(seconds) > _LONG_S):
        os.sync()  # nobody pays for what an earlier run left unwritten
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
        after()
    return min(seconds)


def pss_mb(processes):
    return sum(process.memory_full_info().pss for process in processes) / 2**20

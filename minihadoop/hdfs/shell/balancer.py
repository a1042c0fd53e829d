"""`hdfs balancer`."""

import itertools
import time

from minihadoop.hdfs.client.admin import Admin, BalanceRound, Report
from minihadoop.hdfs.shell.command import FAILED, UsageError
from minihadoop.hdfs.shell.formats import scaled

USAGE = """\
Usage: hdfs balancer [-threshold <percent>]
  Moves blocks until each node is within the threshold (default 10) of its fair share."""

_ROW = "{:<22}{:>10}{:>21}{:>20}"


def run(words: list[str]) -> int:
    threshold = _threshold(words)
    started, rounds, moved = time.monotonic(), itertools.count(), 0

    def show(round: BalanceRound) -> None:
        nonlocal moved
        sizes = scaled(moved, "B", 2), scaled(round.size, "B", 2)
        print(_ROW.format(time.strftime("%Y-%m-%d %H:%M:%S"), next(rounds), *sizes), flush=True)
        moved += round.size

    print(_ROW.format("Time Stamp", "Iteration#", "Bytes Already Moved", "Bytes Being Moved"))
    with Admin() as admin:
        balanced = admin.balance(threshold, show) or _fill_is_even(admin.report(), threshold)
    print("The cluster is balanced." if balanced else "No block can be moved.", "Exiting...")
    print(f"Balancing took {time.monotonic() - started:.3f} seconds")
    return 0 if balanced else FAILED


def _fill_is_even(report: Report, threshold: float) -> bool:
    """Hadoop's looser test, by which a few blocks on large disks are never out of balance."""
    nodes = [n for n in report.nodes if n.state != "dead" and n.service == "in service"]
    average = sum(n.used for n in nodes) / (sum(n.capacity for n in nodes) or 1)
    return all(abs(n.used - average * n.capacity) <= threshold / 100 * n.capacity for n in nodes)


def _threshold(words: list[str]) -> float:
    match words:
        case []:
            return 10
        case ["-threshold", number] if number.replace(".", "", 1).isdecimal():
            return float(number)
    raise UsageError(f"Illegal arguments: {' '.join(words)}")

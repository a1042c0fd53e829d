"""How a job's data moved between nodes, and how evenly its tasks shared the work."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from minihadoop.common.units import format_size
from minihadoop.console import words
from minihadoop.console.views.health import natural_order
from minihadoop.proto.mapreduce_pb2 import RUNNING, SUCCEEDED, AttemptRecord

Values = Sequence[tuple[AttemptRecord, float]]

MAX_COLUMNS = 80
# A task is out of line at this multiple of the median, unless the difference is too small to mind.
_SKEWED = 2.0
_NEGLIGIBLE_S = 1.0
_NEGLIGIBLE_BYTES = 16 << 10


@dataclass(frozen=True)
class Shuffle:
    flows: Counter[tuple[str, str]]  # bytes, by the map's node and the reducer's
    by_distance: dict[str, int]

    @property
    def sources(self) -> list[str]:
        return sorted({source for source, _ in self.flows}, key=natural_order)

    @property
    def targets(self) -> list[str]:
        return sorted({target for _, target in self.flows}, key=natural_order)


def shuffle_of(attempts: Sequence[AttemptRecord]) -> Shuffle:
    """All that was fetched, by attempts that failed too."""
    racks = {each.node: each.rack for each in attempts}
    flows = Counter[tuple[str, str]]()
    for reducer in attempts:
        if not reducer.is_map:
            flows.update({(n, reducer.node): size for n, size in reducer.progress.shuffled.items()})
    by_distance = {"local": 0, "rack": 0, "remote": 0}
    for (source, target), size in flows.items():
        near = "rack" if racks.get(source) == racks[target] else "remote"
        by_distance["local" if source == target else near] += size
    return Shuffle(+flows, by_distance)


def shuffled_share(attempts: Sequence[AttemptRecord], reducers: int) -> float:
    """As in Hadoop, the shuffle is the first third of a reducer's progress."""
    best: dict[int, float] = {}
    for each in attempts:
        if not each.is_map:
            share = 1.0 if each.shuffled_at else min(3 * each.progress.fraction, 1.0)
            best[each.index] = max(best.get(each.index, 0.0), share)
    return sum(best.values()) / max(reducers, 1)


class Column(NamedTuple):
    attempt: AttemptRecord
    share: float  # of the tallest
    caption: str
    is_outlier: bool


class Spread(NamedTuple):
    title: str
    kind: str
    columns: list[Column]  # in the order of the tasks; each is the largest of its neighbours
    median_share: float
    summary: str
    advice: str  # empty unless it is skewed


def spreads(attempts: Sequence[AttemptRecord], now: float) -> list[Spread]:
    """A chart for each measure that at least two tasks have."""
    foremost: dict[tuple[bool, int], AttemptRecord] = {}
    for each in attempts:
        task = each.is_map, each.index
        if each.state == SUCCEEDED or (each.state == RUNNING and task not in foremost):
            foremost[task] = each
    tasks = [foremost[task] for task in sorted(foremost)]
    maps = [(each, (each.finished_at or now) - each.started_at) for each in tasks if each.is_map]
    fed = [each for each in tasks if not each.is_map and each.shuffled_at]
    inputs = [(each, sum(each.progress.shuffled.values())) for each in fed]
    reduces = [(each, (each.finished_at or now) - each.shuffled_at) for each in fed]
    in_time, in_bytes = (words.duration, _NEGLIGIBLE_S), (format_size, _NEGLIGIBLE_BYTES)
    measures: list[tuple[str, str, Values, tuple[Callable[[float], str], float], str]] = [
        ("Time of each map", "map", maps, in_time, "Its input may be larger, or its node slow."),
        (
            "Input of each reducer",
            "shuffle",
            inputs,
            in_bytes,
            "If a few keys hold much of the data, try a combiner.",
        ),
        ("Time of each reduce", "reduce", reduces, in_time, "The job waits for its last reducer."),
    ]
    return [
        _spread(title, kind, values, *unit, advice)
        for title, kind, values, unit, advice in measures
        if len(values) > 1
    ]


def _spread(
    title: str,
    kind: str,
    values: Values,
    say: Callable[[float], str],
    negligible: float,
    advice: str,
) -> Spread:
    middle = median(value for _, value in values)
    limit = max(_SKEWED * middle, middle + negligible)
    step = math.ceil(len(values) / MAX_COLUMNS)
    shown = [max(values[i : i + step], key=lambda v: v[1]) for i in range(0, len(values), step)]
    largest, most = max(shown, key=lambda v: v[1])
    scale = most if most > 0 else 1
    columns = [
        Column(each, max(value, 0) / scale, f"{words.task(each)}: {say(value)}", value > limit)
        for each, value in shown
    ]
    summary = f"median {say(middle)}, most {say(most)}"
    times = f"{most / middle:.1f} times the median" if middle > 0 else "far above the rest"
    advice = f"{words.task(largest)} is {times}. {advice}" if most > limit else ""
    return Spread(title, kind, columns, middle / scale, summary, advice)

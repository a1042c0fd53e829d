"""A job's attempts laid out in time, by node. Places are percentages of the time in view."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from minihadoop.common.text import counted
from minihadoop.console import words
from minihadoop.console.views.health import natural_order
from minihadoop.proto.mapreduce_pb2 import (
    DATA_LOCAL,
    FAILED,
    KILLED,
    OFF_RACK,
    RACK_LOCAL,
    RUNNING,
    AttemptRecord,
)

# With more attempts in view, neighbours share a bar.
MAX_BARS = 600
_MIN_WIDTH = 0.15
_MIN_FAILED_WIDTH = 0.5
_MIN_WINDOW_S = 0.01
_KINDS_BY_STATE = {FAILED: "failed", KILLED: "killed"}
_KINDS_BY_LOCALITY = {DATA_LOCAL: "local", RACK_LOCAL: "rack", OFF_RACK: "remote"}
_CLOCK_STEPS_S = (15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200, 86400)


class Window(NamedTuple):
    """Seconds since the job began."""

    start: float
    end: float

    @property
    def length(self) -> float:
        return self.end - self.start

    def place(self, seconds: float) -> float:
        return min(max(100 * (seconds - self.start) / self.length, 0), 100)


class Segment(NamedTuple):
    kind: str  # local, rack, remote, map (of no place), shuffle, reduce, failed or killed
    x: float
    width: float


class Bar(NamedTuple):
    lane: int
    segments: list[Segment]
    caption: str
    span: Window
    attempt: AttemptRecord | None  # None where it stands for several


class Row(NamedTuple):
    node: str
    rack: str
    lanes: int
    bars: list[Bar]


@dataclass(frozen=True)
class Timeline:
    whole: Window
    window: Window
    rows: list[Row]
    ticks: list[tuple[float, str]]
    kinds: Counter[str]  # how many attempts of the whole job are of each, and "speculative"
    is_merged: bool

    @property
    def lane_height(self) -> int:
        return min(max(420 // max(sum(row.lanes for row in self.rows), 1), 6), 22)

    def moved(self, by: float = 0, scale: float = 1) -> dict[str, float]:
        """The parameters for a window `scale` times as long, `by` lengths later."""
        length = self.window.length * scale
        if length >= self.whole.length:
            return {"from": 0, "to": 0}
        start = self.window.start + self.window.length * (0.5 + by) - length / 2
        start = min(max(start, 0), self.whole.end - length)
        return {"from": round(start, 3), "to": round(start + length, 3)}


class _Run(NamedTuple):
    start: float
    end: float
    attempt: AttemptRecord


def lay_out(
    attempts: Sequence[AttemptRecord], began: float, now: float, wanted: Window | None = None
) -> Timeline:
    """`now` is when the job ended, if it has."""
    began = min([began, *(each.started_at for each in attempts)])
    by_node: dict[tuple[str, str], list[_Run]] = defaultdict(list)
    last = max(now - began, _MIN_WINDOW_S)
    for each in attempts:
        start = each.started_at - began
        end = max((each.finished_at or now) - began, start)
        by_node[each.rack, each.node].append(_Run(start, end, each))
        last = max(last, end)
    window = whole = Window(0, last)
    if wanted and wanted.start < last:
        window = Window(wanted.start, max(min(wanted.end, last), wanted.start + _MIN_WINDOW_S))

    lanes = {
        place: [[run for run in lane if _in_view(run, window)] for lane in _lanes(runs)]
        for place, runs in sorted(by_node.items(), key=lambda n: list(map(natural_order, n[0])))
    }
    every_lane = [lane for of_node in lanes.values() for lane in of_node]
    is_merged = sum(map(len, every_lane)) > MAX_BARS
    cells = min(max(MAX_BARS // len(every_lane), 4), 80) if is_merged else 0
    alone = _most_notable(run for lane in every_lane for run in lane)
    rows = []
    for (rack, node), of_node in lanes.items():
        bars = [
            _bar(number, group, window, began)
            for number, lane in enumerate(of_node)
            for group in _groups(lane, window, cells, alone)
        ]
        bars.sort(key=lambda bar: bar.segments[0].kind == "failed")  # to lie on top
        rows.append(Row(node, rack, len(of_node), bars))
    kinds = Counter(map(_kind, attempts))
    kinds["speculative"] = sum(each.speculative for each in attempts)
    return Timeline(whole, window, rows, list(_ticks(window)), kinds, is_merged)


def _in_view(run: _Run, window: Window) -> bool:
    return run.end >= window.start and run.start <= window.end


def _lanes(runs: list[_Run]) -> list[list[_Run]]:
    """As many as ran at once. Each run takes the first that is free."""
    lanes: list[list[_Run]] = []
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    for run in sorted(runs, key=lambda run: run[:2]):
        while busy and busy[0][0] <= run.start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        if not free:
            free.append(len(lanes))
            lanes.append([])
        number = heapq.heappop(free)
        lanes[number].append(run)
        heapq.heappush(busy, (run.end, number))
    return lanes


def _most_notable(runs: Iterable[_Run]) -> set[str]:
    """The attempts that keep a bar of their own, however crowded it is. Failures come first."""
    attempts = (run.attempt for run in runs)
    notable = [each for each in attempts if each.speculative or each.state in (FAILED, RUNNING)]
    notable.sort(key=lambda each: each.state != FAILED)
    return {each.id for each in notable[: MAX_BARS // 2]}


def _groups(lane: list[_Run], window: Window, cells: int, alone: set[str]) -> Iterator[list[_Run]]:
    """Runs that follow one another within one of so many `cells` of the window."""
    group: list[_Run] = []
    for run in lane:
        if group and not (
            cells
            and run.end - group[0].start <= window.length / cells
            and run.attempt.is_map == group[0].attempt.is_map
            and alone.isdisjoint((run.attempt.id, group[0].attempt.id))
        ):
            yield group
            group = []
        group.append(run)
    if group:
        yield group


def _bar(lane: int, group: list[_Run], window: Window, began: float) -> Bar:
    def segment(kind: str, start: float, end: float) -> Segment:
        least = _MIN_FAILED_WIDTH if kind == "failed" else _MIN_WIDTH
        x = min(window.place(start), 100 - least)
        return Segment(kind, round(x, 2), round(max(window.place(end) - x, least), 2))

    span, attempt = Window(group[0].start, group[-1].end), group[0].attempt
    if len(group) > 1:
        [(kind, _)] = Counter(_kind(run.attempt) for run in group).most_common(1)
        what = counted(len(group), "map" if attempt.is_map else "reducer")
        caption = f"{what} on {attempt.node}\n{words.duration(span.length)} · open to zoom in"
        return Bar(lane, [segment(kind, *span)], caption, span, None)
    phases = [(_kind(attempt), span.start, span.end)]
    if phases[0][0] == "reduce":
        turn = min(attempt.shuffled_at - began, span.end) if attempt.shuffled_at else span.end
        phases = [("shuffle", span.start, turn), ("reduce", turn, span.end)]
        if attempt.state == RUNNING and not attempt.shuffled_at:
            del phases[1]
    segments = [segment(*p) for p in phases if p[2] >= window.start and p[1] <= window.end]
    return Bar(lane, segments, _caption(attempt, phases), span, attempt)


def _kind(attempt: AttemptRecord) -> str:
    working = _KINDS_BY_LOCALITY.get(attempt.locality, "map") if attempt.is_map else "reduce"
    return _KINDS_BY_STATE.get(attempt.state, working)


def _caption(attempt: AttemptRecord, phases: list[tuple[str, float, float]]) -> str:
    facts = [words.state(attempt.state)]
    for kind, start, end in phases:
        facts.append(f"{kind} " * (kind in ("shuffle", "reduce")) + words.duration(end - start))
    if where := words.locality(attempt):
        facts.append(f"input: {where}")
    if attempt.speculative:
        facts.append("speculative")
    why = words.gist(attempt.error)[:120]
    return f"{words.task(attempt)} on {attempt.node}\n{' · '.join(facts)}\n{why}".strip()


def _ticks(window: Window) -> Iterator[tuple[float, str]]:
    least = window.length / 8
    decade = 10.0 ** math.floor(math.log10(least))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least)
    if least > 10:
        step = next((each for each in _CLOCK_STEPS_S if each >= least), step)
    for number in range(math.ceil(window.start / step), math.floor(window.end / step) + 1):
        seconds = number * step
        unit, size = ("h", 3600) if step >= 3600 else ("min", 60) if step >= 60 else ("s", 1)
        yield round(window.place(seconds), 2), f"{round(seconds / size, 4):.10g} {unit}"

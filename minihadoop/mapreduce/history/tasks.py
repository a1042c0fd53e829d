"""A job's tasks, as its attempts tell of them."""

from collections import Counter as Tally
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from minihadoop.mapreduce.counters import CounterKey, Counters, messages_of
from minihadoop.mapreduce.history import ids
from minihadoop.proto.mapreduce_pb2 import RUNNING, SUCCEEDED, AttemptRecord, Counter, State


@dataclass(frozen=True)
class TaskRecord:
    id: str
    attempts: Sequence[AttemptRecord]  # in the order in which they began

    @property
    def is_map(self) -> bool:
        return self.attempts[0].is_map

    @property
    def index(self) -> int:
        return self.attempts[0].index

    @cached_property
    def winner(self) -> AttemptRecord | None:
        """A later master may have run the task again; then it is that attempt that counted."""
        return next((each for each in reversed(self.attempts) if each.state == SUCCEEDED), None)

    @property
    def state(self) -> State.ValueType:
        return self._foremost.state

    @property
    def progress(self) -> float:
        return 1.0 if self.winner else self._foremost.progress.fraction

    @property
    def started_at(self) -> float:
        return self.attempts[0].started_at

    @property
    def finished_at(self) -> float:
        return self._foremost.finished_at

    @property
    def error(self) -> str:
        return self._foremost.error

    @property
    def counters(self) -> Sequence[Counter]:
        return self._foremost.progress.counters

    @property
    def _foremost(self) -> AttemptRecord:
        if self.winner:
            return self.winner
        running = [each for each in self.attempts if each.state == RUNNING]
        return max(running, key=lambda each: each.progress.fraction, default=self.attempts[-1])


def tasks_of(attempts: Iterable[AttemptRecord]) -> list[TaskRecord]:
    """Maps, then reducers. A task that has not yet had an attempt is not among them."""
    grouped: dict[str, list[AttemptRecord]] = {}
    for attempt in sorted(
        attempts, key=lambda each: (not each.is_map, each.index, each.started_at)
    ):
        grouped.setdefault(ids.task_id(attempt.id), []).append(attempt)
    return [TaskRecord(id, attempts) for id, attempts in grouped.items()]


def phase_tallies(tasks: Iterable[TaskRecord]) -> tuple[Tally[CounterKey], Tally[CounterKey]]:
    """The totals of the finished maps, and of the finished reducers."""
    maps, reduces = Tally[CounterKey](), Tally[CounterKey]()
    for task in tasks:
        if winner := task.winner:
            totals = maps if winner.is_map else reduces
            for counter in winner.progress.counters:
                totals[counter.group, counter.name] += counter.value
    return maps, reduces


def phase_counters(tasks: Iterable[TaskRecord]) -> tuple[Counters, Counters]:
    maps, reduces = phase_tallies(tasks)
    return Counters(messages_of(maps)), Counters(messages_of(reduces))


def spans(attempt: AttemptRecord) -> dict[str, tuple[float, float]]:
    """When each phase of an ended attempt began and ended: map, or shuffle and reduce."""
    if attempt.is_map:
        return {"map": (attempt.started_at, attempt.finished_at)}
    if not attempt.shuffled_at:
        return {"shuffle": (attempt.started_at, attempt.finished_at)}
    return {
        "shuffle": (attempt.started_at, attempt.shuffled_at),
        "reduce": (attempt.shuffled_at, attempt.finished_at),
    }


def durations(tasks: Iterable[TaskRecord]) -> dict[str, dict[str, float]]:
    """For "map", "shuffle" and "reduce", the seconds that each finished task took, by its id."""
    taken: dict[str, dict[str, float]] = {"map": {}, "shuffle": {}, "reduce": {}}
    for task in tasks:
        for phase, (start, end) in spans(task.winner).items() if task.winner else ():
            taken[phase][task.id] = end - start
    return taken

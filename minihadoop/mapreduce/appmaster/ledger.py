"""What has happened in a job: its attempts' records, counters and progress."""

from collections import Counter as Tally
from collections import deque
from collections.abc import Iterable

from minihadoop.mapreduce.counters import CounterKey, Standard, messages_of, tally_of
from minihadoop.proto.mapreduce_pb2 import (
    DATA_LOCAL,
    FAILED,
    OFF_RACK,
    RACK_LOCAL,
    SUCCEEDED,
    AttemptRecord,
    JobStatus,
    TaskCounts,
)

_RECENT_FAILURES = 8
_BY_LOCALITY = {
    DATA_LOCAL: Standard.DATA_LOCAL_MAPS,
    RACK_LOCAL: Standard.RACK_LOCAL_MAPS,
    OFF_RACK: Standard.OTHER_LOCAL_MAPS,
}


class Ledger:
    """Only winners add to the tasks' counters, so every record is counted once."""

    def __init__(self, maps: int, reducers: int) -> None:
        self._totals = {True: maps, False: reducers}  # these three are keyed by is_map
        self._done = {True: 0, False: 0}
        self._winners_s = {True: 0.0, False: 0.0}
        self._counters: Tally[CounterKey] = Tally()
        self._failures: deque[AttemptRecord] = deque(maxlen=_RECENT_FAILURES)
        self._changed: dict[str, AttemptRecord] = {}

    def remaining(self, *, is_map: bool) -> int:
        return self._totals[is_map] - self._done[is_map]

    def usual_s(self, *, is_map: bool) -> float | None:
        """The mean time that the winners took."""
        return self._winners_s[is_map] / self._done[is_map] if self._done[is_map] else None

    def started(self, record: AttemptRecord) -> None:
        self._add(record, Standard.TOTAL_LAUNCHED_MAPS, Standard.TOTAL_LAUNCHED_REDUCES)
        if record.locality in _BY_LOCALITY:
            self._counters[_BY_LOCALITY[record.locality].key] += 1
        self.changed(record)

    def ended(self, record: AttemptRecord) -> None:
        millis = round(1000 * (record.finished_at - record.started_at))
        self._add(record, Standard.MILLIS_MAPS, Standard.MILLIS_REDUCES, millis)
        if record.state == SUCCEEDED:
            self._count_winner(record, 1)
        elif record.state == FAILED:
            self._add(record, Standard.NUM_FAILED_MAPS, Standard.NUM_FAILED_REDUCES)
            self._failures.append(record)
        else:
            self._add(record, Standard.NUM_KILLED_MAPS, Standard.NUM_KILLED_REDUCES)
        self.changed(record)

    def revoked(self, winner: AttemptRecord) -> None:
        """A finished map's output is gone."""
        self._count_winner(winner, -1)
        self._counters[Standard.NUM_KILLED_MAPS.key] += 1
        self.changed(winner)

    def changed(self, record: AttemptRecord) -> None:
        self._changed[record.id] = record

    def take_changed(self) -> list[AttemptRecord]:
        changed, self._changed = self._changed, {}
        return list(changed.values())

    def status(self, running: Iterable[AttemptRecord]) -> JobStatus:
        fractions: dict[bool, dict[int, float]] = {True: {}, False: {}}
        for record in running:
            best = fractions[record.is_map].get(record.index, 0.0)
            fractions[record.is_map][record.index] = max(best, record.progress.fraction)
        maps, reduces = (
            TaskCounts(
                total=total,
                done=self._done[kind],
                running=len(fractions[kind]),
                progress=(self._done[kind] + sum(fractions[kind].values())) / total if total else 1,
            )
            for kind, total in self._totals.items()
        )
        failures = [JobStatus.FailedAttempt(id=r.id, error=r.error) for r in self._failures]
        return JobStatus(
            maps=maps,
            reduces=reduces,
            counters=messages_of(self._counters),
            failed_attempts=failures,
        )

    def distinct_counters(self) -> int:
        return len(self._counters)

    def _count_winner(self, record: AttemptRecord, sign: int) -> None:
        self._done[record.is_map] += sign
        working_since = max(record.started_at, record.shuffled_at)
        self._winners_s[record.is_map] += sign * (record.finished_at - working_since)
        for key, value in tally_of(record.progress.counters).items():
            self._counters[key] += sign * value

    def _add(
        self, record: AttemptRecord, maps: Standard, reduces: Standard, amount: int = 1
    ) -> None:
        self._counters[(maps if record.is_map else reduces).key] += amount

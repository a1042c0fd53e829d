"""Merging sorted runs in bounded memory, without comparing records one by one.

The merge only decides which rows are safe to give next; the batch sort puts them in order. Equal
keys keep the order of their runs, so a reducer sees its values in the same order on every try.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from minihadoop.mapreduce.records import sorting
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.keys import Encodings
from minihadoop.mapreduce.records.runs import Run, read_run, write_run


def merge(runs: Sequence[Run], chunk_weight: int) -> Iterator[Batch]:
    """Batches, each unsorted within, of which none holds a key less than one given before."""
    cursors = [_Cursor(run, chunk_weight) for run in runs]
    while cursors := [cursor for cursor in cursors if cursor.refill()]:
        # Rows still on disk come no earlier than the last row loaded from their run.
        limits = [(c.last_key(), index) for index, c in enumerate(cursors) if c.has_more]
        if not limits:
            yield Batch.concat([cursor.rows for cursor in cursors])
            return
        limit, limiting = min(limits)
        parts = [c.take_until(limit, index <= limiting) for index, c in enumerate(cursors)]
        yield Batch.concat([part for part in parts if part is not None])


def narrow(
    runs: Sequence[Run], width: int, chunk_weight: int, scratch: Path, progress: Callable[[], None]
) -> list[Run]:
    """Merge neighbours into the file `scratch` until no more than `width` runs are left."""

    def chunks(neighbours: Sequence[Run]) -> Iterator[Batch]:
        for batch in merge(neighbours, chunk_weight):
            yield from batch.in_order(sorting.sort(batch.sortable()).order, chunk_weight)
            progress()

    waiting, merged = list(runs), list[Run]()
    while (surplus := len(merged) + len(waiting) - width) > 0:
        if len(waiting) < 2:
            waiting, merged = merged + waiting, []
        count = min(width, surplus + 1)
        with scratch.open("ab") as file:
            merged.append(Run(scratch, *write_run(file, chunks(waiting[:count]))))
        del waiting[:count]
    return merged + waiting


class _Cursor:
    """The loaded, not yet given rows of one run."""

    rows: Batch

    def __init__(self, run: Run, chunk_weight: int) -> None:
        self._chunks = read_run(run)
        self._upcoming = next(self._chunks, None)
        self._low_weight = chunk_weight // 2
        self._weight = 0

    @property
    def has_more(self) -> bool:
        return self._upcoming is not None

    def refill(self) -> bool:
        """Load the next chunk when few rows are left. False when the run is used up."""
        if self._upcoming is not None and self._weight <= self._low_weight:
            self._hold(
                Batch.concat([self.rows, self._upcoming]) if self._weight else self._upcoming
            )
            self._upcoming = next(self._chunks, None)
        return self._weight > 0

    def last_key(self) -> bytes:
        return self._keys[len(self._keys) - 1]

    def take_until(self, limit: bytes, inclusive: bool) -> Batch | None:
        count = (bisect_right if inclusive else bisect_left)(self._keys, limit)
        if not count:
            return None
        taken = self.rows[:count]
        self._hold(self.rows[count:])
        return taken

    def _hold(self, rows: Batch) -> None:
        self.rows = rows
        self._weight = rows.weight if len(rows) else 0
        self._keys = Encodings(rows.sortable())

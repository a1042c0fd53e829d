"""Merging sorted runs in bounded memory, without comparing records one by one.

The merge only decides which rows are safe to give next; the batch sort puts them in order. Equal
keys keep the order of their runs, so a reducer sees its values in the same order on every try.
"""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from minihadoop.mapreduce.records import sorting
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.keys import Encodings
from minihadoop.mapreduce.records.runs import Run, read_run, write_run


def merge(runs: Sequence[Run]) -> Iterator[Batch]:
    """Batches, each unsorted within, of which none holds a key less than one given before."""
    cursors = [_Cursor(run) for run in runs]
    while cursors := [cursor for cursor in cursors if cursor.refill()]:
        # Rows still on disk come no earlier than the last row loaded from their run.
        limits = [(each.last_key, index) for index, each in enumerate(cursors) if each.has_more]
        limit, limiting = min(limits) if limits else (None, 0)
        parts = (each.take_until(limit, index <= limiting) for index, each in enumerate(cursors))
        yield Batch.concat(list(chain.from_iterable(parts)))


def narrow(
    runs: Sequence[Run], width: int, chunk_weight: int, scratch: Path, progress: Callable[[], None]
) -> list[Run]:
    """Merge neighbours into the file `scratch` until no more than `width` runs are left."""

    def chunks(neighbours: Sequence[Run]) -> Iterator[Batch]:
        for batch in merge(neighbours):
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

    def __init__(self, run: Run) -> None:
        self._chunks = read_run(run)
        self._upcoming = next(self._chunks, None)
        self._loaded: deque[_Chunk] = deque()
        self._given = 0  # rows of the first loaded chunk
        self._next_key = b""  # no row that is still to give is less

    @property
    def has_more(self) -> bool:
        return self._upcoming is not None

    @property
    def last_key(self) -> bytes:
        return self._loaded[-1].last_key

    def refill(self) -> bool:
        """Keep over half a chunk loaded, so that each round gives much. False when used up."""
        if self._upcoming is not None and self._runs_low():
            self._loaded.append(_Chunk(self._upcoming))
            self._upcoming = next(self._chunks, None)
        return bool(self._loaded)

    def take_until(self, limit: bytes | None, inclusive: bool = True) -> Iterator[Batch]:
        """The loaded rows before `limit`, or all of them."""
        search = bisect_right if inclusive else bisect_left
        while self._loaded and (limit is None or self._next_key <= limit):
            chunk, first = self._loaded[0], self._given
            count = len(chunk.rows)
            end = self._given = count if limit is None else search(chunk.keys, limit, first)
            if first < end:
                yield chunk.rows if end - first == count else chunk.rows[first:end]
            if end < count:
                self._next_key = chunk.keys[end]
                return
            self._loaded.popleft()
            self._given = 0

    def _runs_low(self) -> bool:
        if len(self._loaded) != 1:
            return not self._loaded
        return 2 * self._given >= len(self._loaded[0].rows)


@dataclass
class _Chunk:
    """Keys are looked at only on demand: a merge of runs that all fit in memory needs none."""

    rows: Batch

    @cached_property
    def keys(self) -> Encodings:
        return Encodings(self.rows.sortable())

    @cached_property
    def last_key(self) -> bytes:
        return self.keys[len(self.rows) - 1]

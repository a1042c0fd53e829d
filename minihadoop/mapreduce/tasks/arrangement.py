"""A job's choices of order, groups and partitions, as functions of whole columns."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.job import Job
from minihadoop.mapreduce.records import columns, sorting
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import INT, Column, Indices
from minihadoop.mapreduce.records.hashing import hash_partitions
from minihadoop.mapreduce.records.keys import Encodings
from minihadoop.mapreduce.records.sorting import Sorting
from minihadoop.mapreduce.tasks.operators import KeyFunction, key_function


class Arrangement:
    def __init__(self, job: Job, cuts: Sequence[bytes] = ()) -> None:
        self.partitions = job.reducers
        self._group_by = key_function(job.group_key) if job.group_key else None
        self._sort_by = key_function(job.sort_key) if job.sort_key else None
        self._partitioner = key_function(job.partitioner, job.reducers) if job.partitioner else None
        self._cuts = cuts if job.total_order else None

    def with_sort_keys(self, batch: Batch) -> Batch:
        """Records sort by group, then by sort key, then by key, so no group is ever scattered."""
        leading = [derive(batch.keys) for derive in (self._group_by, self._sort_by) if derive]
        return Batch(batch.keys, batch.values, columns.tuple_column(leading) if leading else None)

    def partition(self, batch: Batch, by_key: Sorting) -> tuple[Indices, Indices]:
        """The rows by partition and then by key, and where among them each partition begins."""
        order, starts = by_key
        if self.partitions == 1:
            return order, np.array([0, len(order)])
        if self._cuts is not None:
            keys = Encodings(batch.sortable())
            inner = [bisect_left(order.data, cut, key=keys.__getitem__) for cut in self._cuts]
            return order, np.array([0, *inner] + [len(order)] * (self.partitions - len(inner)))
        if self._partitioner:
            numbers = self._ask(self._partitioner, columns.take(batch.keys, order.take(starts)))
        elif self._group_by:
            groups = columns.take(batch.group_keys(), order.take(starts))
            firsts = sorting.run_starts(groups)
            starts = starts.take(firsts)
            numbers = hash_partitions(columns.take(groups, firsts), self.partitions)
        else:
            numbers = hash_partitions(columns.take(batch.keys, order.take(starts)), self.partitions)
        of_rows = np.repeat(numbers.astype(np.uint16), np.diff(starts, append=len(order)))
        counts = np.bincount(of_rows, minlength=self.partitions)
        return order.take(np.argsort(of_rows, kind="stable")), np.append(0, np.cumsum(counts))

    def _ask(self, partitioner: KeyFunction, keys: Column) -> Indices:
        chosen = partitioner(keys)
        valid = range(self.partitions)
        if chosen.type == INT:
            numbers: Indices = chosen.to_numpy()
            if numbers.min() in valid and numbers.max() in valid:
                return numbers
        given = columns.to_python(chosen)
        for key, number in zip(columns.to_python(keys), given, strict=True):
            if number not in valid:
                raise InvalidJob(
                    f"The partitioner gave {number!r:.80} for the key {key!r:.80}. "
                    f"It must give a number from 0 to {self.partitions - 1}."
                )
        return np.array(given, np.int64)


def choose_cuts(sample: Batch, partitions: int) -> list[bytes]:
    """Sort keys that part `sample` evenly."""
    keys = sample.sortable()
    order, encodings = sorting.sort(keys).order, Encodings(keys)
    return [encodings[order[len(order) * part // partitions]] for part in range(1, partitions)]

"""Sorted records as a reducer meets them: in slices, cut into groups."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from minihadoop.mapreduce.records import columns, sorting
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import Column, Indices
from minihadoop.mapreduce.records.keys import Encodings


@dataclass(frozen=True, slots=True)
class Groups:
    """One slice of a sorted stream. Rows are copied into order only when they are asked for."""

    source: Batch
    order: Indices
    starts: Indices  # where in `order` each group begins
    continues: bool  # the first group began in an earlier slice

    def rows(self) -> Batch:
        return Batch(self.source.keys, self.source.values).take(self.order)

    def keys(self) -> Column:
        """The first key of each group."""
        return columns.take(self.source.keys, self.order[self.starts])

    def values(self) -> Column:
        return columns.take(self.source.values, self.order)

    def bounds(self) -> Indices:
        return np.append(self.starts, len(self.order))


def sorted_groups(
    batches: Iterable[Batch], weight: int, *, by_group_key: bool = False
) -> Iterator[Groups]:
    """Sort each batch, and give it in slices of about `weight`.

    No batch may hold a key that is less than one in the batch before it.
    """
    last_group = None
    for batch in batches:
        sort_keys = batch.sortable()
        order, starts = sorting.sort(sort_keys)
        for first, end in pairwise(batch.stretches(order, weight)):
            rows = order[first:end]
            inside = starts[np.searchsorted(starts, first + 1) : np.searchsorted(starts, end)]
            heads = np.append(0, inside - first)
            if by_group_key:
                labels = columns.take(batch.group_keys(), rows[heads])
                heads = heads[sorting.run_starts(labels)]
            else:
                labels = columns.take(sort_keys, rows[[0, -1]])
            encodings = Encodings(labels)
            yield Groups(batch, rows, heads, continues=encodings[0] == last_group)
            last_group = encodings[len(encodings) - 1]

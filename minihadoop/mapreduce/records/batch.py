"""Records in bulk: the unit that every step takes and gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.columns import Column, Indices

# What sorting a row, or making Python objects of it, takes besides its own bytes.
ROW_OVERHEAD = 32


@dataclass(frozen=True, slots=True)
class Batch:
    keys: Column
    values: Column
    # Tuples of what the job sorts by before the key: its group key, then its sort key.
    sort_keys: Column | None = None

    @classmethod
    def from_python(cls, keys: Sequence[Any], values: Sequence[Any]) -> "Batch":
        return cls(columns.from_python(keys), columns.from_python(values))

    @classmethod
    def concat(cls, batches: Sequence["Batch"]) -> "Batch":
        sides = zip(*(batch.columns() for batch in batches), strict=True)
        return cls(*map(columns.concat, sides))

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: slice) -> "Batch":
        return Batch(*[column[rows] for column in self.columns()])

    def take(self, rows: Indices) -> "Batch":
        indices = pa.array(rows)
        return Batch(*(columns.take(column, indices) for column in self.columns()))

    def columns(self) -> list[Column]:
        return [self.keys, self.values, *([] if self.sort_keys is None else [self.sort_keys])]

    def sortable(self) -> Column:
        """All that the records are sorted by."""
        if self.sort_keys is None:
            return self.keys
        return columns.tuple_column([self.sort_keys, self.keys])

    def group_keys(self) -> Column:
        """Only in a job that has a group key."""
        assert self.sort_keys is not None
        return self.sort_keys.field(0)

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns())

    @property
    def weight(self) -> int:
        """The memory that working on the batch takes."""
        return self.nbytes + ROW_OVERHEAD * len(self)

    def stretches(self, order: Indices, weight: int) -> Indices:
        """Bounds that cut `order` into stretches of about `weight`, or of one heavier row."""
        if self.weight <= weight:
            return np.array([0, len(order)])
        sizes = sum(map(columns.row_sizes, self.columns())) + np.full(len(self), ROW_OVERHEAD)
        if sizes.max() * len(self) <= 4 * self.weight:  # even enough to go by the average
            rows = max(1, weight * len(self) // self.weight)
            return np.append(np.arange(0, len(order), rows), len(order))
        totals = np.cumsum(sizes.take(order))
        cuts = np.searchsorted(totals, np.arange(weight, totals[-1], weight), "right")
        return np.unique([0, *cuts, len(order)])

    def in_order(self, order: Indices, weight: int) -> Iterator["Batch"]:
        for first, end in pairwise(self.stretches(order, weight)):
            yield self.take(order[first:end])

"""The end of a map that has reducers: combine, sort, partition and spill."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from typing import BinaryIO

import numpy as np

from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.counters import Standard
from minihadoop.mapreduce.job import ReduceStep
from minihadoop.mapreduce.records import sorting
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import Indices
from minihadoop.mapreduce.records.groups import sorted_groups
from minihadoop.mapreduce.records.runs import write_run
from minihadoop.mapreduce.records.sorting import Sorting
from minihadoop.mapreduce.shuffle.layout import Extent, encode_index
from minihadoop.mapreduce.tasks.arrangement import Arrangement
from minihadoop.mapreduce.tasks.budget import Budget
from minihadoop.mapreduce.tasks.operators import run_reducer

_MIN_SPILL = 16 << 20


class Spiller:
    def __init__(
        self,
        arrangement: Arrangement,
        combiner: ReduceStep | None,
        budget: Budget,
        context: Context,
    ) -> None:
        self._arrangement = arrangement
        self._combiner = combiner
        self._budget = budget
        self._context = context

    def write(self, batches: Iterator[Batch], file: BinaryIO) -> set[int]:
        """Write all of a map's output to `file`, and return the partitions that have some.

        Each record meets the combiner exactly once.
        """
        spills, held, weight = [], [], 0
        limit = self._first_limit()
        for batch in batches:
            self._context.add(Standard.MAP_OUTPUT_BYTES, batch.nbytes)
            for part in self._parts(batch):
                held.append(part)
                weight += part.weight
                if weight >= limit:
                    spills.append(self._spill(held, file))
                    weight, limit = 0, min(limit * 5 // 4, self._budget.spill)
        if held:
            spills.append(self._spill(held, file))
        file.write(encode_index(spills, self._arrangement.partitions))
        self._context.add(Standard.MAP_OUTPUT_MATERIALIZED_BYTES, file.tell())
        return set[int]().union(*spills)

    def _first_limit(self) -> int:
        """Small spills reuse warm memory. Large ones combine better, and keep the runs few."""
        budget = self._budget
        if self._combiner:
            return budget.spill
        share = budget.spill * self._context.maps // budget.merge_width
        return min(
            max(share, budget.chunk * self._arrangement.partitions, _MIN_SPILL), budget.spill
        )

    def _parts(self, batch: Batch) -> Iterator[Batch]:
        """`batch` with its sort keys, in parts that cannot overfill the buffer by much."""
        rows = max(1, len(batch) * self._budget.spill // (2 * batch.weight))
        for first in range(0, len(batch), rows):
            yield self._arrangement.with_sort_keys(batch[first : first + rows])

    def _spill(self, held: list[Batch], file: BinaryIO) -> dict[int, Extent]:
        """Write one run for each partition that has records, and empty `held`."""
        batch = Batch.concat(held)
        held.clear()
        if self._combiner:
            combined = self._combine(batch)
            if combined is None:
                return {}
            batch, by_key = combined
        else:
            by_key = sorting.sort(batch.sortable())
        order, bounds = self._arrangement.partition(batch, by_key)
        self._context.add(Standard.SPILLED_RECORDS, len(batch))
        # Stretches are copied into order one at a time, and then cut where partitions end.
        stretches = batch.stretches(order, self._budget.chunk)
        cuts = np.union1d(bounds, stretches)
        owners = np.searchsorted(bounds, cuts[:-1], "right") - 1
        chunks = zip(owners.tolist(), _cut(batch, order, stretches, cuts), strict=True)
        return {
            partition: write_run(file, (chunk for _, chunk in own))
            for partition, own in groupby(chunks, itemgetter(0))
        }

    def _combine(self, batch: Batch) -> tuple[Batch, Sorting] | None:
        slices = sorted_groups([batch], self._budget.slice)
        results = list(run_reducer(self._combiner, slices, self._context))
        self._context.add(Standard.COMBINE_INPUT_RECORDS, len(batch))
        self._context.add(Standard.COMBINE_OUTPUT_RECORDS, sum(map(len, results)))
        if not results:
            return None
        combined = self._arrangement.with_sort_keys(Batch.concat(results))
        # A combiner may change keys, but most leave them in order.
        return combined, sorting.sort(combined.sortable(), probably_sorted=True)


def _cut(batch: Batch, order: Indices, stretches: Indices, cuts: Indices) -> Iterator[Batch]:
    """The rows in `order`, between each two of `cuts`, which include `stretches`."""
    for first, last in pairwise(np.searchsorted(cuts, stretches)):
        rows = batch.take(order[cuts[first] : cuts[last]])
        for start, end in pairwise((cuts[first : last + 1] - cuts[first]).tolist()):
            yield rows[start:end]

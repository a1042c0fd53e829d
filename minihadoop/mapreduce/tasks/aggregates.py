"""The built-in reducers, on whole slices."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from minihadoop.mapreduce import steps
from minihadoop.mapreduce.api import Pairs
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import FLOAT, INT, Column
from minihadoop.mapreduce.records.groups import Groups

Aggregate = Callable[[Any, Any], Pairs]

_UFUNCS: dict[Aggregate, np.ufunc] = {
    steps.sum: np.add,
    steps.min: np.minimum,
    steps.max: np.maximum,
}


def aggregate(step: Aggregate, slices: Iterator[Groups]) -> Iterator[Batch]:
    held: Batch | None = None  # the last group so far, which the next slice may continue
    for groups in slices:
        results = Batch(groups.keys(), _results(step, groups))
        if held and groups.continues:
            parts = columns.to_python(held.values) + columns.to_python(results.values[:1])
            ((_, joined),) = steps.AGGREGATES[step](None, parts)
            held, results = Batch(held.keys, columns.from_python([joined])), results[1:]
        if results:
            yield from filter(None, (held, results[:-1]))
            held = results[-1:]
    if held:
        yield held


def _results(step: Aggregate, groups: Groups) -> Column:
    if step is steps.count:
        return pa.array(np.diff(groups.bounds()))
    values = groups.values()
    if values.type in (INT, FLOAT) and _numpy_is_exact(numbers := values.to_numpy()):
        return pa.array(_UFUNCS[step].reduceat(numbers, groups.starts))
    items = columns.to_python(values)
    bounds = pairwise(groups.bounds().tolist())
    return columns.from_python(
        [result for first, end in bounds for _, result in step(None, items[first:end])]
    )


def _numpy_is_exact(numbers: np.ndarray) -> bool:
    """Whether no sum can overflow, and no NaN is there to be compared in another way."""
    largest = max(-numbers.min().item(), numbers.max().item())
    return bool(largest * len(numbers) < (1e308 if numbers.dtype.kind == "f" else 1 << 63))

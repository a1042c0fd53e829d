"""Running a user's step, in whichever form, over a stream of batches."""

import copy
import inspect
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any

import pyarrow as pa

from minihadoop.mapreduce import steps
from minihadoop.mapreduce.api import Operator, Stateful, takes_batches
from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.records import columns, tables
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.groups import Groups
from minihadoop.mapreduce.tasks.aggregates import aggregate
from minihadoop.mapreduce.tasks.per_record import PerRecord, locate

Sides = tuple[columns.Column, columns.Column]
KeyFunction = Callable[[columns.Column], columns.Column]


def run_mapper(step: Any, batches: Iterator[Batch], context: Context) -> Iterator[Batch]:
    if step is steps.identity:
        return batches
    if isinstance(step, Operator):
        return step.map(batches, context)
    return _run(step, "map", batches, context)


def run_reducer(step: Any, slices: Iterator[Groups], context: Context) -> Iterator[Batch]:
    if step is steps.identity:
        return (groups.rows() for groups in slices)
    if any(step is builtin for builtin in steps.AGGREGATES):
        return aggregate(step, slices)
    if isinstance(step, Operator):
        return step.reduce(slices, context)
    return _run(step, "reduce", slices, context)


def key_function(function: Callable[..., Any], *arguments: Any) -> KeyFunction:
    """A partitioner, sort key or grouping key, as a function of a whole column of keys."""
    if takes_batches(function):
        return lambda keys: columns.from_arrow(function(keys, *arguments))

    def derive(keys: list[Any]) -> columns.Column:
        return columns.keys_from_python(list(map(function, keys, *map(repeat, arguments))))

    return lambda keys: columns.through_python(keys, derive)


def _run(step: Any, method: str, stream: Iterator[Any], context: Context) -> Iterator[Batch]:
    if inspect.isclass(step):
        step = step()
    elif isinstance(step, Stateful):
        # A combiner starts afresh for each spill, and may be the reducer.
        step = copy.deepcopy(step)
    stateful = isinstance(step, Stateful)
    function = getattr(step, method) if stateful else step
    if stateful:
        step.context = context
        step.setup()
    if takes_batches(function):
        calls = (
            ((batch.keys, tables.for_mapper(batch.values)) for batch in stream)
            if method == "map"
            else ((keys, tables.for_reducer(lists)) for keys, lists in _whole_groups(stream))
        )
        yield from _run_batches(function, calls, context)
    else:
        yield from getattr(PerRecord(function, context), method)(stream)
    if stateful:
        yield from PerRecord(step.cleanup, context).call_once()


def _run_batches(function: Any, calls: Iterable[Sides], context: Context) -> Iterator[Batch]:
    for keys, values in calls:
        try:
            result = function(keys, values)
            for pair in result if inspect.isgenerator(result) else [result]:
                if made := _batch_of(function, pair):
                    yield made
        except Exception as error:
            locate(error, context, columns.to_python(keys[:1])[0], "in the batch that starts at")
            raise


def _whole_groups(slices: Iterator[Groups]) -> Iterator[Sides]:
    """Keys, and a list array of their values. No group is cut, however large."""
    held: list[Sides] = []  # the parts of the last group so far

    def release() -> Iterator[Sides]:
        if held:
            values = columns.concat([part for _, part in held])
            yield held[0][0], pa.LargeListArray.from_arrays([0, len(values)], values)
            held.clear()

    for groups in slices:
        keys, values, bounds = groups.keys(), groups.values(), groups.bounds()
        first, last = int(groups.continues), len(keys) - 1
        if groups.continues:
            held.append((keys[:1], values[: bounds[1]]))
        if first <= last:
            yield from release()
            if first < last:
                offsets = bounds[first:-1] - bounds[first]
                whole = values[bounds[first] : bounds[last]]
                yield keys[first:last], pa.LargeListArray.from_arrays(offsets, whole)
            held.append((keys[last:], values[bounds[last] :]))
    yield from release()


def _batch_of(function: Any, pair: Any) -> Batch:
    """What a batch step gave: two arrays, or an array and one value for all of its rows."""
    name = getattr(function, "__name__", "The step")
    if not (isinstance(pair, tuple) and len(pair) == 2 and any(map(_is_array, pair))):
        raise InvalidJob(f"{name} must return a pair of arrays, but it returned {pair!r:.80}.")
    sides = [pa.table(side) if isinstance(side, dict) else side for side in pair]
    rows = max(len(side) for side in sides if _is_array(side))
    keys, values = (_column(side, rows) for side in sides)
    if len(keys) != len(values):
        raise InvalidJob(f"{name} returned {len(keys)} keys but {len(values)} values.")
    return Batch(keys, values)


def _is_array(side: object) -> bool:
    return type(side) not in columns.SCALAR_TYPES and hasattr(side, "__len__")


def _column(side: Any, rows: int) -> columns.Column:
    if _is_array(side):
        return columns.from_arrow(side)
    return columns.repeated(side.as_py() if isinstance(side, pa.Scalar) else side, rows)

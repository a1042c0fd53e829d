"""The one place where the engine works record by record: around the user's own function."""

import inspect
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice
from operator import length_hint
from typing import Any

from minihadoop.mapreduce.api import Pairs
from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import SCALAR_TYPES, snapshot
from minihadoop.mapreduce.records.groups import Groups

# Pairs become Arrow while their objects are still in the processor's cache.
_MAX_PAIRS = 8192
_MAX_WEIGHT = 1 << 20
_NOT_PAIRS = (tuple, str, bytes, dict)


class PerRecord:
    def __init__(self, function: Callable[..., Any], context: Context) -> None:
        self._name = getattr(function, "__name__", type(function).__name__)
        self._function = (
            function if inspect.isgeneratorfunction(function) else self._yielding(function)
        )
        self._context = context
        self._pairs_per_batch = 16  # grows once the pairs prove small
        self._usual_value: object = None  # a scalar that the function has yielded

    def map(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        for batch in batches:
            keys, values = columns.to_python(batch.keys), columns.to_python(batch.values)
            yield from self._call_each(keys, iter(values))

    def reduce(self, slices: Iterator[Groups]) -> Iterator[Batch]:
        groups = next(slices, None)
        taken = 0  # whether the slice's first group went to the call before

        def last_group(values: list[Any]) -> Iterator[Any]:
            """The values of a slice's last group, which may run on for any number of slices."""
            nonlocal groups, taken
            yield from values
            while (groups := next(slices, None)) and groups.continues:
                yield from columns.to_python(groups.values()[: groups.bounds()[1]])
                if len(groups.starts) > 1:
                    break
            taken = int(bool(groups and groups.continues))

        while groups:
            keys = columns.to_python(groups.keys()[taken:])
            values = columns.to_python(groups.values())
            starts = groups.starts[taken:].tolist()
            whole = map(iter, map(values.__getitem__, map(slice, starts, starts[1:])))
            last = last_group(values[starts[-1] :])
            # The reducer gets a plain iterator, so that it cannot close ours.
            yield from self._call_each(keys, chain(whole, [chain(last)]))
            deque(last, maxlen=0)

    def call_once(self) -> Iterator[Batch]:
        return self._collect(iter(self._function()))

    def _call_each(self, keys: list[Any], values: Iterator[Any]) -> Iterator[Batch]:
        pending = self._context.pending_records = iter(keys)
        try:
            yield from self._collect(chain.from_iterable(map(self._function, pending, values)))
        except Exception as error:
            locate(error, self._context, keys[len(keys) - length_hint(pending) - 1])
            raise

    def _collect(self, pairs: Iterator[Any]) -> Iterator[Batch]:
        while batch := self._next_batch(islice(pairs, self._pairs_per_batch)):
            fitting = _MAX_WEIGHT * len(batch) // batch.weight
            self._pairs_per_batch = max(1, min(fitting, 8 * self._pairs_per_batch, _MAX_PAIRS))
            self._context.progress()
            yield batch

    def _next_batch(self, pairs: Iterator[Any]) -> Batch | None:
        """The engine's hottest loops, so they call nothing that they can do without."""
        keys, usual = [], self._usual_value
        try:
            for key, value in pairs:
                if value is not usual:
                    first = key, value
                    break
                keys.append(key)
            else:  # as in `yield word, 1`
                if not keys:
                    return None
                return Batch(columns.keys_from_python(keys), columns.repeated(usual, len(keys)))
            values = [usual] * len(keys)
            kinds, plain_kind = set(map(type, values[:1])), None
            for key, value in chain([first], pairs):
                keys.append(key)
                if type(value) is not plain_kind:
                    if type(value) in SCALAR_TYPES:
                        plain_kind, self._usual_value = type(value), value
                    else:
                        value = snapshot(value)
                    kinds.add(type(value))
                values.append(value)
        except (TypeError, ValueError) as error:
            if error.__traceback__ and error.__traceback__.tb_next:
                raise
            raise InvalidJob(f"{self._name} must yield (key, value) pairs: {error}.") from None
        kind = kinds.pop() if len(kinds) == 1 else None
        return Batch(columns.keys_from_python(keys), columns.from_python(values, kind))

    def _yielding(self, function: Callable[..., Any]) -> Callable[..., Pairs]:
        def generator(*arguments: Any) -> Pairs:
            if (result := function(*arguments)) is None:
                return
            if isinstance(result, _NOT_PAIRS) and not _is_tuple_of_pairs(result):
                raise InvalidJob(
                    f"{self._name} returned {result!r:.80}. "
                    "It must yield (key, value) pairs, or return a list of them."
                )
            yield from result

        return generator


def locate(error: Exception, context: Context, key: object, preposition: str = "at") -> None:
    """Note on `error` which record the user's function was given."""
    if context.input_file:
        place = f"offset {key}" if type(key) is int else f"key {key!r:.200}"
        error.add_note(f"Input: {context.input_file}, {preposition} {place}")
    else:
        error.add_note(f"Input: {preposition} key {key!r:.200}")


def _is_tuple_of_pairs(result: Any) -> bool:
    """Two tuples could be one pair or two, so that case is refused too."""
    return not result or (len(result) != 2 and all(type(item) is tuple for item in result))

"""Built-in steps. They mean what their code says, but the engine runs them on whole batches.

As a job's reducer, `sum`, `count`, `min` and `max` bring their own combiner.
"""

import builtins
from collections.abc import Callable, Iterable
from typing import Any

from minihadoop.mapreduce.api import Pairs


def identity(key: Any, value: Any) -> Pairs:
    """Passes records through, as a mapper or as a reducer."""
    yield key, value


def sum(key: Any, values: Iterable[Any]) -> Pairs:
    yield key, builtins.sum(values)


def count(key: Any, values: Iterable[Any]) -> Pairs:
    yield key, builtins.sum(1 for _ in values)


def min(key: Any, values: Iterable[Any]) -> Pairs:
    yield key, builtins.min(values)


def max(key: Any, values: Iterable[Any]) -> Pairs:
    yield key, builtins.max(values)


# Each aggregate, and the one that joins its partial results.
AGGREGATES: dict[object, Callable[[Any, Any], Pairs]] = {sum: sum, count: sum, min: min, max: max}

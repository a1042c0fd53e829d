"""The forms that a job's steps can take, besides plain generator functions."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from minihadoop.mapreduce.context import Context

if TYPE_CHECKING:
    from minihadoop.mapreduce.records.batch import Batch
    from minihadoop.mapreduce.records.groups import Groups

Pairs = Iterable[tuple[Any, Any]]
Function = TypeVar("Function", bound=Callable[..., Any])


def batch(function: Function) -> Function:
    """Mark a step as one that takes and returns Arrow arrays rather than single records."""
    function.takes_batches = True  # type: ignore[attr-defined]
    return function


def takes_batches(function: object) -> bool:
    return getattr(function, "takes_batches", False) is True


class Stateful:
    """What `Mapper` and `Reducer` share. Each task has an instance of its own."""

    context: Context

    def setup(self) -> None:
        """Called before the first record."""

    def cleanup(self) -> Pairs | None:
        """Called after the last record. It may yield more pairs."""
        return None


class Mapper(Stateful):
    def map(self, key: Any, value: Any) -> Pairs:
        yield key, value


class Reducer(Stateful):
    def reduce(self, key: Any, values: Any) -> Pairs:
        for value in values:
            yield key, value


class Operator:
    """A step that takes the engine's whole stream at once, as a Streaming command does."""

    def map(self, batches: Iterator["Batch"], context: Context) -> Iterator["Batch"]:
        raise NotImplementedError

    def reduce(self, slices: Iterator["Groups"], context: Context) -> Iterator["Batch"]:
        raise NotImplementedError

"""What a running task knows about itself, and how it reports."""

import operator
from collections import Counter as Tally
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from minihadoop.mapreduce.counters import MAX_COUNTERS, MAX_NAME_LENGTH, CounterKey, Standard
from minihadoop.mapreduce.errors import InvalidJob

if TYPE_CHECKING:
    from minihadoop.hdfs.client import FileStatus, FileSystem

_current: ContextVar["Context"] = ContextVar("task context")


def _no_named_outputs(name: str, key: object, value: object) -> None:
    """Stands in where output is not kept, as when a sample of the input is mapped."""


@dataclass
class Context:
    fs: "FileSystem"
    settings: Mapping[str, Any]
    job_id: str
    attempt_id: str
    is_map: bool
    index: int  # of this task among the maps, or among the reducers
    maps: int
    reducers: int
    # The range of a file that is being mapped.
    input_file: str = ""
    input_start: int = 0
    input_length: int = 0
    # A line of text for those who watch the job.
    status: str = ""
    # write(name, key, value) adds a record to the named output `name`.
    write: Callable[[str, Any, Any], None] = _no_named_outputs

    # The rest is the framework's.
    counters: Tally[CounterKey] = field(default_factory=Tally)
    shuffled: Tally[str] = field(default_factory=Tally)  # bytes, by the node they came from
    located: "FileStatus | None" = None  # the input file, with its blocks
    fraction_done: float = 0.0
    beats: int = 0
    pending_records: Iterator[Any] = field(default_factory=lambda: iter(()))

    def count(self, group: str, name: str, amount: int = 1) -> None:
        """Add to a counter of the job's own."""
        key = str(group), str(name)
        if key not in self.counters and (
            len(self.counters) >= MAX_COUNTERS or max(map(len, key)) > MAX_NAME_LENGTH
        ):
            raise InvalidJob(
                f"A job may have {MAX_COUNTERS} counters, with names of {MAX_NAME_LENGTH} "
                f"characters; {key!r:.250} is past that. Count such things in its output."
            )
        self.counters[key] += operator.index(amount)
        self.beats += 1

    def progress(self) -> None:
        """Say that the task is alive, in the middle of a very slow record."""
        self.beats += 1

    def add(self, counter: Standard, amount: int) -> None:
        self.counters[counter.key] += amount
        self.beats += 1

    def activity(self) -> object:
        """Something that changes for as long as the task gets on. Any thread may ask."""
        return self.beats, self.status, operator.length_hint(self.pending_records)

    @contextmanager
    def current(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


def task_context() -> Context:
    """The context of the task that is running, for steps that are plain functions."""
    try:
        return _current.get()
    except LookupError:
        raise InvalidJob("task_context() works only inside a mapper or reducer.") from None

"""Count the matches of a regular expression, and list them with the most frequent first."""

import re
from collections.abc import Iterable

from minihadoop.mapreduce import steps
from minihadoop.mapreduce.api import Mapper, Pairs
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.job import Job


class Matches(Mapper):
    def __init__(self, pattern: re.Pattern[str], group: int) -> None:
        self.pattern, self.group = pattern, group

    def map(self, offset: int, line: str) -> Pairs:
        for match in self.pattern.finditer(line):
            if match[self.group] is not None:
                yield match[self.group], 1


def by_count(offset: int, line: str) -> Pairs:
    match, _, count = line.rpartition("\t")
    yield (-int(count), match), None


def count_first(key: tuple[int, str], values: Iterable[None]) -> Pairs:
    yield -key[0], key[1]


def jobs(pattern: str, group: int = 0, reducers: int = 1) -> tuple[Job, Job]:
    """Two jobs, as in Hadoop's example: the second sorts the first one's output."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InvalidJob(f"{pattern!r} is not a regular expression: {error}.") from None
    if not 0 <= group <= compiled.groups:
        raise InvalidJob(f"{pattern!r} has no group {group}.")
    search = Job(Matches(compiled, group), steps.sum, reducers=reducers, name="grep-search")
    return search, Job(by_count, count_first, reducers=reducers, total_order=True, name="grep-sort")

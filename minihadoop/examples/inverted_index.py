"""For each word, the files that it is in, and how often.

A secondary sort brings each word's files to the reducer in order, so it need not sort them.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

from minihadoop.mapreduce.api import Pairs
from minihadoop.mapreduce.context import task_context
from minihadoop.mapreduce.job import Job

WORD = re.compile(r"\w+(?:'\w+)*")

Posting = tuple[str, int]  # a file, and the times that a word is in it


def postings(offset: int, line: str) -> Pairs:
    file = task_context().input_file
    for word, count in Counter(WORD.findall(line.casefold())).items():
        yield (word, file), (file, count)


def add_up(found: Iterable[Posting]) -> list[Posting]:
    """One posting for each file. They come in the order of their files."""
    by_file = groupby(found, key=lambda posting: posting[0])
    return [(file, sum(count for _, count in same)) for file, same in by_file]


def combine(key: tuple[str, str], found: Iterable[Posting]) -> Pairs:
    for file, count in add_up(found):
        yield (key[0], file), (file, count)


def list_files(key: tuple[str, str], found: Iterable[Posting]) -> Pairs:
    yield key[0], ", ".join(f"{file}:{count}" for file, count in add_up(found))


def word_of(key: tuple[str, str]) -> str:
    return key[0]


def job(reducers: int = 1) -> Job:
    return Job(
        postings,
        list_files,
        combiner=combine,
        group_key=word_of,
        reducers=reducers,
        name="inverted index",
    )

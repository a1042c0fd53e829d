"""Count words, a batch of lines at a time."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from minihadoop.mapreduce import steps
from minihadoop.mapreduce.api import batch
from minihadoop.mapreduce.job import Job

# Punctuation goes, but for an apostrophe or hyphen inside a word.
_PUNCTUATION = r"[^\pL\pN\pM\s\v'’-]+"  # noqa: RUF001
_JOINERS = "'’-"  # noqa: RUF001


@batch
def count_words(offsets: Any, lines: Any) -> tuple[Any, Any]:
    """Words are what lies between ASCII white space."""
    return _tally(pc.ascii_split_whitespace(lines).flatten())


@batch
def fold(words: Any, counts: Any) -> tuple[Any, Any]:
    """Lower the case and drop punctuation."""
    plain = [
        word.decode(errors="replace").casefold()
        for word in words.view(pa.large_binary()).to_pylist()
    ]
    folded = pc.utf8_trim(pc.replace_substring_regex(pa.array(plain), _PUNCTUATION, ""), _JOINERS)
    kept = pc.not_equal(folded, "")
    return folded.filter(kept), counts.filter(kept)


def _tally(words: Any) -> tuple[Any, Any]:
    tally = words.value_counts()
    tally = tally.filter(pc.not_equal(tally.field("values"), ""))
    return tally.field("values"), tally.field("counts")


def job(reducers: int = 1, fold_case: bool = False) -> Job:
    mappers = [count_words, fold] if fold_case else [count_words]
    return Job(mappers, steps.sum, reducers=reducers, name="word count")

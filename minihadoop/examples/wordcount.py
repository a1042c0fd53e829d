"""Count words, a batch of lines at a time.

The steps import what needs Arrow themselves, which spares the submitter a fifth of a second.
"""

from typing import Any

from minihadoop.mapreduce import steps
from minihadoop.mapreduce.api import batch
from minihadoop.mapreduce.job import Job

# Punctuation goes, but for an apostrophe or hyphen inside a word.
_PUNCTUATION = r"[^\pL\pN\pM\s\v'’-]+"  # noqa: RUF001
_JOINERS = "'’-"  # noqa: RUF001


@batch
def count_words(offsets: Any, lines: Any) -> tuple[Any, Any]:
    """Words are what lies between ASCII white space."""
    from minihadoop.mapreduce.records.words import tally

    return tally(lines)


@batch
def fold(words: Any, counts: Any) -> tuple[Any, Any]:
    """Lower the case and drop punctuation."""
    import pyarrow as pa
    import pyarrow.compute as pc

    plain = [
        word.decode(errors="replace").casefold()
        for word in words.view(pa.large_binary()).to_pylist()
    ]
    folded = pc.utf8_trim(pc.replace_substring_regex(pa.array(plain), _PUNCTUATION, ""), _JOINERS)
    kept = pc.not_equal(folded, "")
    return folded.filter(kept), counts.filter(kept)


def job(reducers: int = 1, fold_case: bool = False) -> Job:
    mappers = [count_words, fold] if fold_case else [count_words]
    return Job(mappers, steps.sum, reducers=reducers, name="word count")

"""Hints for a mistyped name."""

import difflib
from collections.abc import Iterable


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """A sentence with the nearest of `choices`, or with all of them when none is near."""
    known = sorted(choices)
    if nearest := difflib.get_close_matches(name.lower(), known, n=1):
        return f"Did you mean `{nearest[0]}`?"
    return f"The choices are: {', '.join(known)}."

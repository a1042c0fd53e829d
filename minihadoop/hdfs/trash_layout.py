"""The names in a user's trash, on which clients and the NameNode agree.

Things are moved to `.Trash/Current` in the home folder. Now and then that becomes a checkpoint, by
being renamed to the time.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime

FOLDER = ".Trash"
CURRENT = "Current"

_FORMAT = "%y%m%d%H%M%S"
_CHECKPOINT = re.compile(r"(\d{12})(-\d+)?")


def checkpoint_name(now_s: float) -> str:
    return datetime.fromtimestamp(now_s, UTC).strftime(_FORMAT)


def is_expired(name: str, now_s: float, interval_s: float) -> bool:
    """False for a name that is no checkpoint's."""
    if match := _CHECKPOINT.fullmatch(name):
        with suppress(ValueError):  # twelve digits that are no date
            made = datetime.strptime(match[1], _FORMAT).replace(tzinfo=UTC)
            return now_s - made.timestamp() > interval_s + 1  # the name drops fractions
    return False

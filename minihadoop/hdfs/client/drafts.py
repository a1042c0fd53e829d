"""Local files that take their name only once they are whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO


@contextmanager
def drafted(path: str) -> Iterator[BinaryIO]:
    is_taken = os.path.lexists(path)
    if is_taken and os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as file:  # a pipe or device is written to, never replaced
            yield file
        return
    final = os.path.realpath(path) if is_taken else path
    draft = os.path.join(os.path.dirname(final), f".{os.urandom(6).hex()}._COPYING_")
    try:
        with open(draft, "xb") as file:
            yield file
        os.replace(draft, final)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError) and error.filename == draft:
            error.filename = path
        raise

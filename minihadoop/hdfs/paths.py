"""What a path may be."""

import re

from minihadoop.hdfs.errors import InvalidPath

MAX_NAME_BYTES = 255
MAX_PATH_LENGTH = 8000
MAX_DEPTH = 1000

HOMES = "/user"

_FORBIDDEN = re.compile(r"[:\0]|//|/\.\.?(?:/|\Z)|./\Z", re.DOTALL)


def split(path: str) -> list[str]:
    """The names in an absolute, normal path. Raises InvalidPath for anything else."""
    if len(path) > MAX_PATH_LENGTH:
        raise InvalidPath(f"A path may have {MAX_PATH_LENGTH} characters: {path[:60]!r}...")
    if not path.startswith("/") or _FORBIDDEN.search(path):
        raise InvalidPath(
            f"Invalid path name {path!r}: a path starts with '/', and its names are not empty, "
            "'.' or '..', and hold no ':' or NUL."
        )
    names = path[1:].split("/") if path != "/" else []
    if len(names) > MAX_DEPTH:
        raise InvalidPath(f"A path may be {MAX_DEPTH} folders deep: {path[:60]!r}...")
    if len(path) * 4 > MAX_NAME_BYTES:
        for name in names:
            if len(name.encode()) > MAX_NAME_BYTES:
                raise InvalidPath(f"A name may have {MAX_NAME_BYTES} bytes: {name[:60]!r}...")
    return names


def check(path: str) -> None:
    """As `split`, for a path that has not come through a message and may not be Unicode."""
    check_text(path)
    split(path)


def check_text(path: str) -> None:
    try:
        path.encode()
    except UnicodeEncodeError:
        raise InvalidPath(f"Invalid path name {path!r}: names must be UTF-8.") from None


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder != "/" else f"/{name}"


def home_of(user: str) -> str:
    return f"{HOMES}/{user}"

r"""Hadoop's path patterns: `*`, `?`, `[a-c]`, `[^a-c]`, `{one,two}` and `\` to escape."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Protocol

from minihadoop.common.errors import InvalidRequest
from minihadoop.common.text import common_prefix
from minihadoop.hdfs.client.status import FileStatus, Locations

MAX_ALTERNATIVES = 10_000

# One unit of a pattern: an escaped character, a character class, or a single character.
_TOKEN = re.compile(r"\\.|\[[!^]?(?:\\.|[^\]\\/])+\]|.", re.DOTALL)
_SPECIAL = re.compile(r"[*?\[\\]")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


class Browsable(Protocol):
    """What matching needs of a file system."""

    def resolve(self, path: str, /) -> str: ...
    def stat(self, path: str, /, *, locations: Locations) -> FileStatus: ...
    def listdir(self, path: str, /, *, locations: Locations, prefix: str) -> list[FileStatus]: ...


def glob(fs: Browsable, pattern: str, *, locations: Locations = False) -> list[FileStatus]:
    """What `pattern` matches, each once, sorted by path. A plain path matches itself or nothing.

    With `locations`, each file's status carries its blocks.
    """
    choices = [fs.resolve(choice) for choice in expand_braces(pattern)]
    # Every match begins with this, so no other name need be listed.
    start = common_prefix([_SPECIAL.split(c)[0] for c in choices])

    @cache
    def children(folder: str, is_last: bool) -> Sequence[FileStatus]:
        # A file that does not match need not be readable.
        wanted: Locations = "readable" if locations and is_last else False
        with suppress(FileNotFoundError, NotADirectoryError):
            listing = fs.listdir(folder or "/", locations=wanted, prefix=start[len(folder) + 1 :])
            return [child for child in listing if child.path != folder]  # a file lists itself
        return ()

    def matches(path: str) -> Iterator[FileStatus]:
        *parents, last = path.split("/")[1:]
        folders = [""]
        for part in parents:
            if is_pattern(part):
                wanted = _compile(part).fullmatch
                folders = [
                    child.path
                    for folder in folders
                    for child in children(folder, False)
                    if child.is_dir and wanted(child.name)
                ]
            else:
                folders = [f"{folder}/{unescape(part)}" for folder in folders]
        if is_pattern(last):
            wanted = _compile(last).fullmatch
            yield from (c for folder in folders for c in children(folder, True) if wanted(c.name))
            return
        for folder in folders:
            with suppress(FileNotFoundError, NotADirectoryError):
                yield fs.stat(f"{folder}/{unescape(last)}", locations=locations)

    found = {status.path: status for choice in choices for status in matches(choice)}
    for path, status in found.items() if locations is True else ():
        if status.size and not status.blocks:
            found[path] = fs.stat(path, locations=True)  # which says why it cannot be read
    return [found[path] for path in sorted(found)]


def split_paths(text: str) -> list[str]:
    """The paths in a comma-separated list. A comma inside braces, or escaped, separates nothing."""
    paths: list[list[str]] = [[]]
    depth = 0
    for token in _TOKEN.findall(text):
        depth = max(0, depth + (token == "{") - (token == "}"))
        if token == "," and not depth:
            paths.append([])
        else:
            paths[-1].append(token)
    return ["".join(path) for path in paths if path]


def is_pattern(text: str) -> bool:
    return any(token[0] in "*?[{" for token in _TOKEN.findall(text))


def escape(path: str) -> str:
    """The pattern that matches only `path`."""
    return re.sub(r"[\\*?\[\]{},]", r"\\\g<0>", path)


def unescape(pattern: str) -> str:
    return _ESCAPE.sub(r"\1", pattern)


def name_pattern(pattern: str, *, ignore_case: bool = False) -> re.Pattern[str]:
    """The expression whose `fullmatch` tells if one name fits `pattern`."""
    choices = "|".join(_compile(choice).pattern for choice in expand_braces(pattern))
    return re.compile(choices, re.DOTALL | (re.IGNORECASE if ignore_case else 0))


def expand_braces(pattern: str) -> list[str]:
    """The brace-free patterns that together mean `pattern`."""
    current = [""]  # the expansions of the alternative being read
    groups: list[tuple[list[str], list[str]]] = []  # per open brace: before it, and inside so far
    for token in _TOKEN.findall(pattern):
        if token == "{":
            groups.append((current, []))
            current = [""]
        elif token in ",}" and groups:
            before, inside = groups[-1]
            inside += current
            if len(before) * len(inside) > MAX_ALTERNATIVES:
                raise _illegal(pattern, f"it has more than {MAX_ALTERNATIVES} alternatives")
            current = [""]
            if token == "}":
                groups.pop()
                current = [start + choice for start in before for choice in inside]
        else:
            current = [text + token for text in current]
    if groups:
        raise _illegal(pattern, r"a { is not closed; write \{ for the character itself")
    return current


def _compile(pattern: str) -> re.Pattern[str]:
    runs = [""]  # what stands between the stars
    for token in _TOKEN.findall(pattern):
        if token == "*":
            runs.append("")
        elif token == "[":
            raise _illegal(pattern, r"a [ is not closed; write \[ for the character itself")
        else:
            runs[-1] += _translate(token)
    # A middle run takes its first fit and is never tried again, so matching stays linear.
    middle = "".join(f"(?>.*?{run})" for run in runs[1:-1])
    try:
        return re.compile(runs[0] + middle + (f".*{runs[-1]}" if runs[1:] else ""), re.DOTALL)
    except re.error as error:
        raise _illegal(pattern, error.msg) from None


def _translate(token: str) -> str:
    if token == "?":
        return "."
    if token[0] != "[":
        return re.escape(token[-1])
    negated = token[1] in "!^" and len(token) > 3
    members = re.findall(r"\\.|.", token[1 + negated : -1], re.DOTALL)
    body = "".join(member if member == "-" else re.escape(member[-1]) for member in members)
    return f"[{'^' * negated}{body}]"


def _illegal(pattern: str, reason: str) -> InvalidRequest:
    return InvalidRequest(f"Illegal file pattern: `{pattern}': {reason}")

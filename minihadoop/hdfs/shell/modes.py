"""The modes that `-chmod` takes: `644`, `1777`, `u+x,go-w`, `a+rX`."""

import re
from collections.abc import Callable

from minihadoop.hdfs.shell.command import UsageError

_OCTAL = re.compile(r"\+?([01]?[0-7]{3})")
_CLAUSE = re.compile(r"([ugoa]*)[+=-]*([+=-])([rwxXt]+)")
_WHO = {"u": 0o700, "g": 0o070, "o": 0o1007, "a": 0o1777}
_WHAT = {"r": 0o444, "w": 0o222, "x": 0o111, "t": 0o1000}


def parse_mode(text: str) -> Callable[[int, bool], int]:
    """The function from a path's mode, and whether it is a folder, to its new mode."""
    if octal := _OCTAL.fullmatch(text.strip()):
        return lambda old, is_dir: int(octal[1], 8)
    matches = [_CLAUSE.fullmatch(clause.strip()) for clause in text.rstrip(", ").split(",")]
    if not all(matches):
        raise UsageError(f"chmod : mode '{text}' does not match the expected pattern.")
    clauses = [match.groups() for match in matches if match]

    def change(old: int, is_dir: bool) -> int:
        what = _WHAT | {"X": 0o111 if is_dir or old & 0o111 else 0}
        mode = old
        for who, operator, letters in clauses:
            scope = _union(_WHO, who or "a")
            bits = scope & _union(what, letters)
            if operator == "=":
                mode &= ~(scope & 0o777)
            mode = mode & ~bits if operator == "-" else mode | bits
        return mode

    return change


def _union(bits: dict[str, int], letters: str) -> int:
    union = 0
    for letter in letters:
        union |= bits[letter]
    return union

"""Java's properties files, which keep Spark's settings and its secret off command lines."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

_LINE = re.compile(r"((?:\\.|[^\s=:\\])*)\s*[=:]?\s*(.*)", re.ASCII)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


def read(path: Path) -> dict[str, str]:
    properties, line = {}, ""
    for part in [*path.read_text("utf-8-sig", errors="replace").split("\n"), ""]:
        line += part.lstrip()
        if line.startswith(("#", "!")):
            line = ""
        elif (len(line) - len(line.rstrip("\\"))) % 2:
            line = line[:-1]
        elif line and (match := _LINE.match(line)):
            properties[_unescape(match[1])] = _unescape(match[2].rstrip())
            line = ""
    return properties


def write(path: Path, properties: Mapping[str, str]) -> None:
    """Only its owner can read the file."""
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.writelines(f"{_escape(key)}={_escape(value)}\n" for key, value in properties.items())


def _escape(text: str) -> str:
    def units(match: re.Match[str]) -> str:
        return "\\u" + match[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).replace(" ", "\\u")

    return re.sub(r"[^\w./,-]+", units, text, flags=re.ASCII)


def _unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if code[1:] else _CONTROLS.get(code, code)

    halves = _ESCAPE.sub(character, text)  # Java writes the rarer characters as two
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

"""Commands that show what is there: ls, find, stat, test, checksum."""

import re
import time
from collections.abc import Callable
from functools import cache
from typing import Literal

from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.client.glob import is_pattern, name_pattern
from minihadoop.hdfs.shell.command import Options, UsageError, command
from minihadoop.hdfs.shell.formats import permissions, size
from minihadoop.hdfs.shell.places import Item
from minihadoop.hdfs.shell.session import Shell


@command(
    "ls",
    "[-C] [-d] [-h] [-q] [-R] [-t] [-S] [-r] [-u] [-e] [<path> ...]",
    flags="C d h q R t S r u e",
    least=0,
)
def ls(shell: Shell, options: Options, operands: list[str]) -> None:
    """List folders and files. With no path, list your home folder.

    -C  paths only              -t  newest first
    -d  the folder itself       -S  largest first
    -h  sizes as 1.5 K, 2 M     -r  in reverse order
    -R  everything below        -u  access times, not modification times
    -q  ? for what is not printable
    -e  how the data is protected, which is always `Replicated`
    """
    listing = _Listing(shell, options)

    def show(item: Item) -> None:
        if not item.is_dir or "d" in options:
            listing.widen([item])
            rows = [item]
        elif "R" in options:
            for below in shell.walk(listing.children(item), listing.children):
                listing.show(below)
            return
        elif (rows := listing.children(item)) and "C" not in options:
            shell.say(f"Found {len(rows)} items")
        for row in rows:
            listing.show(row)

    shell.each(shell.items(operands or ["."]), show)


class _Listing:
    """Rows whose columns widen as wider values come, and never narrow."""

    def __init__(self, shell: Shell, options: Options) -> None:
        self._shell = shell
        self._options = options
        self._owner_width = self._group_width = 0
        self._size_width = 10
        self._date = cache(lambda second: time.strftime("%Y-%m-%d %H:%M", time.localtime(second)))

    def children(self, folder: Item) -> list[Item]:
        items = folder.children()
        backwards = "r" in self._options
        if "t" in self._options:
            items.sort(key=self._time, reverse=not backwards)
        elif "S" in self._options:
            items.sort(key=lambda item: item.status.size, reverse=not backwards)
        elif backwards:
            items.reverse()
        self.widen(items)
        return items

    def widen(self, items: list[Item]) -> None:
        statuses = [item.status for item in items]
        self._owner_width = max([self._owner_width, *{len(each.owner) for each in statuses}])
        self._group_width = max([self._group_width, *{len(each.group) for each in statuses}])
        largest = max([0, *(each.size for each in statuses)])
        self._size_width = max(self._size_width, len(str(largest)))

    def show(self, item: Item) -> None:
        status, path = item.status, item.shown
        if "q" in self._options:
            path = "".join(c if c.isprintable() else "?" for c in path)
        if "C" in self._options:
            self._shell.say(path)
            return
        kind, replication = ("d", "-") if status.is_dir else ("-", str(status.replication))
        self._shell.say(
            f"{kind}{permissions(status.mode)} {replication.rjust(3)} "
            f"{status.owner.ljust(self._owner_width)} {status.group.ljust(self._group_width)} "
            f"{'Replicated ' if 'e' in self._options else ''}"
            f"{size(status.size, 'h' in self._options).rjust(self._size_width)} "
            f"{self._date(self._time(item) // 1)} {path}"
        )

    def _time(self, item: Item) -> float:
        return item.status.atime if "u" in self._options else item.status.mtime


@command("find", "<path> ... <expression> ...", flags="L H", dashed_operands=True)
def find(shell: Shell, options: Options, operands: list[str]) -> None:
    """Print the paths, at or below each <path>, that pass every test in the expression.

    -name PATTERN, -iname PATTERN  the last part of the path fits, with or without regard to case
    -print, -print0                print the path and a line end (the default), or a zero byte
    -a, -and                       joins two tests, as does a space
    """
    start = next((i for i, word in enumerate(operands) if word.startswith("-")), len(operands))

    def printer(end: str) -> Callable[[Item], bool]:
        def print_path(item: Item) -> bool:
            shell.say(item.shown, end)
            return True

        return print_path

    def name_test(pattern: re.Pattern[str]) -> Callable[[Item], bool]:
        return lambda item: bool(pattern.fullmatch(item.name))

    steps: list[Callable[[Item], bool]] = []
    prints = False
    words = iter(operands[start:])
    for word in words:
        if word in ("-name", "-iname"):
            if (pattern := next(words, None)) is None:
                raise UsageError(f"{word} needs a pattern")
            steps.append(name_test(name_pattern(pattern, ignore_case=word == "-iname")))
        elif word in ("-print", "-print0"):
            steps.append(printer("\n" if word == "-print" else "\0"))
            prints = True
        elif word not in ("-a", "-and"):
            raise InvalidRequest(f"Unexpected argument: {word}")
    if not prints:
        steps.append(printer("\n"))
    everything = shell.walk(shell.items(operands[:start] or ["."]))
    shell.each(everything, lambda item: all(step(item) for step in steps))


@command("stat", "[format] <path> ...")
def stat(shell: Shell, options: Options, operands: list[str]) -> None:
    """Print facts about each path, in the given format (default %y).

    %a %A  mode, in octal or letters   %n     name
    %b     size in bytes               %o %r  block size, replication
    %F     type                        %u %g  owner, group
    %x %y  access or modification time in UTC; %X %Y give milliseconds since 1970
    """
    template = operands.pop(0) if "%" in operands[0] else "%y"
    if not operands:
        raise UsageError("Not enough arguments: expected 1 but got 0")

    def show(item: Item) -> None:
        status = item.status
        facts = {
            "a": f"{status.mode:o}",
            "A": permissions(status.mode),
            "b": status.size,
            "F": "directory" if item.is_dir else "regular file",
            "g": status.group,
            "n": item.name,
            "o": status.block_size,
            "r": status.replication,
            "u": status.owner,
        }
        for letter, seconds in (("x", status.atime), ("y", status.mtime)):
            facts[letter] = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(seconds))
            facts[letter.upper()] = round(seconds * 1000)
        shell.say(re.sub("(?s)%(.?)", lambda code: str(facts.get(code[1], code[1])), template))

    shell.each(shell.items(operands), show)


def _may(access: Literal["r", "w"]) -> Callable[[Item], bool]:
    return lambda item: item.fs.access(item.path, access)


_TESTS: dict[str, Callable[[Item], bool]] = {
    "e": lambda item: True,
    "d": lambda item: item.is_dir,
    "f": lambda item: not item.is_dir,
    "s": lambda item: item.status.size > 0,
    "z": lambda item: item.status.size == 0,
    "r": _may("r"),
    "w": _may("w"),
}


@command("test", "-[defswrz] <path>", flags=" ".join(_TESTS), most=1)
def test(shell: Shell, options: Options, operands: list[str]) -> None:
    """Exit with 0 if the path exists and passes the test, else with 1.

    -e  exists       -s  is not empty   -r  you may read it
    -d  is a folder  -z  is empty       -w  you may write it
    -f  is a file
    """
    if len(options) != 1:
        raise UsageError("Only one test flag is allowed" if options else "No test flag given")
    items = shell.items(operands) if is_pattern(operands[0]) else shell.matches(operands[0])
    if not (items and all(map(_TESTS[next(iter(options))], items))):
        shell.failures += 1


@command("checksum", "[-v] <src> ...", flags="v")
def checksum(shell: Shell, options: Options, operands: list[str]) -> None:
    """Print each file's checksum, which depends on its bytes and its block size.

    -v  also print the block size
    """

    def show(item: Item) -> None:
        item.require_file()
        columns = [item.shown, "NONE", ""]
        if isinstance(item.fs, FileSystem):
            found = item.fs.checksum(item.path)
            columns[1:] = found.algorithm, found.digest.hex()
        if "v" in options:
            columns.append(f"BlockSize={item.status.block_size}")
        shell.say("\t".join(filter(None, columns)))

    shell.each(shell.items(operands), show)

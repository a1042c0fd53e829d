"""Commands that copy and move: put, get, cp, mv, appendToFile, getmerge."""

import errno
import os
import select
import sys
from collections.abc import Iterator

from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs.client.changes import Change, rename
from minihadoop.hdfs.shell.command import Options, command
from minihadoop.hdfs.shell.places import Item, Place
from minihadoop.hdfs.shell.read_ahead import read_ahead
from minihadoop.hdfs.shell.reading import cat
from minihadoop.hdfs.shell.session import Shell
from minihadoop.hdfs.shell.transfer import Pair, Transfer

_THREADS = "[-t <thread count>] [-q <thread pool queue size>]"
_CHUNK = 1 << 20
_PAUSE_S = 1.0


@command(
    "put copyFromLocal",
    f"[-f] [-p] [-l] [-d] {_THREADS} <localsrc> ... <dst>",
    flags="f p l d",
    valued="t q",
)
def put(shell: Shell, options: Options, operands: list[str]) -> None:
    """Copy local files and folders to the cluster. A <localsrc> of - is standard input.

    -f  replace files that exist
    -p  keep times, mode and, where you may, owner
    -d  let readers see standard input as it arrives, not only once it has ended
    -l, -t, -q  have no effect: copies are always durable, and run side by side
    """
    destination = _Destination(shell, operands)
    transfer = Transfer(shell, overwrite="f" in options, preserve="top" * ("p" in options))
    if destination.sources == ["-"]:
        target = destination.target("-", overwrite="f" in options)
        transfer.stream(_standard_input(), target, direct="d" in options)
    else:
        transfer.copy(destination.pairs(local=True, overwrite="f" in options))


@command("moveFromLocal", "[-f] [-p] [-l] [-d] <localsrc> ... <dst>", flags="f p l d")
def move_from_local(shell: Shell, options: Options, operands: list[str]) -> None:
    """As -put, then delete the local copy. If a copy fails, nothing is deleted."""
    pairs = _Destination(shell, operands).pairs(local=True, overwrite="f" in options)
    failures_before = shell.failures
    Transfer(shell, overwrite="f" in options, preserve="top" * ("p" in options)).copy(pairs)
    if shell.failures == failures_before:
        sources = (source for source, _ in pairs)
        shell.each(sources, lambda source: source.fs.delete(source.path, recursive=True))


@command(
    "get copyToLocal",
    f"[-f] [-p] [-crc] [-ignoreCrc] {_THREADS} <src> ... <localdst>",
    flags="f p crc ignoreCrc",
    valued="t q",
)
def get(shell: Shell, options: Options, operands: list[str]) -> None:
    """Copy files and folders to the local disk. A <localdst> of - is standard output.

    -f  replace files that exist
    -p  keep times, mode and, where you may, owner
    -crc, -ignoreCrc, -t, -q  have no effect: checksums are always verified, and never stored
    """
    if operands[1:] and operands[-1] == "-":
        cat(shell, {}, operands[:-1])
        return
    pairs = _Destination(shell, operands, local=True).pairs(overwrite="f" in options)
    Transfer(shell, overwrite="f" in options, preserve="top" * ("p" in options)).copy(pairs)


@command(
    "cp",
    f"[-f] [-p | -p[topax]] [-d] {_THREADS} <src> ... <dst>",
    flags="f d p[topax]*",
    valued="t q",
    least=2,
)
def cp(shell: Shell, options: Options, operands: list[str]) -> None:
    """Copy files and folders.

    -f  replace files that exist
    -p  keep times, owner and mode; -pt, -po and -pp keep one each, and combine as in -ptp
    -d, -t, -q  have no effect
    """
    preserve = "".join(flag[1:] or "top" for flag in options if flag.startswith("p"))
    pairs = _Destination(shell, operands).pairs(overwrite="f" in options)
    Transfer(shell, overwrite="f" in options, preserve=preserve.replace("a", "p")).copy(pairs)


@command("mv", "<src> ... <dst>", least=2)
def mv(shell: Shell, options: Options, operands: list[str]) -> None:
    """Rename a file or folder, or move several into a folder. Nothing is ever replaced."""

    def plan(pair: Pair) -> Change | None:
        source, target = pair
        return None if source.is_local or target.is_local else rename(source.path, target.path)

    def move(pair: Pair) -> None:
        source, target = pair
        if source.fs is not target.fs:
            raise source.error(errno.EXDEV, "Does not match target filesystem")
        if target.find():
            raise target.error(errno.EEXIST)
        source.fs.rename(source.path, target.path)

    pairs = _Destination(shell, operands).pairs(overwrite=False, to_read=False)
    shell.change_each(pairs, plan, move)


@command("appendToFile", "[-n] <localsrc> ... <dst>", flags="n")
def append_to_file(shell: Shell, options: Options, operands: list[str]) -> None:
    """Add local files to the end of <dst>, which is made if missing. - is standard input.

    -n  has no effect
    """
    *names, last = operands
    if not names:
        raise InvalidRequest("missing destination argument")
    if "-" in names and len(names) > 1:
        raise InvalidRequest("stdin (-) must be the sole input argument when present")
    target = _only(shell.places(last), last)
    sources = [] if names == ["-"] else shell.items(names, local=True)
    shell.each(sources, Item.require_file)
    if isinstance(target, Item):
        target.require_file()
    if not shell.failures:
        chunks = (c for item in sources for c in item.chunks()) if sources else _standard_input()
        Transfer(shell).append(chunks, target, sources)


@command(
    "getmerge", "[-nl] [-skip-empty-file] <src> <localdst>", flags="nl skip-empty-file", least=2
)
def getmerge(shell: Shell, options: Options, operands: list[str]) -> None:
    """Join the files in <src>, in order of their names, into one local file.

    -nl               add a line end after each file
    -skip-empty-file  but not after an empty one
    """
    target = shell.place(operands[-1], local=True)
    target.require_parent()
    if existing := target.find():
        existing.require_file()
    files: list[Item] = []
    for item in shell.items(operands[:-1], to_read=True):
        files += [f for f in item.children("readable") if not f.is_dir] if item.is_dir else [item]
    if shell.failures:
        return

    def chunks() -> Iterator[bytes | memoryview]:
        for file, content in zip(files, read_ahead(files), strict=True):
            yield from content
            if "nl" in options and (file.status.size or "skip-empty-file" not in options):
                yield b"\n"

    Transfer(shell, overwrite=True).stream(chunks(), target, files)


class _Destination:
    """The last operand of a copy or move, and where it puts each source."""

    def __init__(self, shell: Shell, operands: list[str], *, local: bool = False) -> None:
        self._shell = shell
        self.sources = operands[:-1] or operands
        self._typed = operands[-1] if operands[1:] else "."
        if local:
            place = shell.place(self._typed, local=True)
        else:
            place = _only(shell.places(self._typed), self._typed)
        self._place = place if isinstance(place, Item) else place.find_or_make() or place

    def pairs(self, *, overwrite: bool, local: bool = False, to_read: bool = True) -> list[Pair]:
        sources = self._shell.items(self.sources, local=local, to_read=to_read)
        if len(sources) > 1:
            if not isinstance(self._place, Item):
                raise self._place.error(errno.ENOENT)
            self._place.require_folder()
        pairs = [(source, self.target(source.name, overwrite=overwrite)) for source in sources]
        by_target: dict[str, Pair] = {}
        for source, target in pairs:
            with self._shell.reporting():
                _require_apart(source, target)
                if target.path in by_target:
                    raise target.error(errno.EEXIST, "Two of the sources have this name")
                by_target[target.path] = source, target
        return list(by_target.values())

    def target(self, name: str, *, overwrite: bool) -> Place:
        place = self._place
        if not isinstance(place, Item):
            if self._typed.endswith("/"):
                raise FileNotFoundError(
                    errno.ENOENT, f"No such file or directory: `{place.uri}'", self._typed
                )
            place.require_parent()
        elif place.is_dir:
            return place.child(name) if name else place
        elif not overwrite:
            raise place.error(errno.EEXIST)
        return place


def _require_apart(source: Item, target: Place) -> None:
    if source.contains(target):
        fault = "are identical" if source.path == target.path else "is a subdirectory of itself"
        raise InvalidRequest(f"`{source.shown}' to `{target.shown}': {fault}")


def _only(places: list[Place], operand: str) -> Place:
    if len(places) > 1:
        raise InvalidRequest(f"`{operand}': Too many matches")
    return places[0]


def _standard_input() -> Iterator[bytes]:
    """What comes, and an empty chunk whenever nothing has come for a second."""
    if sys.stdin is None:
        raise InvalidRequest("Standard input is closed. Pipe something in, or name a file.")
    descriptor = sys.stdin.fileno()
    while True:
        if not select.select([descriptor], [], [], _PAUSE_S)[0]:
            yield b""
        if not (chunk := os.read(descriptor, _CHUNK)):
            return
        yield chunk

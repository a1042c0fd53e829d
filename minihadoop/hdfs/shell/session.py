"""One run of a command: its file systems, its output, and whether anything failed."""

import errno
import os
import posixpath
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from minihadoop.common.errors import ConfigError, InvalidRequest, MiniHadoopError, Retriable
from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.client.batches import BATCH_FILES
from minihadoop.hdfs.client.changes import Change
from minihadoop.hdfs.client.glob import escape, glob, is_pattern, unescape
from minihadoop.hdfs.client.status import Locations
from minihadoop.hdfs.shell.command import UsageError
from minihadoop.hdfs.shell.local import LocalFileSystem
from minihadoop.hdfs.shell.places import Item, Place, Store, describe, split_uri
from minihadoop.hdfs.shell.settings import Settings

_THREADS = 16
_BUFFER_SIZE = 64 << 10

T = TypeVar("T")
Advance = Callable[[int], None]
# Given a label and the total size if known, shows the progress of a transfer.
Progress = Callable[[str, int | None], AbstractContextManager[Advance]]


class Shell:
    def __init__(self, name: str, settings: Settings, progress: Progress) -> None:
        self.name = name
        self.settings = settings
        self._progress = progress
        self.local = LocalFileSystem()
        self.failures = 0
        # Not sys.stdout, which PYTHONUNBUFFERED would make write every line by itself.
        output = os.dup(sys.stdout.fileno()) if sys.stdout else os.devnull
        self.out = open(output, "wb", _BUFFER_SIZE)  # noqa: SIM115
        self._is_abandoned = False  # tells transfers on other threads of a Ctrl-C

    @cached_property
    def cluster(self) -> FileSystem:
        return FileSystem()

    def close(self) -> None:
        if "cluster" in vars(self):
            self.cluster.close()
        self.out.close()

    def say(self, line: str, end: str = "\n") -> None:
        self.out.write((line + end).encode(errors="surrogateescape"))

    def warn(self, line: str) -> None:
        self.out.flush()  # so that the two streams keep their order on a terminal
        sys.stderr.write(line + "\n")

    def confirm(self, question: str) -> bool:
        self.warn(f"{question} (Y or N)")
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def fail(self, error: Exception) -> None:
        self.failures += 1
        self.warn(f"{self.name}: {describe(error)}")

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Report the failure of one path, and go on. One that would fail them all passes."""
        try:
            yield
        except (BrokenPipeError, ConfigError, Retriable):
            raise
        except (OSError, MiniHadoopError) as error:
            self.fail(error)

    @contextmanager
    def progress(self, sources: Sequence[Item]) -> Iterator[Advance]:
        """Show the progress of reading `sources`. They are measured only if someone watches."""
        total = None
        if sources and sys.stderr.isatty():
            with suppress(OSError):
                total = sum(item.summary().size for item in sources)
        with self._progress(sources[0].shown if len(sources) == 1 else self.name, total) as show:

            def advance(count: int) -> None:
                if self._is_abandoned:
                    raise InterruptedError
                show(count)

            yield advance

    def layout(self, place: Place) -> dict[str, Any]:
        """What `-D` asked of new files, as arguments for the file system of `place`."""
        if place.fs is self.local:
            return {}
        return {"replication": self.settings.replication, "block_size": self.settings.block_size}

    def place(self, operand: str, *, local: bool = False) -> Place:
        """The path that `operand` names, taken literally. `local` decides where a bare one is."""
        if not operand:
            raise UsageError("Can not create a Path from an empty string")
        scheme, prefix, path = split_uri(operand)
        default_scheme, default_prefix, _ = split_uri(self.settings.default_fs)
        if not scheme:
            scheme = "file" if local else default_scheme
        fs = self._store(scheme)
        shown = prefix + posixpath.normpath(_single_slash(path or "/"))
        if fs is self.local:
            return Place(fs, fs.resolve(path or "/"), shown)
        if default_scheme == scheme and not prefix:
            fs.resolve(f"{default_prefix}/")  # refuses the address of another cluster
        return Place(fs, fs.resolve(shown), shown)

    def matches(self, operand: str, *, local: bool = False, to_read: bool = False) -> list[Item]:
        """What a path or a pattern names. A local name that exists is never taken as a pattern.

        With `to_read`, files come with their locations, which spares a call for each.
        """
        locations: Locations = "readable" if to_read else False
        place = self.place(operand, local=local)
        if local and (item := place.find()):
            return [item]
        _, prefix, path = split_uri(place.shown)
        if not is_pattern(path):
            place = self.place(unescape(operand), local=local)
            item = place.find_or_make() if path == "." else place.find(locations)
            return [item] if item else []
        # Matches are shown as the pattern was written: relative, absolute or as URIs.
        base = place.fs.resolve(".")
        is_absolute = path.startswith(("/", "{/"))
        pattern = path if is_absolute else f"{escape(base)}/{path}"
        below_base = posixpath.join(base, "")

        def shown(match: str) -> str:
            if is_absolute:
                return prefix + match
            is_below = match.startswith(below_base)
            return match[len(below_base) :] if is_below else posixpath.relpath(match, base)

        found = glob(place.fs, pattern, locations=locations)
        return [Item(place.fs, status.path, shown(status.path), status) for status in found]

    def items(
        self, operands: Iterable[str], *, local: bool = False, to_read: bool = False
    ) -> list[Item]:
        """All that `operands` match. Each that matches nothing is reported."""
        items: list[Item] = []
        for operand in operands:
            with self.reporting():
                found = self.matches(operand, local=local, to_read=to_read)
                items += found or _raise_missing(operand)
        return items

    def places(self, operand: str) -> list[Place]:
        """What `operand` matches, or else the path to be made."""
        if found := self.matches(operand):
            return list(found)
        if is_pattern(split_uri(operand)[2]):
            _raise_missing(operand)
        return [self.place(unescape(operand))]

    def each(self, items: Iterable[T], action: Callable[[T], object]) -> None:
        for item in items:
            with self.reporting():
                action(item)

    def in_bulk(
        self, items: Iterable[T], plan: Callable[[T], Change | None]
    ) -> Iterator[tuple[T, bool]]:
        """Make the changes that `plan` gives, many to a call. Yields each item, and whether its
        change was made. The caller then does the others alone, and so learns what is wrong."""
        for batch in in_batches(items):
            changes = list(map(plan, batch))
            planned = [change for change in changes if change is not None]
            made = iter(self.cluster.try_each(planned) if planned else ())
            yield from zip(batch, [c is not None and next(made) for c in changes], strict=True)

    def change_each(
        self, items: Iterable[T], plan: Callable[[T], Change | None], alone: Callable[[T], object]
    ) -> None:
        self.each((item for item, made in self.in_bulk(items, plan) if not made), alone)

    def side_by_side(self, items: Iterable[T], action: Callable[[T], object]) -> None:
        """As `each`, on threads."""
        pool = ThreadPoolExecutor(_THREADS)
        try:
            self.each([pool.submit(action, item) for item in items], Future.result)
        except BaseException:
            self._is_abandoned = True
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def walk(
        self, items: Iterable[Item], children: Callable[[Item], list[Item]] = Item.children
    ) -> Iterator[Item]:
        """`items` and all below them, each folder before what it holds."""
        pending = list(items)[::-1]
        while pending:
            yield (item := pending.pop())
            if item.is_dir:
                with self.reporting():
                    pending += reversed(children(item))

    def levels(self, items: list[Item]) -> Iterator[list[Item]]:
        """`items`, then what they hold, and so on. Each level is listed only when it is taken."""
        while items:
            yield items
            folders, items = [item for item in items if item.is_dir], []
            for folder in folders:
                with self.reporting():
                    items += folder.children()

    def _store(self, scheme: str) -> Store:
        if scheme == "file":
            return self.local
        if scheme in ("", "hdfs", "minihadoop"):
            return self.cluster
        raise InvalidRequest(f'No FileSystem for scheme "{scheme}". Use hdfs:// or file://.')


def in_batches(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, BATCH_FILES)):
        yield batch


def _single_slash(path: str) -> str:
    return "/" + path.lstrip("/") if path.startswith("/") else path


def _raise_missing(operand: str) -> list[Item]:
    raise FileNotFoundError(errno.ENOENT, "No such file or directory", operand)

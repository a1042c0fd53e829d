"""One run of a command: its file systems, its output, and whether anything failed."""

import errno
import posixpath
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from typing import Any, TypeVar

from minihadoop.common.errors import ConfigError, InvalidRequest, MiniHadoopError, Retriable
from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.client.glob import escape, glob, is_pattern, unescape
from minihadoop.hdfs.shell.command import UsageError
from minihadoop.hdfs.shell.local import LocalFileSystem
from minihadoop.hdfs.shell.places import Item, Place, Store, describe, split_uri
from minihadoop.hdfs.shell.settings import Settings

_THREADS = 16

T = TypeVar("T")
R = TypeVar("R")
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
        self._is_abandoned = False  # tells transfers on other threads of a Ctrl-C

    @cached_property
    def cluster(self) -> FileSystem:
        return FileSystem()

    def close(self) -> None:
        if "cluster" in vars(self):
            self.cluster.close()

    def say(self, line: str, end: str = "\n") -> None:
        self.write((line + end).encode(errors="surrogateescape"))

    def write(self, data: bytes | memoryview) -> None:
        sys.stdout.buffer.write(data)

    def warn(self, line: str) -> None:
        sys.stdout.flush()  # so that the two streams keep their order on a terminal
        print(line, file=sys.stderr)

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
                total = sum(
                    item.fs.summary(item.path).size if item.is_dir else item.status.size
                    for item in sources
                )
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

    def matches(self, operand: str, *, local: bool = False) -> list[Item]:
        """What a path or a pattern names. A local name that exists is never taken as a pattern."""
        place = self.place(operand, local=local)
        if local and (item := place.find()):
            return [item]
        _, prefix, path = split_uri(place.shown)
        if not is_pattern(path):
            place = self.place(unescape(operand), local=local)
            item = place.find_or_make() if path == "." else place.find()
            return [item] if item else []
        # Matches are shown as the pattern was written: relative, absolute or as URIs.
        base = place.fs.resolve(".")
        is_absolute = path.startswith(("/", "{/"))
        return [
            Item(
                place.fs,
                status.path,
                prefix + status.path if is_absolute else posixpath.relpath(status.path, base),
                status,
            )
            for status in glob(place.fs, path if is_absolute else f"{escape(base)}/{path}")
        ]

    def items(self, operands: Iterable[str], *, local: bool = False) -> list[Item]:
        """All that `operands` match. Each that matches nothing is reported."""
        items: list[Item] = []
        for operand in operands:
            with self.reporting():
                items += self.matches(operand, local=local) or _raise_missing(operand)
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

    def side_by_side(
        self, items: Iterable[T], action: Callable[[T], R], then: Callable[[R], object] = id
    ) -> None:
        """As `each`, on threads, so that changes share the NameNode's syncs. `then` is in order."""
        pool = ThreadPoolExecutor(_THREADS)
        try:
            outcomes = [pool.submit(action, item) for item in items]
            self.each(outcomes, lambda outcome: then(outcome.result()))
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

    def _store(self, scheme: str) -> Store:
        if scheme == "file":
            return self.local
        if scheme in ("", "hdfs", "minihadoop"):
            return self.cluster
        raise InvalidRequest(f'No FileSystem for scheme "{scheme}". Use hdfs:// or file://.')


def _single_slash(path: str) -> str:
    return "/" + path.lstrip("/") if path.startswith("/") else path


def _raise_missing(operand: str) -> list[Item]:
    raise FileNotFoundError(errno.ENOENT, "No such file or directory", operand)

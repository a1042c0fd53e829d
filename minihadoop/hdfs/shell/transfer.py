"""Moving the bytes of a copy, by the fastest way between its two file systems."""

import errno
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs.shell.places import Item, Place
from minihadoop.hdfs.shell.session import Advance, Shell

Chunks = Iterable[bytes | memoryview]
Pair = tuple[Item, Place]

_SMALL_FILE = 1 << 20
# With more targets than this, listing their folder is cheaper than asking about each.
_FEW = 8


class Transfer:
    """`preserve` holds Hadoop's letters: t for times, o for the owner, p for the mode."""

    def __init__(self, shell: Shell, *, overwrite: bool = False, preserve: str = "") -> None:
        self._shell = shell
        self._overwrite = overwrite
        self._preserve = preserve

    def copy(self, pairs: list[Pair]) -> None:
        """Copy each source to exactly its target. A folder is merged into one that exists."""
        shell = self._shell
        work = list(self._resolve_conflicts(pairs))
        uploads = [pair for pair in work if pair[0].fs is shell.local is not pair[1].fs]
        downloads = [pair for pair in work if pair[1].fs is shell.local is not pair[0].fs]
        with shell.progress([source for source, _ in work]) as advance:
            if uploads:
                shell.cluster.put_many(
                    [(source.path, target.path) for source, target in uploads],
                    overwrite=self._overwrite,
                    progress=advance,
                    **shell.layout(uploads[0][1]),
                )
            shell.side_by_side(downloads, lambda pair: self._download(*pair, advance))
            self._copy_within([pair for pair in work if pair[0].fs is pair[1].fs], advance)
        if self._preserve:
            # Children first: a folder's mode may shut them in.
            for source, target in reversed(list(self._walk(work))):
                with shell.reporting():
                    self._copy_attributes(source, target)

    def stream(
        self, chunks: Chunks, target: Place, sources: Sequence[Item] = (), *, direct: bool = False
    ) -> None:
        """Make `target` of `chunks`, which come from `sources`."""
        if existing := target.find():
            self._check_replaceable(existing, by_folder=False)
        with self._shell.progress(sources) as advance:
            self._write(chunks, target, advance, atomic=not direct)

    def append(self, chunks: Chunks, target: Place, sources: Sequence[Item]) -> None:
        with self._shell.progress(sources) as advance:
            self._write(chunks, target, advance, atomic=False, mode="ab")

    def _resolve_conflicts(self, pairs: list[Pair]) -> Iterator[Pair]:
        """Pairs whose target is absent, or a file to replace. The rest are reported."""

        @cache
        def names_in(folder: Place) -> set[str]:
            return {status.name for status in folder.fs.listdir(folder.path)}

        for source, target in pairs:
            with self._shell.reporting():
                is_absent = len(pairs) > _FEW and target.name not in names_in(target.parent())
                existing = None if is_absent else target.find()
                if existing and existing.is_dir and source.is_dir:
                    below = [(child, target.child(child.name)) for child in source.children()]
                    yield from self._resolve_conflicts(below)
                    continue
                if existing:
                    self._check_replaceable(existing, by_folder=source.is_dir)
                yield source, target

    def _check_replaceable(self, existing: Item, *, by_folder: bool) -> None:
        if by_folder:
            existing.require_folder()
        if not self._overwrite:
            raise existing.error(errno.EEXIST)
        existing.require_file()

    def _download(self, source: Item, target: Place, advance: Advance) -> None:
        self._shell.cluster.get(
            source.path, target.path, overwrite=self._overwrite, progress=advance
        )

    def _copy_within(self, pairs: list[Pair], advance: Advance) -> None:
        shell = self._shell
        small: list[Pair] = []
        large: list[Pair] = []
        for source, target in self._walk(pairs):
            if source.is_dir:
                with shell.reporting():
                    target.fs.mkdir(target.path)
            elif target.fs is shell.local or source.status.size > _SMALL_FILE:
                large.append((source, target))
            else:
                small.append((source, target))

        def contents() -> Iterator[tuple[str, bytes]]:
            for source, target in small:
                with shell.reporting():
                    data = b"".join(source.chunks())
                    advance(len(data))
                    yield target.path, data

        shell.side_by_side(
            large, lambda pair: self._write(pair[0].chunks(), pair[1], advance, atomic=True)
        )
        if small:
            layout = shell.layout(small[0][1])
            shell.cluster.write_many(contents(), overwrite=self._overwrite, **layout)

    def _walk(self, pairs: list[Pair]) -> Iterator[Pair]:
        for top, target in pairs:
            yield top, target
            for item in self._shell.walk(top.children() if top.is_dir else ()):
                yield item, target.child(posixpath.relpath(item.path, top.path))

    def _write(
        self, chunks: Chunks, target: Place, advance: Advance, *, atomic: bool, mode: str = ""
    ) -> None:
        """An empty chunk says that the source has paused, and readers may see what has come."""
        mode = mode or ("wb" if self._overwrite else "xb")
        with target.fs.open(target.path, mode, atomic=atomic, **self._shell.layout(target)) as file:
            for chunk in chunks:
                advance(file.write(chunk))
                if not chunk and not atomic:
                    file.flush()

    def _copy_attributes(self, source: Item, target: Place) -> None:
        status = source.status
        if "t" in self._preserve:
            target.fs.set_times(target.path, mtime=status.mtime, atime=status.atime)
        if "p" in self._preserve:
            target.fs.chmod(target.path, status.mode)
        if "o" in self._preserve:
            with suppress(PermissionError, InvalidRequest):  # where one may, as `cp -p` does
                target.fs.chown(target.path, status.owner, status.group)

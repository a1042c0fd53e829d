"""Moving the bytes of a copy, by the fastest way between its two file systems."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs import paths
from minihadoop.hdfs.client.batches import SMALL_FILE_SIZE
from minihadoop.hdfs.client.changes import Change, make_folder
from minihadoop.hdfs.shell.places import Chunks, Item, Place
from minihadoop.hdfs.shell.read_ahead import read_ahead
from minihadoop.hdfs.shell.session import Advance, Shell

Pair = tuple[Item, Place]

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
        with shell.progress([source for source, _ in work]) as advance:
            folders, small, large = self._lay_out(work)
            copied = [*self._copy_large(large, advance), *self._copy_small(small, advance)]
        if self._preserve:
            # Children first: a folder's mode may shut them in.
            shell.each([*copied, *reversed(folders)], lambda pair: self._copy_attributes(*pair))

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
                    yield from self._resolve_conflicts(self._below(source, target))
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

    def _below(self, folder: Item, target: Place) -> list[Pair]:
        pairs = []
        for child in folder.children("readable"):
            with self._shell.reporting():
                if child.is_local:
                    _require_finite(child)
                pairs.append((child, target.child(child.name)))
        return pairs

    def _lay_out(self, pairs: list[Pair]) -> tuple[list[Pair], list[Pair], list[Pair]]:
        """Make the folders, a level at a time. Gives them, the small files and the large ones."""
        shell = self._shell
        folders: list[Pair] = []
        small: list[Pair] = []
        large: list[Pair] = []

        def plan(pair: Pair) -> Change | None:
            return None if pair[1].is_local else make_folder(pair[1].path)

        while pairs:
            level: list[Pair] = []
            for source, target in pairs:
                with shell.reporting():
                    if not target.is_local:
                        paths.check(target.path)
                    kind = level if source.is_dir else small if _is_small(source) else large
                    kind.append((source, target))
            pairs = []
            for (source, target), made in shell.in_bulk(level, plan):
                with shell.reporting():
                    if not made:
                        target.fs.mkdir(target.path)
                    folders.append((source, target))
                    pairs += self._below(source, target)
        return folders, small, large

    def _copy_large(self, pairs: list[Pair], advance: Advance) -> list[Pair]:
        """Gives those that arrived."""
        shell, copied = self._shell, []

        def copy(pair: Pair) -> None:
            source, target = pair
            if is_upload(pair):
                settings = {"overwrite": self._overwrite, **shell.layout(target)}
                shell.cluster.put(source.path, target.path, progress=advance, **settings)
            else:
                self._write(source.chunks(), target, advance, atomic=True)
            copied.append(pair)

        def is_upload(pair: Pair) -> bool:
            return pair[0].is_local and not pair[1].is_local

        shell.each(filter(is_upload, pairs), copy)  # one alone keeps a whole pipeline busy
        shell.side_by_side((pair for pair in pairs if not is_upload(pair)), copy)
        return copied

    def _copy_small(self, pairs: list[Pair], advance: Advance) -> list[Pair]:
        """Gives those that arrived. Files for the cluster share their calls and syncs."""
        shell, copied = self._shell, []
        contents = zip(pairs, read_ahead(source for source, _ in pairs), strict=True)

        def files() -> Iterator[tuple[str, bytes]]:
            for pair, chunks in contents:
                with shell.reporting():
                    advance(len(data := b"".join(chunks)))
                    copied.append(pair)
                    yield pair[1].path, data

        if pairs and not pairs[0][1].is_local:  # the targets of one command are all in one place
            shell.cluster.write_many(
                files(), overwrite=self._overwrite, **shell.layout(pairs[0][1])
            )
            return copied
        for pair, chunks in contents:
            with shell.reporting():
                self._write(chunks, pair[1], advance, atomic=True)
                copied.append(pair)
        return copied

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


def _is_small(file: Item) -> bool:
    """A pipe or device may give any amount, whatever its size."""
    return file.status.size <= SMALL_FILE_SIZE and (not file.is_local or os.path.isfile(file.path))


def _require_finite(local: Item) -> None:
    """Refuse what a copy might never finish, unless it was named on purpose."""
    path = local.path
    if local.is_dir:
        if os.path.islink(path) and any(map(Path(path).samefile, Path(path).parents)):
            raise local.error(errno.ELOOP)
    elif not os.path.isfile(path) and os.path.exists(path):
        raise local.error(errno.EINVAL, "Not a regular file or a directory")

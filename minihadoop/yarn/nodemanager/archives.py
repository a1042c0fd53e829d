"""Unpacking users' archives, which may not write outside their folder or fill the disk."""

import tarfile
import zipfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from minihadoop.yarn.errors import LaunchFailed

_MAX_ENTRIES = 1_000_000


def unpack(archive: Path, name: str, target: Path, max_size: int) -> None:
    """Unpack a zip, jar or tar file, called `name` in messages, into the new folder `target`."""
    target.mkdir()
    try:
        if tarfile.is_tarfile(archive):
            with tarfile.open(archive) as tar:
                _check(name, ((entry.name, entry.size) for entry in tar), max_size)
                tar.extractall(target, filter="data")  # which also refuses links that lead out
        elif zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                _check(name, ((e.filename, e.file_size) for e in zipped.infolist()), max_size)
                zipped.extractall(target)
        else:
            raise LaunchFailed(f"{name} is not a zip, jar or tar archive. Ship it as a file.")
    except LaunchFailed:
        raise
    except Exception as error:  # the two libraries and their codecs report damage in many ways
        raise LaunchFailed(f"Cannot unpack {name}: {error}") from None


def _check(name: str, entries: Iterable[tuple[str, int]], max_size: int) -> None:
    total = 0
    for count, (entry, size) in enumerate(entries):
        if entry.startswith("/") or ".." in PurePosixPath(entry).parts:
            raise LaunchFailed(f"Cannot unpack {name}: {entry!r} would lie outside its folder.")
        total += size
        if total > max_size:
            raise LaunchFailed(f"{name} unpacks to more than a node's cache, yarn.cache_size.")
        if count == _MAX_ENTRIES:
            raise LaunchFailed(f"{name} holds more than {_MAX_ENTRIES:,} files.")

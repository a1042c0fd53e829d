"""A job's `files` and `archives`: what they are called in a task, and how they get there."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce.errors import InvalidJob, MissingSideFile


@dataclass(frozen=True)
class SideFile:
    name: str  # in the task's working folder
    path: str
    is_local: bool

    def stage(self, fs: FileSystem, staging: str) -> str:
        """Upload it if need be. Returns its path on HDFS."""
        if not self.is_local:
            return self.path
        # Its own name is kept, since that tells what kind of archive it is.
        staged = f"{staging}/{self.name}/{Path(self.path).name}"
        fs.mkdir(f"{staging}/{self.name}", parents=True, exist_ok=True)
        fs.put(self.path, staged)
        return staged


def side_files(fs: FileSystem, entries: Iterable[str | os.PathLike[str]]) -> list[SideFile]:
    """Each entry is a local path or an `hdfs://` URI, with `#name` to call it something else."""
    found: dict[str, SideFile] = {}
    for entry in [os.fspath(each) for each in entries]:
        location, alias = _location_and_alias(entry)
        if is_local := not hdfs_location(entry):
            path = os.path.abspath(os.path.expanduser(re.sub("^file:(//)?", "", location)))
        else:
            path = fs.resolve(location)
        if not (os.path.exists(path) if is_local else fs.exists(path)):
            raise MissingSideFile(
                f"File {location} does not exist, so the job cannot take it along."
            )
        file = SideFile(alias or PurePosixPath(path).name, path, is_local)
        if "/" in file.name or file.name in ("", ".", ".."):
            raise InvalidJob(f"In {entry!r}, the name after `#` must be a plain file name.")
        if found.setdefault(file.name, file) != file:
            raise InvalidJob(
                f"{found[file.name].path} and {path} would both be called {file.name!r} in a task. "
                "Give one of them another name, as in path#name."
            )
    return list(found.values())


def hdfs_location(entry: str | os.PathLike[str]) -> str | None:
    """The entry's URI, unless it is a local file."""
    location = _location_and_alias(os.fspath(entry))[0]
    return location if re.match(r"(?!file:)\w+:/", location) else None


def _location_and_alias(entry: str) -> tuple[str, str]:
    return (entry, "") if os.path.exists(entry) else entry.partition("#")[::2]

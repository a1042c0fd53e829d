"""A job's output folder, and how it is committed.

Attempts write into `OUTPUT/_temporary-KEY/N`, where N counts the job's masters. Committing renames
the winners' files out of there, and last of all the `_SUCCESS` that was put there at the start. A
new master renames N to its own number, so the NameNode refuses whatever an older one then tries.
"""

import errno
import shlex
from collections.abc import Iterable
from contextlib import suppress

from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce.errors import JobFailed

SUCCESS = "_SUCCESS"


def work_name(attempt: str, name: str) -> str:
    """What an attempt's file is called until it is committed."""
    return f"{attempt}.{name}"


def refuse_existing(fs: FileSystem, output: str) -> None:
    """For work that would otherwise reach its last job before it found out."""
    if fs.exists(output):
        raise _already_exists(fs.resolve(output))


def _already_exists(path: str) -> FileExistsError:
    return FileExistsError(
        f"Output directory {path} already exists. Choose another, "
        f"or remove it with: hdfs dfs -rm -r {shlex.quote(path)}"
    )


class OutputFolder:
    def __init__(self, fs: FileSystem, path: str, temporary: str, master_attempt: int = 1) -> None:
        self._fs = fs
        self._path = path
        self._temporary = temporary
        self._master_attempt = master_attempt
        self.work_folder = f"{temporary}/{master_attempt}"

    def claim(self) -> None:
        """Make the folder. Of two jobs with the same output, only one can."""
        try:
            self._fs.mkdir(self._path, parents=True)
        except FileExistsError:
            raise _already_exists(self._path) from None
        self._fs.write_bytes(f"{self.work_folder}/{SUCCESS}", b"")

    def take_over(self) -> set[str] | None:
        """Fence off earlier masters. Gives the uncommitted files, or None if all was committed."""
        with suppress(FileNotFoundError):
            for earlier in self._fs.listdir(self._temporary):
                if int(earlier.name) < self._master_attempt:
                    self._fs.rename(earlier.path, self.work_folder)
        if self._fs.exists(f"{self._path}/{SUCCESS}"):
            self._fs.delete(self._temporary, recursive=True, missing_ok=True)
            return None
        files = {file.name for file in self._fs.listdir(self.work_folder)}
        for entry in self._fs.listdir(self._path):
            if not entry.is_dir:  # from a commit that was cut short; its task runs again
                self._fs.rename(entry.path, f"{self.work_folder}/{entry.name}", overwrite=True)
        return files

    def commit(self, files: Iterable[tuple[str, str]]) -> None:
        """Publish the (attempt, name) pairs."""
        moves = [(work_name(attempt, name), name) for attempt, name in files] + [(SUCCESS, SUCCESS)]
        try:
            self._fs.rename_many(
                [(f"{self.work_folder}/{old}", f"{self._path}/{new}") for old, new in moves]
            )
        except (FileNotFoundError, FileExistsError) as error:
            raise JobFailed(
                f"Cannot commit: {self._path} was changed while the job ran ({error})."
            ) from None
        self._fs.delete(self._temporary, recursive=True, missing_ok=True)

    def abandon(self, *, job_has_ended: bool = False) -> None:
        """Remove what the job wrote, so that it can be run again as it is.

        While the job runs, this touches nothing that a later master has taken over.
        """
        try:
            self._fs.delete(self.work_folder, recursive=True, missing_ok=job_has_ended)
            self._fs.delete(self._temporary, recursive=job_has_ended, missing_ok=True)
            self._fs.delete(self._path)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                raise

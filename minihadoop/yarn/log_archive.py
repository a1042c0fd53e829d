"""Logs gathered into HDFS: LOG_FOLDER/APPLICATION/NODE@TIME.zip, of CONTAINER/NAME entries."""

import time
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING

from minihadoop.common.config import Config
from minihadoop.common.errors import MiniHadoopError
from minihadoop.yarn.reports import LogFile

if TYPE_CHECKING:
    from minihadoop.hdfs.client import FileSystem

_SIGNATURE = b"minihadoop logs, version 1"
_SUFFIX = ".zip"


def gather(
    fs: "FileSystem", folder: str, owner: str, node: str, logs: Path, files: Iterable[LogFile]
) -> None:
    """Store `files`, which lie under `logs`, in `folder`, for `owner` alone to read."""
    fs.mkdir(folder, parents=True, exist_ok=True)
    if owner and owner != fs.user:
        fs.chown(folder, owner)
    fs.chmod(folder, 0o700)  # only now, or the owner could be refused for a moment
    # The time keeps apart the archives of a node that restarted.
    path = f"{folder}/{node}@{time.time_ns() // 1_000_000}"
    with (
        fs.open(path, "wb") as stream,
        zipfile.ZipFile(
            stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive,
    ):
        archive.comment = _SIGNATURE
        for file in files:
            name = f"{file.container_id}/{file.name}"
            archive.write(logs / name, name)
    fs.rename(path, path + _SUFFIX)  # readers never meet half an archive


class GatheredLogs:
    def __init__(self, config: Config, user: str, application_id: str, opened: ExitStack) -> None:
        self._config = config
        self._user = user
        self._folder = f"{config.yarn.log_folder}/{application_id}"
        self._opened = opened
        self._seen: set[str] = set()
        self._entries: dict[tuple[str, str], tuple[LogFile, zipfile.ZipFile]] = {}
        self._reading: tuple[LogFile, IO[bytes]] | None = None

    @cached_property
    def _fs(self) -> "FileSystem":
        from minihadoop.hdfs.client import FileSystem

        return self._opened.enter_context(FileSystem(self._config, user=self._user))

    def files(self) -> list[LogFile]:
        with suppress(FileNotFoundError):
            for status in self._fs.listdir(self._folder):
                if status.name.endswith(_SUFFIX) and status.name not in self._seen:
                    self._index(status.path, node=status.name.rpartition("@")[0])
                    self._seen.add(status.name)
        return [file for file, _ in self._entries.values()]

    def read(self, file: LogFile, offset: int, length: int) -> bytes:
        if not (known := self._entries.get((file.container_id, file.name))):
            return b""
        if not self._reading or self._reading[0] != file:
            self._reading = file, known[1].open(f"{file.container_id}/{file.name}")
        self._reading[1].seek(offset)
        return self._reading[1].read(length)

    def _index(self, path: str, node: str) -> None:
        try:
            archive = zipfile.ZipFile(self._opened.enter_context(self._fs.open(path, "rb")))
        except zipfile.BadZipFile:
            raise MiniHadoopError(f"{path} is not an archive of logs. Move it away.") from None
        if archive.comment != _SIGNATURE:
            raise MiniHadoopError(f"{path} is in a format of another release. Upgrade minihadoop.")
        for entry in archive.infolist():
            container, _, name = entry.filename.partition("/")
            modified_ms = int(time.mktime((*entry.date_time, 0, 0, -1))) * 1000
            file = LogFile(container, node, name, entry.file_size, modified_ms, gathered=True)
            self._entries[container, name] = file, archive

"""Where a NodeManager keeps things on its disk."""

import glob
import logging
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from minihadoop.common.errors import InvalidRequest
from minihadoop.yarn import ids
from minihadoop.yarn.reports import LogFile

log = logging.getLogger(__name__)


class Folders:
    """Ids are checked on their way into a path, so none can lead outside."""

    def __init__(self, root: Path, node: str) -> None:
        self.root = root
        self._node = node
        self.cache = root / "cache"
        self.containers = root / "containers"
        self._apps = root / "apps"
        self._logs = root / "logs"
        for folder in (self.containers, self._apps, self._logs):
            folder.mkdir(exist_ok=True)

    def app(self, application_id: str) -> Path:
        return self._apps / ids.application_of(application_id)

    def app_logs(self, application_id: str) -> Path:
        return self._logs / ids.application_of(application_id)

    def owner_file(self, application_id: str) -> Path:
        return self.app_logs(application_id) / "owner"

    def container_logs(self, container_id: str) -> Path:
        return self.app_logs(container_id) / container_id

    def applications(self) -> list[str]:
        names = {*os.listdir(self._apps), *os.listdir(self._logs)}
        return sorted(name for name in names if name.startswith("application_"))

    def log_files(self, application_id: str) -> list[LogFile]:
        """Those with something in them."""
        logs = self.app_logs(application_id)
        return [
            LogFile(container, self._node, name, status.st_size, int(status.st_mtime * 1000))
            # Not Path.glob, which raises if the folder is deleted as it looks.
            for container in glob.glob("container_*", root_dir=logs)
            for name, status in plain_files(logs / container)
            if status.st_size
        ]

    def read_log(self, container_id: str, name: str, offset: int, length: int) -> bytes:
        if "/" in name or offset < 0 or length < 0:
            raise InvalidRequest(f"There is no log {name!r} with such a range.")
        with (self.container_logs(container_id) / name).open("rb") as file:
            file.seek(offset)
            return file.read(length)


def plain_files(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """The plain files in `folder`, which may vanish meanwhile."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file(follow_symlinks=False) and entry.name.isprintable():
                yield entry.name, entry.stat()


def remove_tree(root: Path) -> None:
    """Delete a folder, even if a program has left read-only folders in it."""
    shutil.rmtree(root, ignore_errors=True)
    if root.exists():
        with suppress(OSError):
            root.chmod(stat.S_IRWXU)
            for parent, names, _ in os.walk(root):
                for folder in (Path(parent, name) for name in names):
                    if not folder.is_symlink():
                        folder.chmod(stat.S_IRWXU)
        shutil.rmtree(root, ignore_errors=True)
    if root.exists():
        log.warning("Could not delete %s", root)

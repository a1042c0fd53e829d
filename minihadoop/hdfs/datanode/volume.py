"""One data folder of a DataNode, as a rule one disk."""

import errno
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec

from minihadoop.common import disk
from minihadoop.common.config.hdfs import Storage
from minihadoop.hdfs import replica_file
from minihadoop.hdfs.datanode.replica import CORRUPT, FINISHED, Replica, recover_open
from minihadoop.hdfs.errors import StorageError

LAYOUT_VERSION = 1

_FINISHED_NAME = re.compile(r"blk_(\d+)_(\d+)_(\d+)(\.corrupt)?")
_OPEN_NAME = re.compile(r"blk_(\d+)_(\d+)")


class Label(msgspec.Struct, frozen=True):
    """The file VERSION."""

    version: int
    cluster_id: str = ""
    storage_id: str = ""


class Volume:
    def __init__(self, folder: Path, settings: Storage) -> None:
        self.folder = folder
        self.path = str(folder)
        self.used = self.disk_size = self.disk_room = 0
        self._settings = settings
        self._shelves: set[str] = set()
        self._label_path = folder / "VERSION"
        self.label = self._read_label()
        for name in ("finished", "open", "drafts"):
            if not (folder / name).is_dir():
                disk.make_folder(folder / name)
        self.device = folder.stat().st_dev
        self.measure()

    def relabel(self, cluster_id: str, storage_id: str) -> None:
        label = Label(LAYOUT_VERSION, cluster_id, storage_id)
        if label != self.label:
            disk.write_atomically(self._label_path, [msgspec.json.encode(label), b"\n"])
            self.label = label

    def load(self) -> Iterator[Replica]:
        for draft in (self.folder / "drafts").iterdir():
            draft.unlink()
        for shelf in (self.folder / "finished").glob("[0-9a-f][0-9a-f]"):
            for match in filter(None, map(_FINISHED_NAME.fullmatch, os.listdir(shelf))):
                block_id, stamp, length, corrupt = match.groups()
                state = CORRUPT if corrupt else FINISHED
                yield Replica(int(block_id), int(stamp), int(length), self, state)
        names = os.listdir(self.folder / "open")
        opened = list(filter(None, map(_OPEN_NAME.fullmatch, names)))
        for name in {n for n in names if n.startswith("marks_")} - {
            f"marks_{m[1]}" for m in opened
        }:
            (self.folder / "open" / name).unlink()
        yield from [recover_open(self, int(match[1]), int(match[2])) for match in opened]

    def shelf(self, block_id: int) -> str:
        shelf = replica_file.shelf(self.path, block_id)
        if shelf not in self._shelves:
            Path(shelf).mkdir(0o700, exist_ok=True)  # no parents: a lost volume stays lost
            disk.sync_path(os.path.dirname(shelf))
            self._shelves.add(shelf)
        return shelf

    @property
    def capacity(self) -> int:
        return min(self._settings.capacity or self.disk_size, self.disk_size)

    @property
    def remaining(self) -> int:
        return max(min(self.disk_room, self.capacity - self.used), 0)

    def measure(self) -> None:
        self.disk_size, _, free = shutil.disk_usage(self.path)
        self.disk_room = max(free - self._settings.reserve, 0)

    def require_room(self, size: int) -> None:
        self.measure()
        if size > self.remaining:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self.path)

    def check(self, writing: bool) -> None:
        """Raise OSError if the folder has gone, or with `writing` if it takes no more writes."""
        self.measure()
        for name in ("finished", "open", "drafts", *(["VERSION"] if self.label else [])):
            (self.folder / name).stat()
        if writing:
            with disk.opened(self.folder / "drafts" / "probe", os.O_WRONLY | os.O_CREAT) as file:
                disk.write_at(file, b"probe", 0)
                disk.sync(file)

    def _read_label(self) -> Label | None:
        try:
            label = msgspec.json.decode(self._label_path.read_bytes(), type=Label)
        except FileNotFoundError:
            if any(self.folder.glob("finished/*/blk_*")):
                raise StorageError(
                    f"{self.path} holds blocks but no VERSION file, so their cluster is unknown. "
                    "Copy that file from another data folder of the cluster, or empty this one."
                ) from None
            return None
        except msgspec.DecodeError:
            raise StorageError(
                f"{self._label_path} is damaged. Copy it from another data folder of the cluster."
            ) from None
        if label.version > LAYOUT_VERSION:
            raise StorageError(
                f"{self.path} has layout version {label.version}, and this release reads version "
                f"{LAYOUT_VERSION}. Upgrade minihadoop."
            )
        return label

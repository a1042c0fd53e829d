"""A DataNode's data folders: which are in use, whose they are, and where a new replica goes."""

import errno
import logging
import os
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path

from minihadoop.common.config.hdfs import Storage
from minihadoop.hdfs.datanode.volume import Volume
from minihadoop.hdfs.errors import StorageError

log = logging.getLogger(__name__)

# A block of unknown size goes to a volume with this much room, if there is one.
_AMPLE_ROOM = 256 << 20


class Volumes:
    def __init__(self, folders: list[Path], settings: Storage) -> None:
        self._sound: list[Volume] = []
        self._joining = threading.Lock()  # with failover, two NameNodes greet at once
        # What is wrong with each folder that is out of use.
        self.failures: dict[str, str] = {}
        for folder in folders:
            try:
                self._sound.append(Volume(folder, settings))
            except (OSError, StorageError) as error:
                self._note_failure(str(folder), error)
        self.require_any()
        labels = [volume.label for volume in self if volume.label]
        if len({label.cluster_id for label in labels}) > 1:
            raise StorageError(
                f"The data folders {', '.join(volume.path for volume in self)} belong to different "
                "clusters. Nothing was deleted. Take the foreign ones out of the config."
            )
        self.cluster_id = labels[0].cluster_id if labels else ""
        self.storage_id = labels[0].storage_id if labels else f"DS-{uuid.uuid4()}"

    def __iter__(self) -> Iterator[Volume]:
        return iter(tuple(self._sound))

    def join(self, cluster_id: str) -> None:
        with self._joining:
            for volume in self:
                volume.relabel(cluster_id, self.storage_id)
            self.cluster_id = cluster_id

    def choose(self, size: int) -> Volume:
        roomy = [volume for volume in self if volume.remaining >= size]
        if not roomy:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return max(roomy, key=lambda volume: (min(volume.remaining, _AMPLE_ROOM), -volume.used))

    def fail(self, volume: Volume, error: OSError) -> None:
        if volume in self._sound:
            self._sound.remove(volume)
            self._note_failure(volume.path, error)

    def require_any(self) -> None:
        if not self._sound:
            raise StorageError(f"No data folder can be used. {' '.join(self.failures.values())}")

    def _note_failure(self, path: str, error: Exception) -> None:
        self.failures[path] = f"{path}: {error}"
        log.error("The data folder %s is out of use until the DataNode restarts: %s", path, error)

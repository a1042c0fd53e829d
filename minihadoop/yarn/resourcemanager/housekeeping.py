"""What the ResourceManager deletes from HDFS: ended applications' files, and old logs."""

import asyncio
import logging
import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from minihadoop.common.config.yarn import YarnConfig
from minihadoop.common.errors import MiniHadoopError, Retriable
from minihadoop.hdfs.errors import ManualSafeMode
from minihadoop.yarn.storage import Storage

if TYPE_CHECKING:
    from minihadoop.hdfs.client import FileSystem

log = logging.getLogger(__name__)

_PASSING = (Retriable, ManualSafeMode)
_RETRY_S = 5.0
_LOG_SWEEP_S = 3600.0


async def delete_paths(storage: Storage, user: str, paths: Sequence[str]) -> None:
    """Waits for HDFS as long as it is away. A path that it refuses to delete is left."""
    while True:
        try:
            return await storage.call(user, partial(_delete, paths))
        except _PASSING:
            await asyncio.sleep(_RETRY_S)


def _delete(paths: Sequence[str], fs: "FileSystem") -> None:
    for path in paths:
        try:
            fs.delete(path, recursive=True, missing_ok=True)
        except _PASSING:
            raise
        except (OSError, MiniHadoopError) as error:
            log.warning("Could not delete %s: %s", path, error)


async def sweep_logs(storage: Storage, settings: YarnConfig) -> NoReturn:
    def sweep(fs: "FileSystem") -> None:
        oldest = time.time() - settings.log_retention_s
        folders = fs.listdir(settings.log_folder) if fs.exists(settings.log_folder) else []
        old = [f.path for f in folders if f.name.startswith("application_") and f.mtime < oldest]
        _delete(old, fs)

    while True:
        await asyncio.sleep(min(_LOG_SWEEP_S, settings.log_retention_s))
        try:
            await storage.call(None, sweep)
        except (OSError, MiniHadoopError) as error:
            log.warning("Could not look for old logs: %s", error)

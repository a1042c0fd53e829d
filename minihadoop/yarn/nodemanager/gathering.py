"""The end of an application on one node: its folder goes, and its logs go to HDFS."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from minihadoop.common.daemon import Daemon
from minihadoop.common.errors import MiniHadoopError
from minihadoop.yarn import ids, log_archive
from minihadoop.yarn.messages import EndApplication
from minihadoop.yarn.nodemanager.containers import Containers
from minihadoop.yarn.nodemanager.folders import Folders, remove_tree
from minihadoop.yarn.nodemanager.localizer import Localizer
from minihadoop.yarn.storage import Storage

log = logging.getLogger(__name__)

# Logs can be read from the node meanwhile, so gathering keeps out of the next job's way.
_GATHER_DELAY_S = 1.0
_MAX_RETRY_S = 600.0


class Gatherer:
    def __init__(
        self, daemon: Daemon, folders: Folders, containers: Containers, localizer: Localizer
    ) -> None:
        self._daemon = daemon
        self._folders = folders
        self._containers = containers
        self._localizer = localizer
        self._storage = Storage(daemon.config, daemon.node.name, threads=1)
        self._ending: set[str] = set()

    def end(self, order: EndApplication) -> None:
        if order.application_id not in self._ending:
            self._ending.add(order.application_id)
            self._daemon.spawn(self._end(order))

    async def _end(self, order: EndApplication) -> None:
        id = order.application_id
        await self._containers.kill(lambda c: ids.application_of(c) == id, "Its application ended.")
        self._containers.forget(id)
        await asyncio.to_thread(remove_tree, self._folders.app(id))
        await asyncio.sleep(_GATHER_DELAY_S)
        await self._localizer.forget(order.cleanup)
        await self._gather_logs(id)
        await asyncio.to_thread(remove_tree, self._folders.app_logs(id))
        self._ending.remove(id)

    async def _gather_logs(self, id: str) -> None:
        """Tries until it works, since the node's copy is the only one."""
        owner = ""
        with suppress(OSError):
            owner = self._folders.owner_file(id).read_text()
        pause_s = _GATHER_DELAY_S
        while files := self._folders.log_files(id):
            gather = partial(
                log_archive.gather,
                folder=f"{self._daemon.config.yarn.log_folder}/{id}",
                owner=owner,
                node=self._daemon.node.name,
                logs=self._folders.app_logs(id),
                files=files,
            )
            try:
                await self._storage.call(None, gather)
                return
            except (OSError, MiniHadoopError) as error:
                log.warning("Could not gather the logs of %s yet: %s", id, error)
            await asyncio.sleep(pause_s := min(pause_s * 2, _MAX_RETRY_S))

"""The NodeManager daemon."""

import asyncio
import os
import pkgutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import ClassVar

import psutil

from minihadoop.common.daemon import Daemon
from minihadoop.common.errors import ConfigError
from minihadoop.common.rpc import Context, Servicer
from minihadoop.proto import yarn_pb2 as pb
from minihadoop.yarn import wire
from minihadoop.yarn.model import NodeInfo, Resources
from minihadoop.yarn.nodemanager.containers import Containers
from minihadoop.yarn.nodemanager.folders import Folders
from minihadoop.yarn.nodemanager.gathering import Gatherer
from minihadoop.yarn.nodemanager.localizer import Localizer
from minihadoop.yarn.nodemanager.runtimes.warm import WarmHelper
from minihadoop.yarn.nodemanager.session import Session
from minihadoop.yarn.storage import Storage

_MAX_LOG_READ = 4 << 20


def main(daemon: Daemon) -> None:
    helper = WarmHelper(daemon.config.yarn.preload)  # before any thread, loop or channel exists
    daemon.run(serve(daemon, helper))


@asynccontextmanager
async def serve(daemon: Daemon, helper: WarmHelper) -> AsyncIterator[None]:
    config, node = daemon.config, daemon.node
    folders = Folders(daemon.folder, node.name)
    localizer = Localizer(folders.cache, config.yarn.cache_size, Storage(config, node.name))
    containers = Containers(daemon, folders, helper, localizer)
    services = [_load_service(name, folders) for name in config.yarn.services]
    address = await daemon.listen(
        f"{node.host}:{node.nodemanager_port}", LogService(folders), *services
    )
    capacity = Resources(
        node.cores or os.cpu_count() or 1, node.memory_mb or psutil.virtual_memory().total >> 20
    )
    info = NodeInfo(node.name, node.rack, capacity, address, "{}.{}".format(*sys.version_info))
    gatherer = Gatherer(daemon, folders, containers, localizer)
    session = Session(daemon, info, folders, containers, gatherer)
    daemon.problem = session.problem
    daemon.metrics = lambda: {
        "containers_running": len(containers.running()),
        "containers_launched_total": containers.launched,
        "containers_resident_mb": containers.resident_mb,
        "cache_bytes": localizer.size,
        "cache_fetches_total": localizer.fetches,
    }

    async def keep_session() -> None:
        try:
            await helper.ready.wait()
            await session.keep()
        except Exception as error:
            daemon.stop(error)

    daemon.spawn(helper.serve(containers.on_helper_news, containers.on_helper_death))
    daemon.spawn(containers.enforce_limits())
    # The session outlives the daemon's own tasks, to say goodbye once the containers are dead.
    keeping = asyncio.create_task(keep_session())
    try:
        yield
    finally:
        await helper.close()
        await session.leave(keeping)


def _load_service(name: str, folders: Folders) -> Servicer:
    try:
        factory = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"Cannot load {name} (yarn.services): {error}") from None
    service: Servicer = factory(folders.app)
    return service


class LogService:
    SERVICE: ClassVar[str] = "minihadoop.yarn.NodeManager"

    def __init__(self, folders: Folders) -> None:
        self._folders = folders

    async def ListLogs(self, request: pb.ApplicationId, context: Context) -> pb.LogList:
        files = await asyncio.to_thread(self._folders.log_files, request.id)
        return pb.LogList(files=map(wire.encode, files))

    async def ReadLog(self, request: pb.LogRange, context: Context) -> pb.LogData:
        length = min(request.length, _MAX_LOG_READ)
        data = await asyncio.to_thread(
            self._folders.read_log, request.container_id, request.name, request.offset, length
        )
        return pb.LogData(data=data)

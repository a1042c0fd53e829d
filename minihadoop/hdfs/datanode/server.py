"""The DataNode daemon."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from minihadoop.common.daemon import Daemon
from minihadoop.hdfs import heap
from minihadoop.hdfs.datanode.attendant import Attendant
from minihadoop.hdfs.datanode.fence import Fence
from minihadoop.hdfs.datanode.peers import Peers
from minihadoop.hdfs.datanode.scanner import Scanner
from minihadoop.hdfs.datanode.service import DataNodeService
from minihadoop.hdfs.datanode.store import ReplicaStore
from minihadoop.hdfs.datanode.volumes import Volumes
from minihadoop.hdfs.storage import data_folders
from minihadoop.hdfs.wire.datanode import serve_clients

# Most of their time goes in waiting for the disk, so their number is not that of the cores.
_DISK_THREADS = 24


def main(daemon: Daemon) -> None:
    heap.keep_freed_buffers()
    daemon.run(serve(daemon))


@asynccontextmanager
async def serve(daemon: Daemon) -> AsyncIterator[None]:
    config, node = daemon.config.hdfs, daemon.node
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_DISK_THREADS, "disk"))
    volumes = Volumes(data_folders(daemon.config, node.name), config.storage_of(node.name))
    store, peers = ReplicaStore(volumes, config.io_timeout_s), Peers(daemon.config)
    service = DataNodeService(node.name, store, peers, config.io_timeout_s)
    fence, namenodes = Fence(daemon.folder / "epoch.json"), daemon.config.addresses("namenode")
    port = await serve_clients(daemon, service, store, peers)
    attendants = [Attendant(daemon, store, peers, address, fence, port) for address in namenodes]
    scanner = Scanner(store, config, daemon.folder / "scanner.json")

    def problem() -> str:
        newest = max(attendants, key=lambda each: (not each.problem, each.term.epoch))
        is_standby = daemon.config.ha and not newest.term.epoch
        return newest.problem or (
            "It has not yet reached an active NameNode." if is_standby else ""
        )

    def copied_bytes() -> int:
        return sum(each.copied_bytes for each in attendants)

    def metrics() -> dict[str, float]:
        usage = attendants[0].usage()
        return {
            "blocks": usage.blocks,
            "capacity_bytes": usage.capacity,
            "used_bytes": usage.used,
            "remaining_bytes": usage.remaining,
            "failed_folders": len(usage.failed_folders),
            "scanned_bytes_total": scanner.scanned_bytes,
            "copied_bytes_total": copied_bytes(),
            **service.counters,
        }

    async def watch_volumes() -> None:
        while True:
            volumes.require_any()
            await asyncio.sleep(config.heartbeat_s)
            for volume in volumes:
                await store.check_volume(volume)

    async def shrink_when_idle() -> None:
        seen = shrunk_at = -1
        while True:
            await asyncio.sleep(1)
            traffic = service.counters.total() + scanner.scanned_bytes + copied_bytes()
            if shrunk_at != traffic == seen:
                heap.release_freed_buffers()
                shrunk_at = traffic
            seen = traffic

    daemon.problem, daemon.metrics = problem, metrics
    await daemon.listen(f"{node.host}:{node.datanode_port}", service)
    for attendant in attendants:
        daemon.spawn(attendant.attend_forever())
    daemon.spawn(store.erase_forever())
    daemon.spawn(scanner.scan_forever())
    daemon.spawn(watch_volumes())
    daemon.spawn(shrink_when_idle())
    yield

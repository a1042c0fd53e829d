"""A DataNode's session with a NameNode: it reports, and does as it is told."""

import asyncio
import logging
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from minihadoop.common import disk
from minihadoop.common.daemon import Daemon
from minihadoop.common.errors import MiniHadoopError, Retriable, Unreachable
from minihadoop.common.journal import JournalError
from minihadoop.common.journal.records import write_checkpoint
from minihadoop.common.rpc import aio_channel, unpack
from minihadoop.hdfs import heap, storage
from minihadoop.hdfs.datanode.fence import Fence
from minihadoop.hdfs.datanode.peers import Peers
from minihadoop.hdfs.datanode.store import Change, Feed, ReplicaStore
from minihadoop.proto import namenode_admin_pb2 as pb
from minihadoop.proto.common_pb2 import Empty
from minihadoop.proto.datanode_pb2 import Block, Endpoint
from minihadoop.proto.namenode_admin_pb2_grpc import DataNodeRegistryStub, NameNodeAdminStub
from minihadoop.proto.namenode_pb2 import Caller

log = logging.getLogger(__name__)

REPORT_PAGE_ROWS = 2000

_CONCURRENT_COPIES = 4
_CHECKPOINTS_KEPT = 2
# Changes gather for this long, so that a burst of them is one message.
_GATHER_S = 0.05


class Attendant:
    def __init__(
        self,
        daemon: Daemon,
        store: ReplicaStore,
        peers: Peers,
        address: str,
        fence: Fence,
        transfer_port: int,
    ) -> None:
        self.problem = "It has not yet reached the NameNode."
        self.copied_bytes = 0
        # That of the latest session. It has no epoch unless failover made its NameNode active.
        self.term = pb.Term()
        self._address = address
        self._fence = fence
        self._transfer_port = transfer_port
        self._feed = Feed()
        self._daemon = daemon
        self._store = store
        self._peers = peers
        self._heartbeat_s = daemon.config.hdfs.heartbeat_s
        self._copy_turns = asyncio.Semaphore(_CONCURRENT_COPIES)
        self._ended_copies: list[int] = []
        self._session = 0
        self._checkpoint = 0
        self._fetching_checkpoint = False

    async def attend_forever(self) -> None:
        pause_s = 0.01
        while True:
            # A new channel each time, since an old one waits out its back-off.
            async with self._dial() as channel:
                try:
                    await self._attend(channel)
                except (Retriable, JournalError) as error:
                    if str(error) != self.problem:
                        log.info("%s Trying again.", error)
                    pause_s = min(pause_s * 1.5, self._heartbeat_s / 4) if self.problem else 0.01
                    self.problem = str(error)
            await asyncio.sleep(pause_s)

    def usage(self) -> pb.DiskUsage:
        volumes = self._store.volumes
        # Folders on one disk share its room.
        disks = {
            volume.device: [v for v in volumes if v.device == volume.device] for volume in volumes
        }
        return pb.DiskUsage(
            capacity=sum(min(sum(v.capacity for v in d), d[0].disk_size) for d in disks.values()),
            remaining=sum(min(sum(v.remaining for v in d), d[0].disk_room) for d in disks.values()),
            used=sum(volume.used for volume in volumes),
            blocks=len(self._store.replicas),
            failed_folders=volumes.failures.values(),
        )

    def _dial(self) -> Any:
        return aio_channel(self._daemon.config, self._address, "NameNode", retry=False)

    async def _attend(self, channel: Any) -> None:
        stream: Any = DataNodeRegistryStub(channel).Attend()
        node, volumes = self._daemon.node, self._store.volumes
        folders = [volume.path for volume in volumes]
        greeting = pb.Greeting(
            endpoint=Endpoint(
                name=node.name,
                rack=node.rack,
                address=self._daemon.address,
                folders=folders,
                transfer_port=self._transfer_port,
            ),
            cluster_id=volumes.cluster_id,
            storage_id=volumes.storage_id,
        )
        await stream.write(pb.NodeMessage(greeting=greeting))
        self._session += 1
        reporter = None
        try:
            async for commands in stream:
                if reporter is None:
                    self.term = commands.term
                    await self._fence.admit(self.term)
                    await asyncio.to_thread(volumes.join, commands.cluster_id)
                    self._store.feeds.append(self._feed)
                    reporter = self._daemon.spawn(self._report(stream))
                self._fence.check(self.term)
                self._obey(commands)
        finally:
            if reporter:
                reporter.cancel()
                self._store.feeds.remove(self._feed)
        raise Unreachable("The NameNode ended the session.")

    async def _report(self, stream: Any) -> None:
        store, feed = self._store, self._feed
        feed.changes.clear()
        rows = ((r.id, r.stamp, r.length, r.state) for r in list(store.replicas.values()))
        with suppress(MiniHadoopError):  # the reading side hears of it too
            while page := list(islice(rows, REPORT_PAGE_ROWS)):
                await stream.write(pb.NodeMessage(report_page=_columns(page)))
            await stream.write(self._heartbeat(report_done=True))
            while True:
                if len(feed.changes) < REPORT_PAGE_ROWS:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(self._heartbeat_s):
                            await feed.changed.wait()
                            await asyncio.sleep(_GATHER_S)
                    feed.changed.clear()
                await stream.write(self._heartbeat())

    def _heartbeat(self, report_done: bool = False) -> pb.NodeMessage:
        pending = self._feed.changes
        changes, pending[:REPORT_PAGE_ROWS] = pending[:REPORT_PAGE_ROWS], []
        ended, self._ended_copies = self._ended_copies, []
        return pb.NodeMessage(
            report_done=report_done,
            changes=_columns(changes) if changes else None,
            usage=self.usage(),
            ended_copies=ended,
            checkpoint=self._checkpoint,
        )

    def _obey(self, commands: pb.Commands) -> None:
        if commands.report_taken:
            self.problem = ""
            log.info("Registered with %d replicas", len(self._store.replicas))
        self._store.delete(commands.delete)
        self._store.confirm(commands.confirm)
        for block in commands.seal:
            self._attempt(f"seal block {block.id}", self._store.seal(block))
        for order in commands.copy:
            self._attempt(f"copy block {order.block.id}", self._copy(order.block, order.sources))
        if commands.keep_checkpoint not in (0, self._checkpoint) and not self._fetching_checkpoint:
            self._fetching_checkpoint = True
            self._attempt("keep a checkpoint", self._keep(commands.keep_checkpoint))

    def _attempt(self, what: str, work: Coroutine[Any, Any, None]) -> None:
        async def attempt() -> None:
            try:
                await work
            except (MiniHadoopError, OSError) as error:
                log.warning("Cannot %s: %s", what, error)

        self._daemon.spawn(attempt())

    async def _copy(self, block: Block, sources: Sequence[Endpoint]) -> None:
        session = self._session
        async with self._copy_turns:
            if session != self._session:
                return  # the NameNode no longer expects it
            try:
                await self._store.store_copy(block, self._peers.fetch(block, sources))
                self.copied_bytes += block.size
            finally:
                self._ended_copies.append(block.id)
                self._feed.changed.set()

    async def _keep(self, serial: int) -> None:
        def write(pages: list[bytes]) -> None:
            volumes = self._store.volumes
            folder = volumes.choose(0).folder / storage.COPIES_FOLDER
            disk.make_folder(folder)
            write_checkpoint(folder / f"checkpoint-{serial:019d}", pages)
            copies = storage.checkpoint_copies([volume.folder for volume in volumes])
            for old in copies[_CHECKPOINTS_KEPT:]:
                old.unlink()

        try:
            async with self._dial() as channel:  # the session's may be closed at any moment
                frames = NameNodeAdminStub(channel).FetchCheckpoint(Caller())
                await asyncio.to_thread(write, [bytes(unpack(Empty, f)[1]) async for f in frames])
            heap.release_freed_buffers()
            self._checkpoint = serial
            self._feed.changed.set()
        finally:
            self._fetching_checkpoint = False


def _columns(rows: Sequence[Change]) -> pb.Replicas:
    ids, stamps, sizes, states = zip(*rows, strict=True)
    return pb.Replicas(ids=ids, stamps=stamps, sizes=sizes, states=states)

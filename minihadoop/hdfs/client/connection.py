"""What a client shares among its threads and users: channels, helper threads and leases."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import grpc

from minihadoop.common.config import Config, Node
from minihadoop.common.errors import MiniHadoopError
from minihadoop.common.rpc import Addresses, channel
from minihadoop.common.topology import distance
from minihadoop.hdfs.client.status import BlockLocation, Endpoint
from minihadoop.proto.datanode_pb2_grpc import DataNodeStub
from minihadoop.proto.namenode_admin_pb2_grpc import NameNodeAdminStub
from minihadoop.proto.namenode_pb2 import Caller, Holders
from minihadoop.proto.namenode_pb2_grpc import NameNodeStub

Item = TypeVar("Item")
Result = TypeVar("Result")

# What a call to a daemon may raise.
FAILURES = (MiniHadoopError, OSError)

_THREADS = 32
# A node that has failed a read is tried last for this long.
_DOUBT_S = 30.0


def caller(user: str) -> Caller:
    """For one change, and all its retries."""
    return Caller(user=user, call_id=os.urandom(16))


class Connection:
    """Nothing is opened before it is needed, and after `close` it is opened again."""

    def __init__(self, config: Config, node_name: str | None = None) -> None:
        self.config = config
        self._namenodes = config.addresses("namenode")
        self.node_name = node_name or ""
        known = (node for node in config.nodes if node.name == node_name)
        self._node = next(known, Node(node_name, rack="")) if node_name else None
        self.may_lend = True  # until a DataNode proves unable to borrow
        self._lock = threading.Lock()
        self._channels: dict[Addresses, grpc.Channel] = {}
        self._stubs: dict[tuple[type, Addresses], Any] = {}
        self._pool: ThreadPoolExecutor | None = None
        self._failed_at: dict[str, float] = {}
        self._holders: set[str] = set()
        self._stop_renewing: threading.Event | None = None

    @property
    def namenode(self) -> NameNodeStub:
        stub: NameNodeStub = self._stub(NameNodeStub, self._namenodes, "NameNode", True)
        return stub

    @property
    def admin(self) -> NameNodeAdminStub:
        stub: NameNodeAdminStub = self._stub(NameNodeAdminStub, self._namenodes, "NameNode", True)
        return stub

    def datanode(self, node: Endpoint) -> DataNodeStub:
        stub: DataNodeStub = self._stub(DataNodeStub, node.address, f"DataNode {node.name}", False)
        return stub

    def submit(self, work: Callable[..., Result], *arguments: Any) -> Future[Result]:
        with self._lock:
            self._pool = self._pool or ThreadPoolExecutor(_THREADS, "hdfs")
            with suppress(
                RuntimeError
            ):  # no threads once Python is exiting; files must still close
                return self._pool.submit(work, *arguments)
        done: Future[Result] = Future()
        done.set_result(work(*arguments))
        return done

    def at_once(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """`work` for each item, side by side. This thread takes the first."""
        others = [self.submit(work, item) for item in items[1:]]
        return [*map(work, items[:1]), *(future.result() for future in others)]

    def nearest_first(self, block: BlockLocation) -> list[Endpoint]:
        """Among equals the order turns with the block, which spreads the load."""
        turn = block.block_id % max(len(block.endpoints), 1)
        recently = time.monotonic() - _DOUBT_S

        def remoteness(node: Endpoint) -> tuple[bool, bool, int]:
            doubted = self._failed_at.get(node.name, recently) > recently
            return not node.folders, doubted, distance(self._node, node)

        return sorted(block.endpoints[turn:] + block.endpoints[:turn], key=remoteness)

    def doubt(self, node: Endpoint) -> None:
        self._failed_at[node.name] = time.monotonic()

    def is_beside(self, node: Endpoint) -> bool:
        """Whether data may skip the network. A task is beside its own node alone, even where all
        nodes share a machine."""
        config = self.config
        own = node.name == self.node_name if self.node_name else config.is_local
        return own and config.hdfs.short_circuit

    def hold(self, holder: str) -> None:
        """Keep this holder's lease alive until `release`."""
        with self._lock:
            self._holders.add(holder)
            if self._stop_renewing is None:
                stop = self._stop_renewing = threading.Event()
                threading.Thread(
                    target=self._renew, args=[stop], name="leases", daemon=True
                ).start()

    def release(self, holder: str) -> None:
        self._holders.discard(holder)

    def close(self) -> None:
        with self._lock:
            channels, pool = list(self._channels.values()), self._pool
            self._channels, self._stubs, self._pool = {}, {}, None
            if self._stop_renewing and not self._holders:
                self._stop_renewing.set()
                self._stop_renewing = None
        for each in channels:
            each.close()
        if pool:
            pool.shutdown(wait=False)

    def _stub(self, kind: type, address: Addresses, peer: str, retry: bool) -> Any:
        if stub := self._stubs.get((kind, address)):
            return stub
        with self._lock:
            if address not in self._channels:
                self._channels[address] = channel(self.config, address, peer, retry=retry)
            return self._stubs.setdefault((kind, address), kind(self._channels[address]))

    def _renew(self, stop: threading.Event) -> None:
        while not stop.wait(self.config.hdfs.lease_soft_s / 4):
            with self._lock:
                holders = list(self._holders)
                if not holders:
                    self._stop_renewing = None
                    return
            with suppress(*FAILURES, ValueError):  # the last: its channel was closed just now
                self.namenode.RenewLeases(Holders(holders=holders))

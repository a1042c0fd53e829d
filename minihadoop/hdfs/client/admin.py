"""What operators ask of the file system."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

from msgspec import Struct

from minihadoop.common.config import Config, load_config
from minihadoop.common.errors import InvalidRequest
from minihadoop.common.rpc import unpack
from minihadoop.hdfs import paths
from minihadoop.hdfs.client import uris
from minihadoop.hdfs.client.browsing import AnyPath
from minihadoop.hdfs.client.connection import Connection, caller
from minihadoop.hdfs.identity import client_user
from minihadoop.proto import namenode_admin_pb2 as pb
from minihadoop.proto.common_pb2 import Empty
from minihadoop.proto.namenode_pb2 import AttributesRequest

NO_QUOTA = -1


class NodeReport(Struct, frozen=True):
    name: str
    rack: str
    address: str
    # "live", "stale" (silent, but not yet given up) or "dead".
    state: str
    # "in service", "decommissioning" or "decommissioned".
    service: str
    capacity: int
    used: int
    remaining: int
    blocks: int
    failed_folders: tuple[str, ...]
    silent_s: float
    # Why the NameNode refuses it.
    problem: str


class Report(Struct, frozen=True):
    nodes: tuple[NodeReport, ...]
    cluster_id: str
    # Why the file system is read-only. Empty when it is not.
    safe_mode: str
    files: int
    folders: int
    open_files: int
    blocks: int
    missing_blocks: int
    under_replicated_blocks: int
    # Those whose replicas are all in one rack, though there are more.
    misplaced_blocks: int
    over_replicated_blocks: int
    corrupt_replicas: int
    pending_copies: int
    # Replicas that no file owns, kept because the namespace was restored from before their time.
    orphan_replicas: int
    # How many DataNodes keep the last checkpoint.
    checkpoint_copies: int
    # The disks of the nodes that are not dead, together.
    capacity_bytes: int
    used_bytes: int
    remaining_bytes: int


class BalanceRound(Struct, frozen=True):
    blocks: int
    size: int


class Admin:
    def __init__(self, config: Config | None = None, *, user: str | None = None) -> None:
        self.config = config or load_config()
        self.user = user or client_user()
        self._connection = Connection(self.config)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def report(self) -> Report:
        reply = self._connection.admin.Report(Empty())
        totals: list[Any] = [getattr(reply, field) for field in Report.__struct_fields__[1:]]
        return Report(tuple(map(_node_report, reply.nodes)), *totals)

    def safe_mode(self) -> str:
        """Why the file system is read-only. Empty when it is not."""
        return self.report().safe_mode

    def set_safe_mode(self, on: bool) -> None:
        self._connection.admin.SetSafeMode(pb.SafeModeRequest(caller=caller(self.user), on=on))

    def save_namespace(self) -> None:
        self._connection.admin.SaveNamespace(caller(self.user), timeout=600)

    def backup(self, local: AnyPath) -> None:
        """Write the namespace as it is now to a local file, for `hdfs.storage.restore`."""
        from minihadoop.common.journal.records import write_checkpoint

        self.save_namespace()
        frames = self._connection.admin.FetchCheckpoint(caller(self.user))
        write_checkpoint(Path(local), [bytes(unpack(Empty, frame)[1]) for frame in frames])

    def set_quota(
        self, path: AnyPath, *, names: int | None = None, space: int | None = None
    ) -> None:
        """None leaves a quota as it is, and NO_QUOTA removes it. `space` counts every replica."""
        if not all(NO_QUOTA <= (quota or 0) < 1 << 63 for quota in (names, space)):
            raise InvalidRequest("A quota cannot be negative, or above 8 EB.")
        request = AttributesRequest(
            caller=caller(self.user),
            path=uris.resolve(self.config, paths.home_of(self.user), os.fspath(path)),
            name_quota=names,
            space_quota=space,
        )
        self._connection.namenode.SetAttributes(request)

    def decommission(self, node: str) -> None:
        """Begin copying a node's blocks away. Its `service` says when it may be stopped."""
        self._set_service(node, in_service=False)

    def recommission(self, node: str) -> None:
        self._set_service(node, in_service=True)

    def balance(
        self, threshold: float = 10, on_round: Callable[[BalanceRound], object] | None = None
    ) -> bool:
        """Move blocks until each node is within `threshold` percent of its fair share.

        Returns False if no move that is left would help: blocks are large, or racks forbid it.
        """
        balanced = False
        for reply in self._rounds(threshold):
            balanced = reply.balanced
            if reply.started_bytes and on_round:
                on_round(BalanceRound(reply.moving_blocks, reply.started_bytes))
        return balanced

    def discard_orphans(self) -> None:
        """Delete the replicas that `Report.orphan_replicas` counts."""
        self._connection.admin.DiscardOrphans(caller(self.user))

    def _rounds(self, threshold: float) -> Iterator[pb.BalanceRound]:
        request = pb.BalanceRequest(caller=caller(self.user), threshold=threshold / 100)
        least_excess, idle_rounds = float("inf"), 0
        while idle_rounds < 5:
            yield (reply := self._connection.admin.Balance(request))
            if not reply.moving_blocks:
                return
            if reply.started_bytes:  # moves that keep failing must not keep us for ever
                idle_rounds = 0 if reply.excess_bytes < least_excess else idle_rounds + 1
                least_excess = min(least_excess, reply.excess_bytes)

    def _set_service(self, node: str, in_service: bool) -> None:
        request = pb.ServiceRequest(caller=caller(self.user), node=node, in_service=in_service)
        self._connection.admin.SetService(request)


def _node_report(node: pb.NodeReport) -> NodeReport:
    endpoint, usage = node.endpoint, node.usage
    return NodeReport(
        endpoint.name,
        endpoint.rack,
        endpoint.address,
        node.state,
        node.service,
        usage.capacity,
        usage.used,
        usage.remaining,
        usage.blocks,
        tuple(usage.failed_folders),
        node.silent_s,
        node.problem,
    )

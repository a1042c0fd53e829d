"""DataNodes joining, reporting, falling silent and retiring."""

from collections.abc import Callable

from minihadoop.common.config.hdfs import HdfsConfig
from minihadoop.common.errors import InvalidRequest
from minihadoop.common.spelling import did_you_mean
from minihadoop.hdfs.errors import NodeRefused, SessionOver
from minihadoop.hdfs.namenode import edits
from minihadoop.hdfs.namenode.namespace import Namespace
from minihadoop.hdfs.namenode.nodes import DataNode
from minihadoop.hdfs.namenode.replication import Replicator
from minihadoop.proto.namenode_admin_pb2 import Greeting, NodeMessage


class Membership:
    def __init__(
        self,
        namespace: Namespace,
        replicator: Replicator,
        config: HdfsConfig,
        clock: Callable[[], float],
    ) -> None:
        self._namespace = namespace
        self._nodes = namespace.nodes
        self._blocks = namespace.blocks
        self._replicator = replicator
        self._config = config
        self._clock = clock
        # Why each node's last greeting was refused.
        self.refusals: dict[str, str] = {}

    def greet(self, greeting: Greeting) -> DataNode:
        """Start a node's session. Its block report comes next."""
        name, rack = greeting.endpoint.name, greeting.endpoint.rack
        node = self._nodes.by_name.get(name)
        if greeting.cluster_id not in ("", self._namespace.cluster_id):
            self.refusals[name] = (
                f"{name} holds blocks of cluster {greeting.cluster_id}, but the NameNode is of "
                f"cluster {self._namespace.cluster_id}: it was formatted, or lost its folder. The "
                "blocks are kept. `minihadoop restore` brings the old namespace back; to give "
                "the old files up, empty the node's data folders."
            )
            raise NodeRefused(self.refusals[name])
        if node and node.connected and node.storage_id != greeting.storage_id:
            raise SessionOver(
                f"Another DataNode, at {node.endpoint.address}, is already called {name}. "
                "Give each node a name of its own."
            )
        self.refusals.pop(name, None)
        if not node or node.rack != rack:
            self._namespace.record(edits.SetNode(name, rack, not node or node.in_service))
        node = self._nodes.by_name[name]
        self._blocks.begin_report(node)
        self._nodes.sessions += 1
        self._nodes.outbox.pop(node, None)
        node.session, node.connected, node.heard_at = self._nodes.sessions, True, self._clock()
        node.endpoint, node.storage_id = greeting.endpoint, greeting.storage_id
        self._nodes.commands(node).cluster_id = self._namespace.cluster_id
        return node

    def hear(self, node: DataNode, session: int, message: NodeMessage) -> None:
        if node.session != session or not node.connected:
            raise SessionOver(f"The NameNode took {node.name} for dead.")
        node.heard_at = self._clock()
        if message.HasField("usage"):
            node.usage, node.checkpoint = message.usage, message.checkpoint
        if message.HasField("report_page"):
            self._blocks.take_report_page(node, message.report_page)
        if message.report_done:
            self._blocks.end_report(node)
            node.live = self._nodes.commands(node).report_taken = True
            self._changed()
        if message.HasField("changes"):
            self._blocks.take_changes(node, message.changes)
        for block_id in message.ended_copies:
            self._replicator.copy_ended(block_id, node)

    def disconnected(self, node: DataNode, session: int) -> None:
        """It gets no new work from now on. Its replicas count until it is found dead."""
        if node.session == session:
            node.connected = False

    def bury_silent(self) -> list[DataNode]:
        deadline = self._clock() - self._config.dead_after_s
        present = [node for node in self._nodes if node.live or node.connected]
        dead = [node for node in present if node.heard_at < deadline]
        for node in dead:
            node.live = node.connected = False
        if dead:
            self._changed()
        return dead

    def set_service(self, name: str, in_service: bool) -> None:
        if name not in self._nodes.by_name:
            hint = did_you_mean(name, self._nodes.by_name)
            raise InvalidRequest(f"No DataNode is called {name!r}. {hint}")
        node = self._nodes.by_name[name]
        if not in_service and self._nodes.in_service == node.bit:
            raise InvalidRequest(f"{name} is the last node in service: its blocks have no home.")
        if node.in_service != in_service:
            self._namespace.record(edits.SetNode(name, node.rack, in_service))
            self._changed()

    def retire_drained(self) -> None:
        for node in self._nodes:
            if not node.in_service and not node.retired:
                node.retired = not self._replicator.depends_on(node)

    def _changed(self) -> None:
        self._nodes.recount()
        self._replicator.nodes_changed()

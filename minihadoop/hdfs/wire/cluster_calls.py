"""ClientProtocol's calls about the cluster as a whole."""

import math
import time

from minihadoop.hdfs.checksums import HADOOP_CHUNK_SIZE
from minihadoop.hdfs.namenode import views
from minihadoop.hdfs.namenode.keeper import Keeper
from minihadoop.hdfs.wire import site
from minihadoop.hdfs.wire.rpc import Call
from minihadoop.hdfs.wire.shapes import Shapes
from minihadoop.proto import hadoop_data_pb2 as data
from minihadoop.proto import hadoop_namenode_pb2 as pb
from minihadoop.proto.namenode_admin_pb2 import NodeReport

_ACTIVE = 1
_SERVICES = {
    "in service": data.Node.IN_SERVICE,
    "decommissioning": data.Node.DECOMMISSIONING,
    "decommissioned": data.Node.DECOMMISSIONED,
}


class ClusterCalls:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        self._core = keeper.core

    async def getServerDefaults(self, request: pb.Nothing, call: Call) -> pb.DefaultsReply:
        config = self._core.config
        defaults = pb.DefaultsReply.Defaults(
            block_size=site.block_size(config),
            chunk_size=HADOOP_CHUNK_SIZE,
            packet_size=site.PACKET_SIZE,
            replication=config.replication,
            buffer_size=site.BUFFER_SIZE,
            trash_minutes=math.ceil(config.trash_interval_s / 60),
            checksum=data.Checksum.CRC32C,
        )
        return pb.DefaultsReply(defaults=defaults)

    async def getFsStats(self, request: pb.Nothing, call: Call) -> pb.UsageReply:
        report = views.cluster_report(self._core)
        return pb.UsageReply(
            capacity=report.capacity_bytes,
            used=report.used_bytes,
            remaining=report.remaining_bytes,
            under_replicated_blocks=report.under_replicated_blocks,
            corrupt_replicas=report.corrupt_replicas,
            missing_blocks=report.missing_blocks,
        )

    async def getDatanodeReport(self, request: pb.NodesRequest, call: Call) -> pb.NodesReply:
        def is_wanted(node: NodeReport) -> bool:
            return {
                request.ALL: True,
                request.LIVE: node.state != "dead",
                request.DEAD: node.state == "dead",
                request.DECOMMISSIONING: node.service == "decommissioning",
            }.get(request.which, False)

        nodes = filter(is_wanted, views.cluster_report(self._core).nodes)
        return pb.NodesReply(nodes=[self._describe(call, node) for node in nodes])

    async def setSafeMode(self, request: pb.SafeModeRequest, call: Call) -> pb.Verdict:
        if request.action != request.GET:
            self._keeper.set_safe_mode(call.caller, on=request.action == request.ENTER)
        return pb.Verdict(result=self._core.safety.on)

    async def getHAServiceState(self, request: pb.Nothing, call: Call) -> pb.Number:
        return pb.Number(value=_ACTIVE)

    async def msync(self, request: pb.Nothing, call: Call) -> pb.Nothing:
        """Clients make these calls in passing, and "nothing" is the true answer to each.

        Every read is up to date, and there are no encryption zones, snapshots or delegation
        tokens. A DataNode verifies what it sends, so it has reported a bad replica itself.
        """
        return pb.Nothing()

    getEZForPath = getSnapshottableDirListing = getDelegationToken = reportBadBlocks = msync

    def _describe(self, call: Call, report: NodeReport) -> data.Node:
        node, usage = Shapes(self._core, call).node(report.endpoint), report.usage
        node.capacity, node.remaining, node.blocks = usage.capacity, usage.remaining, usage.blocks
        node.used = node.pool_used = usage.used
        node.heard_at_ms = int((time.time() - report.silent_s) * 1000)
        node.service = _SERVICES[report.service]
        return node

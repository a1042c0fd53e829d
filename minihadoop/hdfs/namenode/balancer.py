"""Moving replicas from fuller nodes to emptier ones, a round at a time."""

from minihadoop.hdfs.namenode.namespace import Namespace
from minihadoop.hdfs.namenode.nodes import DataNode
from minihadoop.hdfs.namenode.placement import Placer
from minihadoop.hdfs.namenode.replication import Replicator
from minihadoop.proto.namenode_admin_pb2 import BalanceRound

_MOVES_PER_ROUND = 500
_BYTES_PER_ROUND = 2 << 30


def balance(
    namespace: Namespace, placer: Placer, replicator: Replicator, threshold: float
) -> BalanceRound:
    """Start the next moves. `threshold` is relative to a node's fair share, not to its disk:
    a cluster that is nearly empty can be lopsided too."""
    if replicator.leaving:
        return BalanceRound(moving_blocks=len(replicator.leaving))
    nodes = [node for node in namespace.nodes if placer.accepts(node, 0) and node.usage.capacity]
    excess = _bytes_held(namespace, nodes)
    fill = sum(excess.values()) / max(sum(node.usage.capacity for node in nodes), 1)
    for node in nodes:
        excess[node] -= fill * node.usage.capacity

    def within_threshold(node: DataNode) -> bool:
        return abs(excess[node]) <= threshold * fill * node.usage.capacity

    started_bytes, excess_bytes = 0, int(sum(max(each, 0) for each in excess.values()))
    balanced = all(map(within_threshold, nodes))
    for block in () if balanced else namespace.blocks.by_id.values():
        if len(replicator.leaving) == _MOVES_PER_ROUND or started_bytes >= _BYTES_PER_ROUND:
            break
        holders = [node for node in nodes if block.holders & node.bit]
        if not holders or block.id in replicator.ailing or block.id in replicator.copies:
            continue
        source = max(holders, key=excess.__getitem__)
        racks = {node.rack for node in holders if node is not source}
        targets = [
            node
            for node in nodes
            if excess[source] - excess[node] > block.size  # or the move would not help
            and not (within_threshold(source) and within_threshold(node))
            and not block.holders & node.bit
            and block.id not in node.deleting
            and placer.accepts(node, block.size)
            and len(racks | {node.rack}) >= min(len(racks | {source.rack}), 2)
        ]
        if targets and replicator.copy(block, target := min(targets, key=excess.__getitem__)):
            replicator.leaving[block.id] = source
            excess[source] -= block.size
            excess[target] += block.size
            started_bytes += block.size
    return BalanceRound(
        moving_blocks=len(replicator.leaving),
        started_bytes=started_bytes,
        balanced=balanced,
        excess_bytes=excess_bytes,
    )


def _bytes_held(namespace: Namespace, nodes: list[DataNode]) -> dict[DataNode, float]:
    """By the block map, which unlike the heartbeats is never behind."""
    by_holders: dict[int, int] = {}
    for block in namespace.blocks.by_id.values():
        by_holders[block.holders] = by_holders.get(block.holders, 0) + block.size
    return {
        node: sum(size for bits, size in by_holders.items() if bits & node.bit) for node in nodes
    }

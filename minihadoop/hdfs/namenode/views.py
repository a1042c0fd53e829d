"""The core's state as the messages that clients read."""

from minihadoop.hdfs import paths
from minihadoop.hdfs.errors import SafeMode
from minihadoop.hdfs.namenode.core import Core
from minihadoop.hdfs.namenode.inodes import Block, Folder, Inode
from minihadoop.hdfs.namenode.nodes import DataNode
from minihadoop.hdfs.namenode.permissions import EXECUTE, READ, User
from minihadoop.hdfs.namenode.replication import Ailment
from minihadoop.proto import namenode_pb2 as pb
from minihadoop.proto.datanode_pb2 import Endpoint
from minihadoop.proto.namenode_admin_pb2 import ClusterReport

# A page of a listing ends early once it carries this many blocks.
_PAGE_BLOCKS = 20_000


class _Locator:
    """Describes blocks, and gathers the endpoints of the nodes that it has named."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._nodes = core.namespace.nodes
        self._blocks = core.namespace.blocks
        self._names: dict[int, list[str]] = {}
        self._named: set[DataNode] = set()

    def locate(self, block: Block) -> pb.LocatedBlock:
        pipeline = self._blocks.open.get(block.id)
        if pipeline:
            names = self._name([node for node in self._nodes.named(pipeline.nodes) if node.live])
        else:
            names = self._live(block.holders)
        if not names and self._core.safety.expects_reports:
            raise SafeMode(f"Name node is in safe mode. {self._core.safety.reason()}")
        return pb.LocatedBlock(
            id=block.id,
            stamp=block.stamp,
            size=block.size,
            nodes=names,
            damaged=self._live(self._blocks.damaged.get(block.id, 0)),
            open=bool(pipeline),
        )

    def endpoints(self) -> list[Endpoint]:
        """A node that does not answer is given without folders, so nobody reads around it."""
        return [
            node.endpoint
            if self._core.placer.responsive(node)
            else Endpoint(
                name=node.name,
                rack=node.rack,
                address=node.endpoint.address,
                transfer_port=node.endpoint.transfer_port,
            )
            for node in self._named
        ]

    def _live(self, bits: int) -> list[str]:
        if bits not in self._names:
            self._names[bits] = self._name(self._nodes.of(bits & self._nodes.live))
        return self._names[bits]

    def _name(self, nodes: list[DataNode]) -> list[str]:
        self._named.update(nodes)
        return [node.name for node in nodes]


def placement(core: Core, blocks: list[Block]) -> pb.Placement:
    locator = _Locator(core)
    located = [locator.locate(block) for block in blocks]
    return pb.Placement(blocks=located, endpoints=locator.endpoints())


def listing(core: Core, user: User, request: pb.PathRequest, children: bool) -> pb.Listing:
    """The entry of a path, or a page of its children if it has them and they are wanted."""
    inode = core.tree.find(user, request.path)[1]
    entries: list[tuple[str, Inode]] = [("", inode)]
    reply, locator, block_count = pb.Listing(), _Locator(core), 0
    if isinstance(inode, Folder) and children:
        user.require(READ | EXECUTE, inode, request.path)
        names, reply.remaining = inode.page(request.start_after, request.prefix)
        entries = [(name, inode.children[name]) for name in names]
    add, open_files, locations = reply.entries.add, core.namespace.open_files, request.locations
    for name, child in entries:
        entry, access = add(), child.access
        entry.name, entry.id = name, child.id
        entry.owner, entry.group, entry.mode = access.owner, access.group, access.mode
        entry.mtime_ms, entry.atime_ms = child.mtime_ms, child.atime_ms
        if isinstance(child, Folder):
            entry.is_dir, entry.children = True, len(child.children)
            if user.may(READ | EXECUTE, child):
                entry.summary.CopyFrom(_totals(child))
            continue
        entry.size, entry.replication = child.size, child.replication
        entry.block_size, entry.open = child.block_size, child.id in open_files
        if locations and user.may(READ, child):
            entry.blocks.extend([locator.locate(block) for block in child.blocks if block.size])
            if (block_count := block_count + len(child.blocks)) >= _PAGE_BLOCKS:
                break
        elif locations and not request.pass_unreadable:
            user.require(READ, child, paths.join(request.path, name) if name else request.path)
    reply.remaining += len(entries) - len(reply.entries)
    reply.endpoints.extend(locator.endpoints())
    return reply


def summary(core: Core, user: User, path: str) -> pb.Summary:
    inode = core.tree.find(user, path)[1]
    if isinstance(inode, Folder):
        user.require(READ | EXECUTE, inode, path)
    return _totals(inode)


def _totals(inode: Inode) -> pb.Summary:
    files, folders, size, space = inode.usage
    totals = pb.Summary(size=size, space=space, files=files, folders=folders)
    if isinstance(inode, Folder):
        totals.MergeFrom(pb.Summary(name_quota=inode.name_quota, space_quota=inode.space_quota))
    return totals


def cluster_report(core: Core) -> ClusterReport:
    namespace, counts = core.namespace, core.replicator.counts
    short = (Ailment.ENDANGERED, Ailment.UNDER_REPLICATED, Ailment.SHORT_OF_NODES)
    damaged = (bits & namespace.nodes.live for bits in namespace.blocks.damaged.values())
    disks = [node.usage for node in namespace.nodes if node.live]
    report = ClusterReport(
        cluster_id=namespace.cluster_id,
        safe_mode=core.safety.reason(),
        files=namespace.root.files,
        folders=namespace.root.folders,
        open_files=len(namespace.open_files),
        blocks=len(namespace.blocks.by_id),
        missing_blocks=counts[Ailment.MISSING],
        under_replicated_blocks=sum(counts[ailment] for ailment in short),
        misplaced_blocks=counts[Ailment.MISPLACED],
        over_replicated_blocks=counts[Ailment.SURPLUS],
        corrupt_replicas=sum(bits.bit_count() for bits in damaged),
        pending_copies=len(core.replicator.copies),
        orphan_replicas=sum(map(len, namespace.blocks.orphans.values())),
        checkpoint_copies=sum(n.checkpoint == core.checkpoint_serial for n in namespace.nodes),
        capacity_bytes=sum(disk.capacity for disk in disks),
        used_bytes=sum(disk.used for disk in disks),
        remaining_bytes=sum(disk.remaining for disk in disks),
    )
    refusals = dict(core.membership.refusals)
    for node in sorted(namespace.nodes, key=lambda node: node.name):
        retiring = "decommissioned" if node.retired else "decommissioning"
        report.nodes.add(
            endpoint=node.endpoint,
            state="live" if core.placer.responsive(node) else "stale" if node.live else "dead",
            service="in service" if node.in_service else retiring,
            usage=node.usage,
            silent_s=core.clock() - node.heard_at,
            problem=refusals.pop(node.name, ""),
        )
    for name, problem in refusals.items():
        report.nodes.add(
            endpoint=Endpoint(name=name), state="dead", service="in service", problem=problem
        )
    return report

"""ClientProtocol's calls that give a file its content."""

import errno
from collections.abc import Iterable

from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs.errors import LeaseLost
from minihadoop.hdfs.namenode import views
from minihadoop.hdfs.namenode.client_service import ClientService
from minihadoop.hdfs.namenode.inodes import OpenFile
from minihadoop.hdfs.namenode.keeper import Keeper
from minihadoop.hdfs.namenode.permissions import WRITE, User
from minihadoop.hdfs.wire.rpc import Call
from minihadoop.hdfs.wire.shapes import Shapes, host_of
from minihadoop.proto import hadoop_data_pb2 as data
from minihadoop.proto import hadoop_namenode_pb2 as pb
from minihadoop.proto import namenode_pb2 as ours


class WriteCalls:
    def __init__(self, keeper: Keeper, service: ClientService) -> None:
        self._keeper = keeper
        self._service = service
        self._core = keeper.core
        self._writes, self._leases = keeper.core.writes, keeper.core.leases

    async def create(self, request: pb.CreateRequest, call: Call) -> pb.StatusReply:
        options = ours.FileOptions(
            replication=request.replication,
            block_size=request.block_size,
            mode=request.permission.mode,
            overwrite=bool(request.flags & pb.OVERWRITE),
            parents=request.parents,
        )

        def create(user: User) -> pb.StatusReply:
            self._writes.create(user, request.path, options, _named(request.holder), atomic=False)
            return pb.StatusReply(status=self._status(call, user, request.path))

        return await self._keeper.change(call.caller, pb.StatusReply, create)

    async def append(self, request: pb.AppendRequest, call: Call) -> pb.AppendReply:
        def append(user: User) -> pb.AppendReply:
            file = self._core.tree.find_file(user, request.path, WRITE)[1]
            if request.flags & pb.NEW_BLOCK and file.size % file.block_size:
                raise InvalidRequest("Only a file's last block may be short: append without -n.")
            opened = self._writes.append(user, request.path, _named(request.holder))
            block = self._located(call, opened) if self._leases.open_block(opened) else None
            return pb.AppendReply(block=block, status=self._status(call, user, request.path))

        return await self._keeper.change(call.caller, pb.AppendReply, append)

    async def addBlock(self, request: pb.AddBlockRequest, call: Call) -> pb.LocatedReply:
        def add(user: User) -> pb.LocatedReply:
            opened = self._held(user, request)
            hosts = [*(each.rpartition(":")[0] for each in request.favored), call.host]
            writer = ours.Writer(node=self._node_on(hosts), avoid=_names(request.excluded))
            # As Hadoop does, ask room for a whole block: later, no error could name the cause.
            last_size = self._last_size(opened, request.previous)
            self._writes.add_block(opened, last_size, writer, opened.file.block_size)
            return pb.LocatedReply(block=self._located(call, opened))

        return await self._keeper.change(call.caller, pb.LocatedReply, add)

    async def abandonBlock(self, request: pb.Nothing, call: Call) -> pb.Nothing:
        """The writer's next call names the block before, and that gives this one up."""
        return pb.Nothing()

    async def getAdditionalDatanode(
        self, request: pb.AddNodeRequest, call: Call
    ) -> pb.LocatedReply:
        def widen(user: User) -> pb.LocatedReply:
            opened = self._writer_of(request.block, request.holder)
            survivors = _names(request.survivors)
            added = self._writes.widen_pipeline(opened, request.count, _names(request.excluded))
            return pb.LocatedReply(block=self._located(call, opened, [*survivors, *added]))

        return await self._keeper.change(call.caller, pb.LocatedReply, widen)

    async def updateBlockForPipeline(self, request: pb.StampRequest, call: Call) -> pb.LocatedReply:
        def issue(user: User) -> pb.LocatedReply:
            located = self._located(call, self._writer_of(request.block, request.holder), [])
            located.block.stamp = self._core.namespace.new_stamp()
            return pb.LocatedReply(block=located)

        return await self._keeper.change(call.caller, pb.LocatedReply, issue)

    async def updatePipeline(self, request: pb.PipelineRequest, call: Call) -> pb.Nothing:
        def update(user: User) -> None:
            opened = self._writer_of(request.block, request.holder)
            names = [node.name for node in request.nodes]
            self._writes.update_pipeline(opened, request.block.stamp, names)

        return await self._keeper.change(call.caller, pb.Nothing, update)

    async def fsync(self, request: pb.SyncRequest, call: Call) -> pb.Nothing:
        """The first DataNode has told the size already, before it acknowledged the bytes."""
        await self._keeper.read(call.caller, lambda user: self._held(user, request))
        return pb.Nothing()

    async def complete(self, request: pb.CompleteRequest, call: Call) -> pb.Verdict:
        def complete(user: User) -> pb.Verdict:
            opened = self._held(user, request)
            self._writes.complete(user, opened, self._last_size(opened, request.last))
            return pb.Verdict(result=True)

        return await self._keeper.change(call.caller, pb.Verdict, complete)

    async def truncate(self, request: pb.NumberRequest, call: Call) -> pb.Verdict:
        def truncate(user: User) -> pb.Verdict:
            self._writes.truncate(user, request.path, request.value)
            return pb.Verdict(result=True)

        return await self._keeper.change(call.caller, pb.Verdict, truncate, frees_space=True)

    async def renewLease(self, request: pb.RenewRequest, call: Call) -> pb.Nothing:
        self._leases.renew([request.holder])
        return pb.Nothing()

    async def recoverLease(self, request: pb.PathRequest, call: Call) -> pb.Verdict:
        try:
            await self._service.recover_lease(call.caller, request.path)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            return pb.Verdict(result=False)
        return pb.Verdict(result=True)

    def _held(
        self, user: User, request: pb.AddBlockRequest | pb.SyncRequest | pb.CompleteRequest
    ) -> OpenFile:
        file_id = request.file_id or self._core.tree.find(user, request.path)[1].id
        return self._leases.held(file_id, request.holder)

    def _writer_of(self, block: data.Block, holder: str) -> OpenFile:
        for file_id, opened in self._core.namespace.open_files.items():
            last = self._leases.open_block(opened) if opened.holder == holder else None
            if last and last.id == block.id:
                return self._leases.held(file_id, holder)
        raise LeaseLost(f"{holder} no longer writes block {block.id}. Open the file again.")

    def _last_size(self, opened: OpenFile, stated: data.Block) -> int:
        """An open block that the writer does not name stays as it is; an empty one goes."""
        block = self._leases.open_block(opened)
        return 0 if not block else stated.size if stated.id == block.id else block.size

    def _node_on(self, hosts: list[str]) -> str:
        """The node of the first host that has exactly one."""
        for host in hosts:
            nodes = [node for node in self._core.namespace.nodes if host_of(node.endpoint) == host]
            if len(nodes) == 1:
                return nodes[0].name
        return ""

    def _status(self, call: Call, user: User, path: str) -> pb.FileStatus:
        listing = views.listing(self._core, user, ours.PathRequest(path=path), children=False)
        return Shapes(self._core, call).status(listing.entries[0])

    def _located(
        self, call: Call, opened: OpenFile, names: list[str] | None = None
    ) -> pb.LocatedBlock:
        """The open block, on its pipeline unless other `names` are given."""
        file = opened.file
        block = views.placement(self._core, [file.blocks[-1]]).blocks[0]
        nodes = self._core.namespace.nodes.named(block.nodes if names is None else names)
        offset = (len(file.blocks) - 1) * file.block_size
        lease = ours.Lease(file_id=file.id, holder=opened.holder)
        return Shapes(self._core, call).block(block, offset, [n.endpoint for n in nodes], lease)


def _names(nodes: Iterable[data.Node]) -> list[str]:
    return [node.id.name for node in nodes]


def _named(holder: str) -> str:
    if not holder:
        raise InvalidRequest("A writer must give its client's name.")
    return holder

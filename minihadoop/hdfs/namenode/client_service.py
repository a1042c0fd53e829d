"""The NameNode's service for clients. Each method only translates."""

import errno
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from minihadoop.common.errors import InvalidRequest
from minihadoop.common.rpc import Context
from minihadoop.hdfs import paths
from minihadoop.hdfs.namenode import views
from minihadoop.hdfs.namenode.inodes import OpenFile
from minihadoop.hdfs.namenode.keeper import Keeper
from minihadoop.hdfs.namenode.permissions import WRITE, User
from minihadoop.hdfs.namenode.steward import Steward
from minihadoop.hdfs.namenode.tree import Tree
from minihadoop.proto import namenode_pb2 as pb
from minihadoop.proto.common_pb2 import Empty
from minihadoop.proto.datanode_pb2 import Block

MAX_BATCH = 10_000

_SETTERS: list[tuple[Callable[..., None], tuple[str, ...]]] = [
    (Tree.set_access, ("owner", "group", "mode")),
    (Tree.set_times, ("mtime_ms", "atime_ms")),
    (Tree.set_replication, ("replication",)),
    (Tree.set_quota, ("name_quota", "space_quota")),
]


class ClientService:
    SERVICE: ClassVar[str] = "minihadoop.hdfs.NameNode"

    def __init__(self, keeper: Keeper, steward: Steward) -> None:
        self._keeper = keeper
        self._steward = steward
        self._read, self._change = keeper.read, keeper.change
        self._core = keeper.core
        self._tree, self._writes = keeper.core.tree, keeper.core.writes

    async def Stat(self, request: pb.PathRequest, context: Context) -> pb.Listing:
        return await self._read(
            request.caller, lambda user: views.listing(self._core, user, request, children=False)
        )

    async def StatMany(self, request: pb.PathRequests, context: Context) -> pb.Listings:
        def describe(user: User) -> pb.Listings:
            _checked([each.path for each in request.each])
            found = (views.listing(self._core, user, each, children=False) for each in request.each)
            return pb.Listings(each=found)

        return await self._read(request.caller, describe)

    async def List(self, request: pb.PathRequest, context: Context) -> pb.Listing:
        return await self._read(
            request.caller, lambda user: views.listing(self._core, user, request, children=True)
        )

    async def Summarize(self, request: pb.PathRequest, context: Context) -> pb.Summary:
        return await self._read(
            request.caller, lambda user: views.summary(self._core, user, request.path)
        )

    async def CheckAccess(self, request: pb.AccessRequest, context: Context) -> Empty:
        await self._read(
            request.caller, lambda user: self._tree.check_access(user, request.path, request.mode)
        )
        return Empty()

    async def LocateBlock(self, request: Block, context: Context) -> pb.Placement:
        block = self._core.namespace.blocks.by_id.get(request.id)
        reply = views.placement(self._core, [block] if block else [])
        await self._keeper.sync()
        return reply

    async def MakeDirectories(self, request: pb.MakeDirectoriesRequest, context: Context) -> Empty:
        return await self._change(request.caller, Empty, partial(self._make, request))

    async def Rename(self, request: pb.RenameRequest, context: Context) -> Empty:
        def rename(user: User) -> None:
            sources = _checked([move.source for move in request.moves])
            targets = _checked([move.target for move in request.moves])
            for source, target in zip(sources, targets, strict=True):
                self._tree.rename(user, source, target, request.overwrite)

        return await self._change(request.caller, Empty, rename)

    async def Delete(self, request: pb.DeleteRequest, context: Context) -> pb.Deleted:
        delete = partial(self._delete, request)
        return await self._change(request.caller, pb.Deleted, delete, frees_space=True)

    async def Truncate(self, request: pb.TruncateRequest, context: Context) -> Empty:
        def truncate(user: User) -> None:
            self._writes.truncate(user, request.path, request.size)

        return await self._change(request.caller, Empty, truncate, frees_space=True)

    async def SetAttributes(self, request: pb.AttributesRequest, context: Context) -> Empty:
        return await self._change(request.caller, Empty, partial(self._assign, request))

    async def TryEach(self, request: pb.Changes, context: Context) -> pb.Tried:
        def is_made(change: pb.Change, user: User) -> bool:
            try:
                match change.WhichOneof("kind"):
                    case "make":
                        self._make(change.make, user)
                    case "move":
                        self._tree.rename(user, change.move.source, change.move.target, False)
                    case "delete":
                        self._delete(change.delete, user)
                    case _:
                        self._assign(change.assign, user)
            except (OSError, InvalidRequest):
                return False
            return True

        def try_each(user: User) -> pb.Tried:
            _check_batch(len(request.changes))
            return pb.Tried(made=[is_made(change, user) for change in request.changes])

        frees_space = all(change.HasField("delete") for change in request.changes)
        return await self._change(request.caller, pb.Tried, try_each, frees_space=frees_space)

    async def Create(self, request: pb.CreateRequest, context: Context) -> pb.OpenedFile:
        def create(user: User) -> pb.OpenedFile:
            arguments = request.path, request.options, request.holder, request.atomic
            return self._describe(self._writes.create(user, *arguments))

        return await self._change(request.caller, pb.OpenedFile, create)

    async def Append(self, request: pb.AppendRequest, context: Context) -> pb.OpenedFile:
        def append(user: User) -> pb.OpenedFile:
            return self._describe(self._writes.append(user, request.path, request.holder))

        return await self._change(request.caller, pb.OpenedFile, append)

    async def AddBlock(self, request: pb.AddBlockRequest, context: Context) -> pb.Placement:
        def add(user: User) -> pb.Placement:
            arguments = request.last_size, request.writer, request.first_bytes
            block = self._writes.add_block(self._held(request.lease), *arguments)
            return views.placement(self._core, [block])

        return await self._change(request.caller, pb.Placement, add)

    async def NewStamp(self, request: pb.LeaseRequest, context: Context) -> pb.Stamp:
        def issue(user: User) -> pb.Stamp:
            self._held(request.lease)
            return pb.Stamp(stamp=self._core.namespace.new_stamp())

        return await self._change(request.caller, pb.Stamp, issue)

    async def UpdatePipeline(self, request: pb.PipelineRequest, context: Context) -> Empty:
        def update(user: User) -> None:
            self._writes.update_pipeline(self._held(request.lease), request.stamp, request.nodes)

        return await self._change(request.caller, Empty, update)

    async def Flush(self, request: pb.FlushRequest, context: Context) -> Empty:
        def flush(user: User) -> None:
            opened = self._held(request.lease)
            last = self._core.leases.open_block(opened)
            is_timely = last and last.id == request.block_id and last.size <= request.last_size
            if is_timely or not request.block_id:
                self._writes.flush(opened, request.last_size, request.durable)

        return await self._change(request.caller, Empty, flush)

    async def Complete(self, request: pb.CompleteRequest, context: Context) -> Empty:
        def complete(user: User) -> None:
            self._writes.complete(user, self._held(request.lease), request.last_size)

        return await self._change(request.caller, Empty, complete)

    async def Abort(self, request: pb.AbortRequest, context: Context) -> Empty:
        def abort(user: User) -> None:
            keep_size = request.keep_size if request.HasField("keep_size") else None
            self._writes.abort(self._held(request.lease), keep_size)

        await self._change(request.caller, Empty, abort, frees_space=True)
        await self._await_closed(request.lease.file_id)
        return Empty()

    async def RenewLeases(self, request: pb.Holders, context: Context) -> Empty:
        self._core.leases.renew(request.holders)
        return Empty()

    async def RecoverLease(self, request: pb.PathRequest, context: Context) -> Empty:
        await self.recover_lease(request.caller, request.path)
        return Empty()

    async def recover_lease(self, caller: pb.Caller, path: str) -> None:
        def revoke(user: User) -> pb.Lease:
            file = self._tree.find_file(user, path, WRITE)[1]
            if opened := self._core.namespace.open_files.get(file.id):
                self._core.leases.revoke(opened)
            return pb.Lease(file_id=file.id)

        lease = await self._change(caller, pb.Lease, revoke)
        if not await self._await_closed(lease.file_id):
            message = "The file stays open until a DataNode that holds its last block is back"
            raise OSError(errno.EBUSY, message, path)

    async def Reserve(self, request: pb.ReserveRequest, context: Context) -> pb.Placement:
        def reserve(user: User) -> pb.Placement:
            _check_batch(len(request.sizes))
            blocks = self._writes.reserve(request.sizes, request.replication, request.writer)
            return views.placement(self._core, blocks)

        # No call id: a reservation that is made twice merely expires.
        return await self._change(pb.Caller(user=request.caller.user), pb.Placement, reserve)

    async def Publish(self, request: pb.PublishRequest, context: Context) -> Empty:
        def publish(user: User) -> None:
            files = [(file.path, file.block_id) for file in request.files]
            _check_batch(len(files))
            self._writes.publish(user, files, request.options, set(request.failed))

        return await self._change(request.caller, Empty, publish)

    def _make(self, request: pb.MakeDirectoriesRequest, user: User) -> None:
        for path in _checked(list(request.paths)):
            self._tree.make_folder(user, path, request.mode, request.parents, request.exist_ok)

    def _delete(self, request: pb.DeleteRequest, user: User) -> pb.Deleted:
        existed = self._tree.delete(user, request.path, request.recursive, request.missing_ok)
        return pb.Deleted(existed=existed)

    def _assign(self, request: pb.AttributesRequest, user: User) -> None:
        given = {field.name: value for field, value in request.ListFields()}
        setters = [each for each in _SETTERS if not given.keys().isdisjoint(each[1])]
        if not setters:
            self._tree.find(user, request.path)
        for setter, fields in setters:
            setter(self._tree, user, request.path, *map(given.get, fields))

    def _held(self, lease: pb.Lease) -> OpenFile:
        return self._core.leases.held(lease.file_id, lease.holder)

    def _describe(self, opened: OpenFile) -> pb.OpenedFile:
        file, last = opened.file, self._core.leases.open_block(opened)
        placement = views.placement(self._core, [last] if last else [])
        return pb.OpenedFile(
            file_id=file.id, size=file.size, block_size=file.block_size, last=placement
        )

    async def _await_closed(self, file_id: int) -> bool:
        def closed() -> bool:
            opened = self._core.namespace.open_files.get(file_id)
            return not opened or bool(opened.holder)  # a holder now is a new writer

        if not closed():
            await self._steward.tick()
            await self._keeper.wait_for(closed, self._core.config.dead_after_s)
        return closed()


def _checked(batch: list[str]) -> list[str]:
    """A malformed path refuses its whole batch, before any of it is done."""
    _check_batch(len(batch))
    for path in batch:
        paths.split(path)
    return batch


def _check_batch(count: int) -> None:
    if count > MAX_BATCH:
        raise InvalidRequest(f"One call may name {MAX_BATCH} paths, not {count}.")

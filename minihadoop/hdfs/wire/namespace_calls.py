"""ClientProtocol's calls on names and attributes."""

import errno
import stat

from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs import paths
from minihadoop.hdfs.errors import os_error
from minihadoop.hdfs.namenode import views
from minihadoop.hdfs.namenode.inodes import Folder
from minihadoop.hdfs.namenode.keeper import Keeper
from minihadoop.hdfs.namenode.permissions import READ, User
from minihadoop.hdfs.wire.rpc import Call
from minihadoop.hdfs.wire.shapes import Shapes, by_name, locations
from minihadoop.proto import hadoop_namenode_pb2 as pb
from minihadoop.proto import namenode_pb2 as ours

_QUOTA_UNCHANGED = (1 << 63) - 1
_ABSENT = (FileNotFoundError, NotADirectoryError)


class NamespaceCalls:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        self._core, self._tree = keeper.core, keeper.core.tree

    async def getFileInfo(self, request: pb.PathRequest, call: Call) -> pb.StatusReply:
        return await self._status(request.path, call, located=False)

    getFileLinkInfo = getFileInfo  # there are no links

    async def getLocatedFileInfo(self, request: pb.PathRequest, call: Call) -> pb.StatusReply:
        return await self._status(request.path, call, located=True)

    async def getListing(self, request: pb.ListingRequest, call: Call) -> pb.ListingReply:
        asked = ours.PathRequest(
            path=request.path,
            locations=request.locations,
            start_after=request.start_after.decode(errors="replace"),
        )
        try:
            listing = await self._list(asked, call, children=True)
        except _ABSENT:
            return pb.ListingReply()
        endpoints = by_name(listing.endpoints) if request.locations else None
        shapes = Shapes(self._core, call)
        entries = [shapes.status(entry, endpoints) for entry in listing.entries]
        return pb.ListingReply(
            page=pb.ListingReply.Page(entries=entries, remaining=listing.remaining)
        )

    async def getBlockLocations(self, request: pb.RangeRequest, call: Call) -> pb.LocationsReply:
        shapes = Shapes(self._core, call)

        def locate(user: User) -> pb.LocationsReply:
            try:
                file = self._tree.find_file(user, request.path, READ)[1]
            except (IsADirectoryError, NotADirectoryError):
                raise os_error(errno.ENOENT, request.path) from None

            def between(offset: int, end: int) -> list[pb.LocatedBlock]:
                if not 0 <= offset < (end := min(end, file.size)):
                    return []
                first, stop = offset // file.block_size, -(-end // file.block_size)
                placed = views.placement(self._core, list(file.blocks[first:stop]))
                endpoints = by_name(placed.endpoints)
                return [
                    shapes.readable(block, index * file.block_size, endpoints)
                    for index, block in enumerate(placed.blocks, first)
                ]

            blocks = between(request.offset, request.offset + max(request.length, 1))
            is_open = file.id in self._core.namespace.open_files
            last = between(file.size - 1, file.size)
            return pb.LocationsReply(locations=locations(file.size, is_open, blocks, last))

        return await self._keeper.read(call.caller, locate)

    async def isFileClosed(self, request: pb.PathRequest, call: Call) -> pb.Verdict:
        return pb.Verdict(result=not (await self._entry(request.path, call)).open)

    async def getPreferredBlockSize(self, request: pb.PathRequest, call: Call) -> pb.Number:
        return pb.Number(value=(await self._entry(request.path, call)).block_size)

    async def checkAccess(self, request: pb.AccessRequest, call: Call) -> pb.Nothing:
        await self._keeper.read(
            call.caller, lambda user: self._tree.check_access(user, request.path, request.mode)
        )
        return pb.Nothing()

    async def getContentSummary(self, request: pb.PathRequest, call: Call) -> pb.SummaryReply:
        found = await self._keeper.read(
            call.caller, lambda user: views.summary(self._core, user, request.path)
        )
        summary = pb.SummaryReply.Summary(
            size=found.size,
            files=found.files,
            folders=found.folders,
            space=found.space,
            name_quota=found.name_quota if found.HasField("name_quota") else -1,
            space_quota=found.space_quota if found.HasField("space_quota") else -1,
        )
        return pb.SummaryReply(summary=summary)

    async def getQuotaUsage(self, request: pb.PathRequest, call: Call) -> pb.QuotaReply:
        summary = (await self.getContentSummary(request, call)).summary
        usage = pb.QuotaReply.Usage(
            names=summary.files + summary.folders,
            name_quota=summary.name_quota,
            space=summary.space,
            space_quota=summary.space_quota,
        )
        return pb.QuotaReply(usage=usage)

    async def getAclStatus(self, request: pb.PathRequest, call: Call) -> pb.AclReply:
        entry = await self._entry(request.path, call)
        acl = pb.AclReply.Acl(
            owner=entry.owner,
            group=entry.group,
            sticky=bool(entry.mode & stat.S_ISVTX),
            permission=pb.Permission(mode=entry.mode),
        )
        return pb.AclReply(acl=acl)

    async def listXAttrs(self, request: pb.PathRequest, call: Call) -> pb.Nothing:
        """No path has extended attributes or an erasure coding policy."""
        await self._entry(request.path, call)
        return pb.Nothing()

    getXAttrs = getErasureCodingPolicy = listXAttrs

    async def mkdirs(self, request: pb.MkdirsRequest, call: Call) -> pb.Verdict:
        def make(user: User) -> pb.Verdict:
            mode = request.permission.mode
            self._tree.make_folder(user, request.path, mode, request.parents, exist_ok=True)
            return pb.Verdict(result=True)

        return await self._keeper.change(call.caller, pb.Verdict, make)

    async def rename(self, request: pb.RenameRequest, call: Call) -> pb.Verdict:
        """The older form: it moves into a folder that exists, and gives no reason for failing."""

        def move(user: User) -> pb.Verdict:
            source, target = request.path, request.target
            if isinstance(self._tree.look_up(user, target).inode, Folder):
                target = paths.join(target, source.rpartition("/")[2] or "_")
            try:
                self._tree.rename(user, source, target, overwrite=False)
            except OSError as error:
                if error.errno not in (errno.ENOENT, errno.EEXIST, errno.EINVAL):
                    raise
                return pb.Verdict(result=False)
            return pb.Verdict(result=True)

        return await self._keeper.change(call.caller, pb.Verdict, move)

    async def rename2(self, request: pb.RenameRequest, call: Call) -> pb.Nothing:
        def move(user: User) -> None:
            self._tree.rename(user, request.path, request.target, request.overwrite)

        return await self._keeper.change(call.caller, pb.Nothing, move)

    async def delete(self, request: pb.DeleteRequest, call: Call) -> pb.Verdict:
        def delete(user: User) -> pb.Verdict:
            path, recursive = request.path, request.recursive
            return pb.Verdict(result=path != "/" and self._tree.delete(user, path, recursive, True))

        return await self._keeper.change(call.caller, pb.Verdict, delete, frees_space=True)

    async def setReplication(self, request: pb.NumberRequest, call: Call) -> pb.Verdict:
        def assign(user: User) -> pb.Verdict:
            try:
                self._tree.set_replication(user, request.path, request.value)
            except (IsADirectoryError, *_ABSENT):
                return pb.Verdict(result=False)
            return pb.Verdict(result=True)

        return await self._keeper.change(call.caller, pb.Verdict, assign)

    async def setPermission(self, request: pb.PermissionRequest, call: Call) -> pb.Nothing:
        def assign(user: User) -> None:
            self._tree.set_access(user, request.path, None, None, request.permission.mode)

        return await self._keeper.change(call.caller, pb.Nothing, assign)

    async def setOwner(self, request: pb.OwnerRequest, call: Call) -> pb.Nothing:
        def assign(user: User) -> None:
            self._tree.set_access(user, request.path, request.owner, request.group, None)

        return await self._keeper.change(call.caller, pb.Nothing, assign)

    async def setTimes(self, request: pb.TimesRequest, call: Call) -> pb.Nothing:
        times = [None if each == -1 else each for each in (request.mtime_ms, request.atime_ms)]
        return await self._keeper.change(
            call.caller, pb.Nothing, lambda user: self._tree.set_times(user, request.path, *times)
        )

    async def setQuota(self, request: pb.QuotaRequest, call: Call) -> pb.Nothing:
        if request.HasField("storage_type"):
            raise InvalidRequest("There is one kind of storage, so set a plain space quota.")
        given = [None if n == _QUOTA_UNCHANGED else n for n in (request.names, request.space)]
        return await self._keeper.change(
            call.caller, pb.Nothing, lambda user: self._tree.set_quota(user, request.path, *given)
        )

    async def _status(self, path: str, call: Call, located: bool) -> pb.StatusReply:
        try:
            listing = await self._list(ours.PathRequest(path=path, locations=located), call)
        except _ABSENT:
            return pb.StatusReply()
        endpoints = by_name(listing.endpoints) if located else None
        return pb.StatusReply(status=Shapes(self._core, call).status(listing.entries[0], endpoints))

    async def _entry(self, path: str, call: Call) -> ours.Entry:
        return (await self._list(ours.PathRequest(path=path), call)).entries[0]

    async def _list(
        self, request: ours.PathRequest, call: Call, children: bool = False
    ) -> ours.Listing:
        return await self._keeper.read(
            call.caller, lambda user: views.listing(self._core, user, request, children)
        )

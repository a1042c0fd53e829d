"""The NameNode's service for operators."""

from collections.abc import AsyncIterator
from typing import ClassVar

from minihadoop.common.errors import InvalidRequest
from minihadoop.common.rpc import Context, pack
from minihadoop.hdfs.namenode import edits, views
from minihadoop.hdfs.namenode.balancer import balance
from minihadoop.hdfs.namenode.keeper import Keeper
from minihadoop.hdfs.namenode.permissions import User
from minihadoop.proto import namenode_admin_pb2 as pb
from minihadoop.proto.common_pb2 import Empty, Frame
from minihadoop.proto.namenode_pb2 import Caller

# How long a call waits for background work before it answers with things as they are.
_WAIT_S = 2.0


class AdminService:
    SERVICE: ClassVar[str] = "minihadoop.hdfs.NameNodeAdmin"

    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        self._core = keeper.core

    async def Report(self, request: Empty, context: Context) -> pb.ClusterReport:
        core = self._core
        await self._keeper.wait_for(
            lambda: core.safety.starting or core.replicator.surveyed, _WAIT_S
        )
        return views.cluster_report(core)

    async def SetSafeMode(self, request: pb.SafeModeRequest, context: Context) -> Empty:
        self._keeper.set_safe_mode(request.caller, request.on)
        return Empty()

    async def SaveNamespace(self, request: Caller, context: Context) -> Empty:
        self._require_super(request, "save the namespace")
        await self._keeper.checkpoint()
        return Empty()

    async def FetchCheckpoint(self, request: Caller, context: Context) -> AsyncIterator[Frame]:
        if request.user:  # DataNodes give no name
            self._require_super(request, "back the namespace up")
        async for page in self._keeper.journal.last_checkpoint():
            yield pack(Empty(), page)

    async def SetService(self, request: pb.ServiceRequest, context: Context) -> Empty:
        def assign(user: User) -> None:
            user.require_super("decommission nodes")
            self._core.membership.set_service(request.node, request.in_service)

        return await self._keeper.change(request.caller, Empty, assign, in_safe_mode=True)

    async def Balance(self, request: pb.BalanceRequest, context: Context) -> pb.BalanceRound:
        core = self._core
        self._require_super(request.caller, "run the balancer")
        if not 0 < request.threshold <= 1:
            raise InvalidRequest(
                "The balancer's threshold must be above 0 and at most 100 percent."
            )
        core.safety.require_off()
        await self._keeper.wait_for(lambda: not core.replicator.leaving, _WAIT_S)
        self._keeper.stirred.set()
        return balance(core.namespace, core.placer, core.replicator, request.threshold)

    async def DiscardOrphans(self, request: Caller, context: Context) -> Empty:
        def discard(user: User) -> None:
            user.require_super("discard orphans")
            self._core.namespace.record(edits.DiscardOrphans())

        return await self._keeper.change(request, Empty, discard, frees_space=True)

    def _require_super(self, caller: Caller, action: str) -> None:
        self._core.users.named(caller.user).require_super(action)

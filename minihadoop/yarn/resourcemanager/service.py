"""The ResourceManager's service to clients."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, ClassVar

from msgspec.structs import replace

from minihadoop.common.audit import AuditLog
from minihadoop.common.config import load_config
from minihadoop.common.rpc import Context
from minihadoop.proto import yarn_pb2 as pb
from minihadoop.proto.common_pb2 import Empty
from minihadoop.yarn import wire
from minihadoop.yarn.model import ApplicationSpec
from minihadoop.yarn.reports import FinalStatus, State
from minihadoop.yarn.resourcemanager import reporting
from minihadoop.yarn.resourcemanager.dispatch import EVERY_APPLICATION, NODES, Dispatcher
from minihadoop.yarn.resourcemanager.state import Application

# Why an application waits changes with the whole cluster, so watchers look again this often.
_REFRESH_S = 1.0
_KILL_WAIT_S = 10.0
_NODE_WAIT_S = 1.0
_LISTED_DIAGNOSTICS_CHARS = 2000


class ClientService:
    SERVICE: ClassVar[str] = "minihadoop.yarn.ResourceManager"

    def __init__(self, dispatcher: Dispatcher, audit: AuditLog) -> None:
        self._audit = audit
        self._dispatcher = dispatcher
        self._core = dispatcher.core
        self._tables = dispatcher.core.tables

    async def NewApplication(self, request: Empty, context: Context) -> pb.ApplicationId:
        return pb.ApplicationId(id=self._core.applications.new_id())

    async def Submit(self, request: pb.Submission, context: Context) -> pb.ApplicationId:
        self._dispatcher.check_disk()
        spec = wire.decode(request.spec, ApplicationSpec)
        report = self._core.applications.submit(
            spec, request.user, request.call_id, request.id
        ).report
        await self._commit(request.user, "submit", id=report.id, queue=report.queue, name=spec.name)
        return pb.ApplicationId(id=report.id)

    async def GetApplication(self, request: pb.ApplicationId, context: Context) -> Any:
        return await self._durable(self._report(self._tables.application(request.id)))

    async def Watch(self, request: pb.ApplicationId, context: Context) -> AsyncIterator[Any]:
        application, sent = self._tables.application(request.id), None
        with self._dispatcher.watching(application.id) as changes:
            while not (sent and sent.cleaned_up):
                if sent:
                    await changes.take(_REFRESH_S)
                if (report := self._report(application)) != sent:
                    yield await self._durable(sent := report)

    async def WatchApplications(
        self, request: pb.ApplicationType, context: Context
    ) -> AsyncIterator[Any]:
        states: dict[str, State] = {}  # as last sent, until the application is cleaned up
        with self._dispatcher.watching(EVERY_APPLICATION) as changes:
            changed = list(self._tables.applications)
            while True:
                for id in dict.fromkeys(changed):
                    application = self._tables.applications.get(id)
                    if application and request.type in ("", application.report.type):
                        report, last_sent = application.report, states.pop(id, None)
                        if not report.cleaned_up:
                            states[id] = report.state
                        if report.state != last_sent:
                            yield await self._durable(self._report(application))
                changed = await changes.take()

    async def ListApplications(self, request: Empty, context: Context) -> Any:
        listed = pb.ApplicationList()
        for application in self._tables.applications.values():
            report = reporting.application_report(self._tables, application)
            brief = replace(
                report,
                detail=b"",
                diagnostics=report.diagnostics[:_LISTED_DIAGNOSTICS_CHARS],
                attempts=[replace(attempt, diagnostics="") for attempt in report.attempts],
            )
            listed.applications.append(wire.encode(brief))
        return await self._durable(listed)

    async def ListContainers(self, request: pb.ApplicationId, context: Context) -> Any:
        leases = self._tables.leases
        if request.id:
            application = self._tables.application(request.id)
            leases = application.ended | application.leases
        reports = (reporting.container_report(lease) for lease in leases.values())
        return await self._durable(pb.ContainerList(containers=map(wire.encode, reports)))

    async def Kill(self, request: pb.KillRequest, context: Context) -> Any:
        application = self._tables.application(request.id)
        why = (
            request.diagnostics
            or f"Application {application.id} was killed by user {request.user}."
        )
        self._core.applications.end(application, State.KILLED, FinalStatus.KILLED, why)
        await self._commit(request.user, "kill", id=application.id)
        with self._dispatcher.watching(application.id) as changes, suppress(TimeoutError):
            async with asyncio.timeout(_KILL_WAIT_S):
                while not application.report.cleaned_up:
                    await changes.take()
        return self._report(application)

    async def Move(self, request: pb.MoveRequest, context: Context) -> Empty:
        self._core.applications.move(self._tables.application(request.id), request.queue)
        return await self._commit(request.user, "move", id=request.id, queue=request.queue)

    async def ListNodes(self, request: Empty, context: Context) -> pb.NodeList:
        reports = map(reporting.node_report, self._tables.workers.values())
        return pb.NodeList(nodes=map(wire.encode, reports))

    async def AwaitNodes(self, request: pb.NodeNames, context: Context) -> pb.NodeNames:
        def missing() -> list[str]:
            workers = self._tables.workers
            return [n for n in request.names if n not in workers or not workers[n].connected]

        with self._dispatcher.watching(NODES) as joined:
            while missing() and await joined.take(_NODE_WAIT_S):
                pass
        return pb.NodeNames(names=missing())

    async def Drain(self, request: pb.DrainRequest, context: Context) -> Empty:
        self._core.workers.drain(self._tables.worker(request.node), request.draining)
        action = "drain" if request.draining else "undrain"
        return await self._commit(request.user, action, node=request.node)

    async def ListQueues(self, request: Empty, context: Context) -> pb.QueueList:
        queues = self._tables.scheduler.ledger.queues.values()
        reports = (reporting.queue_report(self._tables, queue) for queue in queues)
        return pb.QueueList(queues=map(wire.encode, reports))

    async def RefreshQueues(self, request: pb.RefreshRequest, context: Context) -> Empty:
        self._tables.scheduler.ledger.configure(load_config().yarn)
        return await self._commit(request.user, "refresh_queues")

    async def GetCluster(self, request: Empty, context: Context) -> Any:
        return wire.encode(reporting.cluster_report(self._tables))

    def _report(self, application: Application) -> Any:
        return wire.encode(reporting.application_report(self._tables, application))

    async def _durable(self, reply: Any) -> Any:
        """Nobody hears of a state that a crash could take back."""
        await self._dispatcher.durable()
        return reply

    async def _commit(self, user: str, action: str, **details: str) -> Empty:
        self._dispatcher.settle()
        await self._dispatcher.durable()
        self._audit.note(user, self._tables.wall_ms(), {"op": action, **details})
        return Empty()

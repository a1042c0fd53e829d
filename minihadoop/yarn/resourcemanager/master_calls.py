"""What application masters say to the ResourceManager."""

import math

from minihadoop.common.errors import InvalidRequest
from minihadoop.yarn import checks, ids
from minihadoop.yarn.errors import Deposed
from minihadoop.yarn.messages import (
    Avoid,
    Cancel,
    FromMaster,
    Launch,
    MasterHello,
    MasterWelcome,
    Progress,
    Stop,
)
from minihadoop.yarn.model import NO_EXIT_CODE, Container, Finished, Reason, Request
from minihadoop.yarn.reports import FinalStatus, State
from minihadoop.yarn.resourcemanager.applications import Applications
from minihadoop.yarn.resourcemanager.state import Application, Tables


class MasterCalls:
    def __init__(self, tables: Tables, applications: Applications) -> None:
        self._tables = tables
        self._applications = applications
        self._leases = applications.leases

    def confirm(self, application_id: str, attempt: int) -> Application:
        """The application, if this attempt still leads it. Any such call is a heartbeat."""
        application = self._tables.applications.get(application_id)
        if not application or not application.is_led_by(attempt):
            why = application.report.diagnostics if application else "Nobody knows of it."
            raise Deposed(f"Attempt {attempt} no longer leads {application_id}. {why}".strip())
        application.master_registered = True
        self._applications.heard_from(application)
        return application

    def finish(
        self, application_id: str, attempt: int, succeeded: bool, diagnostics: str, detail: bytes
    ) -> None:
        known = self._tables.applications.get(application_id)
        if known and (known.report.state, len(known.report.attempts)) == (State.FINISHED, attempt):
            return  # a repeat
        application = self.confirm(application_id, attempt)
        checks.check_detail(detail)
        application.update(detail=detail or application.report.detail)
        status = FinalStatus.SUCCEEDED if succeeded else FinalStatus.FAILED
        self._applications.end(application, State.FINISHED, status, diagnostics)

    def receive(self, application: Application, message: FromMaster) -> None:
        """A master gets no answer to its calls, so one that can never be met fails it."""
        try:
            self._receive(application, message)
        except InvalidRequest as error:
            self._applications.end(application, State.FAILED, FinalStatus.FAILED, str(error))

    def _receive(self, application: Application, message: FromMaster) -> None:
        scheduler, share = self._tables.scheduler, application.share
        if not share or application.report.state.is_final:
            return
        match message:
            case MasterHello():
                self._reconcile(application, message)
            case Request():
                checks.check_request(message)
                scheduler.request(share, message)
                if share.pending > checks.MAX_PENDING_CONTAINERS:
                    limit = checks.MAX_PENDING_CONTAINERS
                    raise InvalidRequest(f"An application may await at most {limit:,} containers.")
            case Cancel(request_id):
                scheduler.cancel(share, request_id)
            case Avoid(node):
                share.avoided.add(node)
            case Launch(container, spec) if lease := application.leases.get(container.id):
                checks.check_container(spec)
                self._leases.launch(lease, spec)
            case Stop(container_id) if lease := application.leases.get(container_id):
                self._leases.stop(lease, Reason.STOPPED, "Stopped by the application's master.")
            case Progress(progress, detail):
                checks.check_detail(detail)
                progress = 0.0 if math.isnan(progress) else min(max(progress, 0.0), 1.0)
                application.update(progress=progress, detail=detail)
                self._tables.outbox.changed[application.id] = None

    def _reconcile(self, application: Application, hello: MasterHello) -> None:
        assert application.share
        self._tables.scheduler.cancel_all(application.share)
        self._tables.tell_master(application, MasterWelcome(self._tables.present_nodes()))
        held = {container.id: container for container in hello.containers}
        for id, lease in list(application.leases.items()):
            # The master never heard of this grant, and so still counts it among its requests.
            if id not in held and lease is not application.master:
                self._leases.stop(lease, Reason.STOPPED, "The master did not know of it.")
        for id, container in held.items():
            if id in application.leases or ids.application_of(id) != application.id:
                continue
            if ended := application.ended.get(id):
                assert ended.finished
                self._tables.tell_master(application, ended.finished)
            else:
                self._take_back(application, container)

    def _take_back(self, application: Application, container: Container) -> None:
        """Honour a grant from before a restart, of which the node has said nothing."""
        if not self._leases.node_is_present(container):
            reason, why = Reason.NODE_LOST, f"{container.node} was lost."
        else:
            worker = self._tables.workers[container.node]
            if not worker.connected or container.resources.fits_in(worker.node.free):
                self._leases.adopt(application, container)
                return
            reason, why = Reason.PREEMPTED, "Its room was given away after a restart."
        self._tables.tell_master(application, Finished(container, NO_EXIT_CODE, reason, why))

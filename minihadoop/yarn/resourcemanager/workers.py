"""NodeManagers: joining, rejoining, draining and being lost."""

from msgspec.structs import replace

from minihadoop.common.errors import InvalidRequest
from minihadoop.yarn import ids
from minihadoop.yarn.messages import (
    EndApplication,
    FromNode,
    Goodbye,
    NodeHello,
    NodeStatus,
    NodeWelcome,
    Started,
)
from minihadoop.yarn.model import NOTHING, Container, Finished, NodeInfo, NodeLost, Reason
from minihadoop.yarn.reports import NodeState
from minihadoop.yarn.resourcemanager.applications import Applications
from minihadoop.yarn.resourcemanager.records import NodeSaved
from minihadoop.yarn.resourcemanager.state import NEVER, Lease, Tables, Worker


class Workers:
    def __init__(self, tables: Tables, applications: Applications) -> None:
        self._tables = tables
        self._applications = applications
        self._leases = applications.leases

    def restore(self, saved: NodeSaved) -> None:
        worker = self._enter(saved.info)
        worker.draining, worker.gone = saved.draining, saved.gone
        if not worker.gone:
            worker.expires_at = self._tables.now() + self._tables.settings.node_expiry_s

    def _enter(self, info: NodeInfo) -> Worker:
        node = self._tables.scheduler.ledger.add_node(info.name, info.rack, info.capacity)
        worker = self._tables.workers.setdefault(info.name, Worker(info, node))
        worker.info, worker.gone = info, None
        return worker

    def check_name(self, node: NodeInfo) -> None:
        """Two NodeManagers of one name would take turns at killing each other's containers."""
        holder = self._tables.workers.get(node.name)
        if holder and holder.connected and holder.info.address != node.address:
            raise InvalidRequest(
                f"The NodeManager at {holder.info.address} is already {node.name}. "
                "Give each node a name of its own."
            )

    def join(self, hello: NodeHello) -> Worker:
        tables, name = self._tables, hello.node.name
        worker = tables.workers.get(name)
        if not worker or worker.gone or worker.info != hello.node:
            if worker and not worker.gone:
                self._lose(worker, NodeState.LOST, "its NodeManager restarted")
            incarnation = worker.info.incarnation + 1 if worker else 1
            worker = self._enter(replace(hello.node, incarnation=incarnation))
            tables.outbox.records.append(worker.saved())

        # Nothing may be sent before the welcome, so the books are put right while it is "away".
        self._set_connected(worker, False)
        for finished in hello.finished:
            if lease := self._lease_for(finished.container):
                self._leases.end(lease, finished)
        unwanted = []
        for started in hello.running:
            if not (lease := self._lease_for(started.container)):
                unwanted.append(started.container.id)
            elif started.pid:
                self._applications.started(lease, started.pid)
        worker.connected = True
        tables.tell_node(name, NodeWelcome(worker.info.incarnation, unwanted))
        self._resend_orders(worker, {started.container.id for started in hello.running})
        for id in hello.applications:
            if application := tables.active.get(id):
                self._leases.note_folder(application, name)
            else:
                known = tables.applications.get(id)
                tables.tell_node(name, EndApplication(id, known.spec.cleanup if known else ()))
        self._set_connected(worker, True)
        self.heard_from(worker)
        return worker

    def _lease_for(self, container: Container) -> Lease | None:
        """The lease of a container that a node reports, made anew if a restart forgot it."""
        if lease := self._tables.leases.get(container.id):
            return lease
        application = self._tables.active.get(ids.application_of(container.id))
        if (
            application
            and application.is_led_by(ids.attempt_of(container.id))
            and container.id not in application.ended
            and self._leases.node_is_present(container)
        ):
            return self._leases.adopt(application, container)
        return None

    def _resend_orders(self, worker: Worker, running: set[str]) -> None:
        leases = self._leases_on(worker)
        for lease in leases:
            lease.on_node = lease.container.id in running
        for lease in leases:
            if lease.stop:
                self._leases.stop(lease, lease.stop.reason)
            elif lease.on_node or lease.finished:
                continue
            elif not NOTHING.fits_in(worker.node.free):
                self._leases.stop(lease, Reason.PREEMPTED, "Its room was given away.")
            elif lease.spec:
                self._leases.launch(lease, lease.spec)

    def receive(self, worker: Worker, message: FromNode) -> None:
        match message:
            case NodeStatus():
                worker.status = message
                self._set_connected(worker, worker.connected)
            case Started(container, pid) if lease := self._tables.leases.get(container.id):
                self._applications.started(lease, pid)
            case Finished(container) if lease := self._tables.leases.get(container.id):
                self._leases.end(lease, message)
            case Goodbye():
                self._lose(worker, NodeState.SHUTDOWN, "its NodeManager was shut down")

    def heard_from(self, worker: Worker) -> None:
        worker.expires_at = self._tables.now() + self._tables.settings.node_expiry_s
        worker.last_heard_ms = self._tables.wall_ms()

    def disconnected(self, worker: Worker) -> None:
        self._set_connected(worker, False)
        if not worker.gone:
            soon = self._tables.now() + self._tables.settings.node_reconnect_s
            worker.expires_at = min(worker.expires_at, soon)

    def drain(self, worker: Worker, draining: bool) -> None:
        worker.draining = draining
        self._tables.outbox.records.append(worker.saved())
        self._set_connected(worker, worker.connected)

    def tick(self) -> None:
        now = self._tables.now()
        for worker in self._tables.workers.values():
            if now >= worker.expires_at:
                self._lose(worker, NodeState.LOST, "its NodeManager stopped answering")

    def _lose(self, worker: Worker, state: NodeState, why: str) -> None:
        tables, name = self._tables, worker.info.name
        self._set_connected(worker, False)
        worker.gone, worker.expires_at, worker.status = state, NEVER, NodeStatus()
        worker.applications.clear()
        for application in tables.active.values():
            if application.master:
                tables.tell_master(application, NodeLost(name))
        for lease in self._leases_on(worker):
            self._leases.end_unseen(lease, Reason.NODE_LOST, f"{name} was lost: {why}.")
        # After its masters' ends, so that no prefix of the journal has a master on a lost node.
        tables.outbox.records.append(worker.saved())

    def _set_connected(self, worker: Worker, connected: bool) -> None:
        worker.connected = connected
        takes_work = connected and not worker.draining and not worker.status.problem
        self._tables.scheduler.ledger.set_open(worker.node, takes_work)

    def _leases_on(self, worker: Worker) -> list[Lease]:
        return [self._tables.leases[held.container_id] for held in worker.node.allocations]

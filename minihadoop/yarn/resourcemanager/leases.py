"""A container's life: granted, launched, perhaps told to stop, and ended."""

from collections.abc import Callable

from minihadoop.yarn import ids
from minihadoop.yarn.messages import Launch, Stop
from minihadoop.yarn.model import NO_EXIT_CODE, Container, ContainerSpec, Finished, Reason, Reclaim
from minihadoop.yarn.resourcemanager.schedulers.preemption import plan_preemption
from minihadoop.yarn.resourcemanager.schedulers.queues import Allocation
from minihadoop.yarn.resourcemanager.state import Application, Lease, Tables


class Leases:
    def __init__(self, tables: Tables, on_end: Callable[[Lease], None]) -> None:
        self._tables = tables
        self._on_end = on_end
        self._reclaimed: dict[Allocation, float] = {}  # each with the time of its preemption

    def grant(self, application: Application, attempt: int, allocation: Allocation) -> Lease:
        application.container_count += 1
        node = self._tables.workers[allocation.node.name].info
        id = ids.container_id(
            self._tables.epoch.number, application.id, attempt, application.container_count
        )
        container = Container(
            id, node.name, node.rack, allocation.size, node.address, node.incarnation
        )
        return self._open(application, container, allocation)

    def adopt(
        self, application: Application, container: Container, is_master: bool = False
    ) -> Lease:
        """Count a container that was granted before a restart."""
        assert application.share
        worker = self._tables.workers[container.node]
        allocation = Allocation(application.share, worker.node, container.resources, is_master)
        self._tables.scheduler.ledger.charge(allocation)
        lease = self._open(application, container, allocation)
        lease.on_node = not worker.connected  # until the node says, it may be running
        return lease

    def _open(self, application: Application, container: Container, held: Allocation) -> Lease:
        held.container_id = container.id
        lease = Lease(container, application, held, self._tables.wall_ms())
        self._tables.leases[container.id] = application.leases[container.id] = lease
        return lease

    def node_is_present(self, container: Container) -> bool:
        worker = self._tables.workers.get(container.node)
        return bool(worker and not worker.gone and worker.info.incarnation == container.incarnation)

    def launch(self, lease: Lease, spec: ContainerSpec) -> None:
        """Nodes ignore a container that they already know, so this is safe to repeat."""
        if lease.pid or lease.stop:
            return
        tables, container, application = self._tables, lease.container, lease.application
        lease.spec, lease.on_node = spec, True
        self.note_folder(application, container.node)
        nodes = tables.present_nodes() if lease.allocation.is_master else ()
        tables.tell_node(container.node, Launch(container, spec, application.report.user, nodes))

    def note_folder(self, application: Application, node: str) -> None:
        folders = self._tables.workers[node].applications
        if application.id not in folders:
            folders.add(application.id)
            if node not in application.report.nodes:
                application.update(nodes=(*application.report.nodes, node))

    def stop(self, lease: Lease, reason: Reason, diagnostics: str = "") -> None:
        if lease.finished:
            return
        lease.stop = lease.stop or Stop(lease.container.id, reason, diagnostics)
        lease.allocation.leaving = True
        if lease.on_node:
            self._tables.tell_node(lease.container.node, lease.stop)
        else:
            self.end_unseen(lease, lease.stop.reason, lease.stop.diagnostics)

    def end_unseen(self, lease: Lease, reason: Reason, diagnostics: str) -> None:
        """End a container that never ran, or whose node cannot say how it ended."""
        self.end(lease, Finished(lease.container, NO_EXIT_CODE, reason, diagnostics))

    def end(self, lease: Lease, finished: Finished) -> None:
        if lease.finished:
            return
        application, size = lease.application, lease.container.resources
        lease.finished, lease.finish_ms, lease.spec = finished, self._tables.wall_ms(), None
        del self._tables.leases[lease.container.id], application.leases[lease.container.id]
        application.ended[lease.container.id] = lease
        self._tables.scheduler.ledger.refund(lease.allocation)
        held_s, report = max(0, lease.finish_ms - lease.start_ms) / 1000, application.report
        application.update(
            memory_mb_seconds=report.memory_mb_seconds + held_s * size.memory_mb,
            core_seconds=report.core_seconds + held_s * size.cores,
            preempted_containers=report.preempted_containers
            + (finished.reason is Reason.PREEMPTED),
        )
        self._on_end(lease)

    def preempt(self) -> None:
        """Ask masters for the containers that others are owed, and take those not given in time."""
        tables, now = self._tables, self._tables.now()
        asked, self._reclaimed = self._reclaimed, {}
        for allocation in plan_preemption(tables.scheduler, asked, now):
            lease = tables.leases[allocation.container_id]
            if allocation.leaving:
                continue
            if allocation not in asked:
                tables.tell_master(lease.application, Reclaim(lease.container))
            due = asked.get(allocation, now + tables.settings.preemption_grace_s)
            self._reclaimed[allocation] = due
            if now >= due:
                why = "Preempted, to give another application its share of the cluster."
                self.stop(lease, Reason.PREEMPTED, why)
        for allocation in tables.scheduler.masters.in_the_way():
            if not allocation.leaving:
                why = "The master was moved, to make room for a large container."
                self.stop(tables.leases[allocation.container_id], Reason.PREEMPTED, why)

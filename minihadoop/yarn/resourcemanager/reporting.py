"""Reports drawn from the ResourceManager's tables."""

from collections import Counter

from msgspec.structs import replace

from minihadoop.yarn.model import NOTHING
from minihadoop.yarn.reports import (
    ApplicationReport,
    ClusterReport,
    ContainerReport,
    NodeReport,
    NodeState,
    QueueReport,
    State,
)
from minihadoop.yarn.resourcemanager.schedulers.queues import Queue
from minihadoop.yarn.resourcemanager.state import Application, Lease, Tables, Worker


def application_report(tables: Tables, application: Application) -> ApplicationReport:
    report, share = application.report, application.share
    if not share:
        return report
    waiting = report.state is State.ACCEPTED or (share.pending and len(share.allocations) <= 1)
    return replace(
        report,
        allocated=share.used,
        cluster_share=share.used.share_of(tables.scheduler.ledger.total),
        running_containers=len(application.leases),
        pending_containers=share.pending,
        waiting_reason=tables.scheduler.why_waiting(share) if waiting else "",
    )


def container_report(lease: Lease) -> ContainerReport:
    finished = lease.finished
    return ContainerReport(
        container=lease.container,
        application_id=lease.application.id,
        user=lease.application.report.user,
        is_master=lease.allocation.is_master,
        state="COMPLETE" if finished else "RUNNING" if lease.pid else "NEW",
        pid=lease.pid,
        start_ms=lease.start_ms,
        finish_ms=lease.finish_ms,
        exit_code=finished.exit_code if finished else 0,
        diagnostics=finished.diagnostics if finished else "",
    )


def node_report(worker: Worker) -> NodeReport:
    info, node = worker.info, worker.node
    return NodeReport(
        name=info.name,
        rack=info.rack,
        address=info.address,
        python_version=info.python_version,
        state=_node_state(worker),
        connected=worker.connected,
        problem=worker.status.problem,
        capacity=node.capacity,
        used=node.capacity - node.free,
        resident_mb=worker.status.resident_mb,
        running_containers=len(node.allocations),
        last_heard_ms=worker.last_heard_ms,
    )


def _node_state(worker: Worker) -> NodeState:
    if worker.draining:
        # A running application may still need what it left there, such as map output.
        in_use = worker.node.allocations or worker.applications
        return NodeState.DECOMMISSIONING if in_use else NodeState.DECOMMISSIONED
    return worker.gone or (NodeState.UNHEALTHY if worker.status.problem else NodeState.RUNNING)


def queue_report(tables: Tables, queue: Queue) -> QueueReport:
    ledger = tables.scheduler.ledger
    capacity = queue.capacity
    if ledger.settings.scheduler == "fair":
        weights = sum(each.weight for each in ledger.queues.values())
        capacity = min(queue.weight / weights, queue.max_capacity)
    states = Counter(tables.active[app.id].report.state for app in queue.apps)
    held = [allocation for app in queue.apps for allocation in app.allocations]
    return QueueReport(
        name=queue.name,
        weight=queue.weight,
        capacity=capacity,
        max_capacity=queue.max_capacity,
        used_share=queue.used.share_of(ledger.total),
        used=queue.used,
        used_by_masters=sum((each.size for each in held if each.is_master), NOTHING),
        running_applications=states[State.RUNNING],
        waiting_applications=states[State.ACCEPTED],
        running_containers=len(held),
        pending_containers=sum(app.pending for app in queue.hungry),
    )


def cluster_report(tables: Tables) -> ClusterReport:
    ledger = tables.scheduler.ledger
    applications = Counter(each.report.state for each in tables.applications.values())
    nodes = Counter(map(_node_state, tables.workers.values()))
    return ClusterReport(
        start_ms=tables.epoch.start_ms,
        scheduler=ledger.settings.scheduler,
        capacity=ledger.total,
        used=sum((queue.used for queue in ledger.queues.values()), NOTHING),
        running_containers=len(tables.leases),
        pending_containers=sum(app.pending for q in ledger.queues.values() for app in q.hungry),
        reserved_nodes=len(ledger.reserved),
        applications={state.value: applications[state] for state in State},
        nodes={state.value: nodes[state] for state in NodeState},
    )


def metrics(tables: Tables) -> dict[str, float]:
    report = cluster_report(tables)
    return {
        "memory_mb": report.capacity.memory_mb,
        "memory_allocated_mb": report.used.memory_mb,
        "cores": report.capacity.cores,
        "cores_allocated": report.used.cores,
        "containers_running": report.running_containers,
        "containers_pending": report.pending_containers,
        **{f"applications_{state.lower()}": n for state, n in report.applications.items()},
        **{f"nodes_{state.lower()}": n for state, n in report.nodes.items()},
    }

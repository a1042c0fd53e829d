"""The cluster as a whole: its totals, nodes and queues."""

from minihadoop.common.rpc.transport import split_address
from minihadoop.common.versions import HADOOP_VERSION
from minihadoop.gateways.rest import VERSION_FIELDS, Api, Json, Query, one
from minihadoop.yarn.model import Resources
from minihadoop.yarn.reports import NodeReport, NodeState, QueueReport, State

api = Api()

_NODE_STATES = (*NodeState, "NEW", "REBOOTED")


def resources_json(resources: Resources) -> Json:
    return {"memory": resources.memory_mb, "vCores": resources.cores}


def node_id(name: str, address: str) -> str:
    return f"{name}:{split_address(address)[1] if address else 0}"


@api.route("")
@api.route("/info")
def info(query: Query) -> Json:
    start_ms = query.backend.yarn().cluster().start_ms
    return {
        "clusterInfo": {
            "id": start_ms,
            "startedOn": start_ms,
            "state": "STARTED",
            "haState": "ACTIVE",
            "resourceManagerVersion": HADOOP_VERSION,
            **VERSION_FIELDS,
        }
    }


@api.route("/metrics")
def metrics(query: Query) -> Json:
    report = query.backend.yarn().cluster()
    apps = {state: report.applications.get(state, 0) for state in State}
    nodes = {state: report.nodes.get(state, 0) for state in NodeState}
    amounts = {
        "total": report.capacity,
        "allocated": report.used,
        "available": report.capacity - report.used,
        "reserved": Resources(0, 0),
    }
    return {
        "clusterMetrics": {
            "appsSubmitted": sum(apps.values()),
            "appsPending": apps[State.ACCEPTED],
            "appsRunning": apps[State.RUNNING],
            "appsCompleted": apps[State.FINISHED],
            "appsFailed": apps[State.FAILED],
            "appsKilled": apps[State.KILLED],
            **{f"{name}MB": amount.memory_mb for name, amount in amounts.items()},
            **{f"{name}VirtualCores": amount.cores for name, amount in amounts.items()},
            "containersAllocated": report.running_containers,
            "containersReserved": report.reserved_nodes,
            "containersPending": report.pending_containers,
            "totalNodes": sum(nodes.values()),
            "activeNodes": nodes.pop(NodeState.RUNNING),
            "rebootedNodes": 0,
            **{f"{state.lower()}Nodes": count for state, count in nodes.items()},
        }
    }


@api.route("/nodes")
def nodes(query: Query) -> Json:
    states = query.choices(_NODE_STATES, "states", "state")
    reports = query.backend.yarn().nodes()
    return {"nodes": {"node": [_node_json(node) for node in reports if node.state in states]}}


@api.route("/nodes/{node}")
def node(query: Query) -> Json:
    wanted = query.parts["node"]
    found = (each for each in query.backend.yarn().nodes() if each.name == wanted.partition(":")[0])
    return {"node": _node_json(one(found, f"node {wanted}"))}


def _node_json(node: NodeReport) -> Json:
    free = node.capacity - node.used
    return {
        "id": node_id(node.name, node.address),
        "nodeHostName": node.name,
        "nodeHTTPAddress": "",
        "rack": node.rack,
        "state": node.state,
        "version": HADOOP_VERSION,
        "lastHealthUpdate": node.last_heard_ms,
        "healthReport": node.problem,
        "numContainers": node.running_containers,
        "usedMemoryMB": node.used.memory_mb,
        "availMemoryMB": free.memory_mb,
        "usedVirtualCores": node.used.cores,
        "availableVirtualCores": free.cores,
        "usedResource": resources_json(node.used),
        "availableResource": resources_json(free),
        "totalResource": resources_json(node.capacity),
        "resourceUtilization": {"aggregatedContainersPhysicalMemoryMB": node.resident_mb},
    }


@api.route("/scheduler")
def scheduler(query: Query) -> Json:
    """Clients look queues up in the Capacity scheduler's shape, so every scheduler has it."""
    yarn = query.backend.yarn()
    report, queues = yarn.cluster(), yarn.queues()
    fields: Json = {
        "type": f"{report.scheduler}Scheduler",
        "queueName": "root",
        "capacity": 100.0,
        "maxCapacity": 100.0,
        "usedCapacity": 100 * report.used.share_of(report.capacity),
        "queues": {"queue": [_capacity_queue(queue) for queue in queues]},
    }
    if report.scheduler == "fair":
        fields["rootQueue"] = {
            "queueName": "root",
            "usedResources": resources_json(report.used),
            "clusterResources": resources_json(report.capacity),
            "childQueues": {"queue": [_fair_queue(queue, report.capacity) for queue in queues]},
        }
    return {"scheduler": {"schedulerInfo": fields}}


def _capacity_queue(queue: QueueReport) -> Json:
    shares = {
        "capacity": 100 * queue.capacity,
        "maxCapacity": 100 * queue.max_capacity,
        "usedCapacity": 100 * queue.used_share / queue.capacity if queue.capacity else 0.0,
        "absoluteCapacity": 100 * queue.capacity,
        "absoluteMaxCapacity": 100 * queue.max_capacity,
        "absoluteUsedCapacity": 100 * queue.used_share,
    }
    return {
        "type": "capacitySchedulerLeafQueueInfo",
        "queueName": queue.name,
        "state": "RUNNING",
        **shares,
        "capacities": {"queueCapacitiesByPartition": [{"partitionName": "", **shares}]},
        "resourcesUsed": resources_json(queue.used),
        "usedAMResource": resources_json(queue.used_by_masters),
        "numApplications": queue.running_applications + queue.waiting_applications,
        "numActiveApplications": queue.running_applications,
        "numPendingApplications": queue.waiting_applications,
        "numContainers": queue.running_containers,
        "pendingContainers": queue.pending_containers,
    }


def _fair_queue(queue: QueueReport, total: Resources) -> Json:
    def part(share: float) -> Json:
        return resources_json(Resources(int(total.cores * share), int(total.memory_mb * share)))

    return {
        "type": "fairSchedulerLeafQueueInfo",
        "queueName": f"root.{queue.name}",
        "usedResources": resources_json(queue.used),
        "steadyFairResources": part(queue.capacity),
        "maxResources": part(queue.max_capacity),
        "clusterResources": resources_json(total),
        "numActiveApps": queue.running_applications,
        "numPendingApps": queue.waiting_applications,
    }

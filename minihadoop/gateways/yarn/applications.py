"""Applications, their attempts and their containers."""

from collections import Counter

from msgspec import Struct

from minihadoop.common.errors import InvalidRequest
from minihadoop.gateways.rest import Api, Json, Query, elapsed_ms, one
from minihadoop.gateways.yarn.cluster import node_id
from minihadoop.yarn import ids
from minihadoop.yarn.client import Application
from minihadoop.yarn.reports import (
    ApplicationReport,
    AttemptReport,
    ContainerReport,
    FinalStatus,
    State,
)

api = Api()

# Hadoop has three states that our applications pass through in no time.
_STATES = ("NEW", "NEW_SAVING", "SUBMITTED", *State)
_ATTEMPT = "/apps/{application}/appattempts/{attempt}"


class _Change(Struct):
    state: str = ""
    queue: str = ""


@api.route("/apps")
def applications(query: Query) -> Json:
    parameters = query.parameters
    states = query.choices(_STATES, "states", "state")
    statuses = query.choices((*FinalStatus, "ENDED"), "finalStatus")
    types, tags = parameters.words("applicationTypes"), parameters.words("applicationTags")
    user, name = parameters.text("user"), parameters.text("name")
    queue = parameters.text("queue").removeprefix("root.")
    chosen = [
        report
        for report in query.backend.yarn().applications()
        if report.state in states
        and report.final_status in statuses
        and user in ("", report.user)
        and name in ("", report.name)
        and queue in ("", report.queue)
        and (not types or report.type.upper() in types)
        and (not tags or tags & {tag.upper() for tag in report.tags})
        and query.within("startedTime", report.start_ms)
        and query.within("finishedTime", report.finish_ms)
    ]
    chosen.sort(key=lambda report: report.start_ms, reverse=True)
    listed = [
        _application_json(query, each) for each in chosen[: parameters.number("limit", least=1)]
    ]
    return {"apps": {"app": listed} if listed else {}}


@api.route("/appstatistics")
def statistics(query: Query) -> Json:
    types = query.parameters.words("applicationTypes")
    reports = query.backend.yarn().applications()
    counts = Counter((each.state.value, each.type.upper() if types else "*") for each in reports)
    items = [
        {"state": state, "type": kind.lower(), "count": counts[state, kind]}
        for state in sorted(query.choices(_STATES, "states"))
        for kind in sorted(types or {"*"})
    ]
    return {"appStatInfo": {"statItem": items}}


@api.route("/apps/{application}")
def application(query: Query) -> Json:
    return {"app": _application_json(query, _application(query).report())}


@api.route("/apps/{application}/state")
def state(query: Query) -> Json:
    return {"state": _application(query).report().state}


@api.route("/apps/{application}/state", "PUT")
def kill(query: Query) -> Json:
    if query.decode(_Change).state.upper() != State.KILLED:
        raise InvalidRequest("Only 'KILLED' is allowed as a target state.")
    _application(query).kill()
    return {"state": _application(query).report().state}


@api.route("/apps/{application}/queue")
def queue(query: Query) -> Json:
    return {"queue": _application(query).report().queue}


@api.route("/apps/{application}/queue", "PUT")
def move(query: Query) -> Json:
    if not (target := query.decode(_Change).queue):
        raise InvalidRequest('The body must name a queue, as in {"queue": "default"}.')
    _application(query).move(target)
    return {"queue": _application(query).report().queue}


@api.route("/apps/{application}/priority")
def priority(query: Query) -> Json:
    _application(query).report()  # which fails for an unknown one
    return {"priority": 0}


@api.route("/apps/{application}/priority", "PUT")
def change_priority(query: Query) -> Json:
    raise InvalidRequest("Applications have no priority here. Move it to a queue with more weight.")


@api.route("/apps/{application}/appattempts")
def attempts(query: Query) -> Json:
    report = _application(query).report()
    return {"appAttempts": {"appAttempt": [attempt_json(report.id, a) for a in report.attempts]}}


@api.route(_ATTEMPT)
def attempt(query: Query) -> Json:
    return attempt_json(query.parts["application"], _attempt(query))


@api.route(_ATTEMPT + "/containers")
def containers(query: Query) -> Json:
    return {"container": [_container_json(each) for each in _containers(query)]}


@api.route(_ATTEMPT + "/containers/{container}")
def container(query: Query) -> Json:
    wanted = query.parts["container"]
    found = (each for each in _containers(query) if each.container.id == wanted)
    return _container_json(one(found, f"container {wanted} in this attempt"))


def _application(query: Query) -> Application:
    return query.backend.yarn(query.parameters.user).application(query.parts["application"])


def _attempt(query: Query) -> AttemptReport:
    report, wanted = _application(query).report(), query.parts["attempt"]
    found = (
        each
        for each in report.attempts
        if wanted in (ids.attempt_id(report.id, each.number), str(each.number))
    )
    return one(found, f"attempt {wanted} of {report.id}")


def _containers(query: Query) -> list[ContainerReport]:
    number, reports = _attempt(query).number, _application(query).containers()
    return [each for each in reports if ids.attempt_of(each.container.id) == number]


def _application_json(query: Query, report: ApplicationReport) -> Json:
    master = report.attempts[-1].container if report.attempts else None
    return {
        "id": report.id,
        "user": report.user,
        "name": report.name,
        "queue": report.queue,
        "state": report.state,
        "finalStatus": report.final_status,
        "progress": 100 * report.progress,
        "diagnostics": report.diagnostics or report.waiting_reason,
        "trackingUI": "History" if report.state.is_final else "ApplicationMaster",
        "trackingUrl": f"{query.origin}/cluster/app/{report.id}",
        "clusterId": int(report.id.split("_")[1]),
        "applicationType": report.type,
        "applicationTags": ",".join(report.tags),
        "priority": 0,
        "startedTime": report.start_ms,
        "launchTime": report.attempts[0].start_ms if report.attempts else 0,
        "finishedTime": report.finish_ms,
        "elapsedTime": elapsed_ms(report.start_ms, report.finish_ms),
        "amHostHttpAddress": node_id(master.node, master.node_address) if master else "",
        "allocatedMB": report.allocated.memory_mb,
        "allocatedVCores": report.allocated.cores,
        "runningContainers": report.running_containers,
        "memorySeconds": round(report.memory_mb_seconds),
        "vcoreSeconds": round(report.core_seconds),
        "clusterUsagePercentage": 100 * report.cluster_share,
        "numNonAMContainerPreempted": report.preempted_containers,
        "unmanagedApplication": False,
    }


def attempt_json(application: str, attempt: AttemptReport) -> Json:
    master = attempt.container
    return {
        "id": attempt.number,
        "appAttemptId": ids.attempt_id(application, attempt.number),
        "appAttemptState": attempt.state,
        "startTime": attempt.start_ms,
        "finishedTime": attempt.finish_ms,
        "containerId": master.id,
        "amContainerId": master.id,
        "nodeId": node_id(master.node, master.node_address),
        "host": master.node,
        "diagnosticsInfo": attempt.diagnostics,
    }


def _container_json(report: ContainerReport) -> Json:
    container = report.container
    node = node_id(container.node, container.node_address)
    return {
        "containerId": container.id,
        "containerState": report.state,
        "containerExitStatus": report.exit_code,
        "diagnosticsInfo": report.diagnostics,
        "allocatedMB": container.resources.memory_mb,
        "allocatedVCores": container.resources.cores,
        "assignedNodeId": node,
        "nodeId": node,
        "startedTime": report.start_ms,
        "finishedTime": report.finish_ms,
        "elapsedTime": elapsed_ms(report.start_ms, report.finish_ms),
    }

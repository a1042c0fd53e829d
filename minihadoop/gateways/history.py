"""MapReduce's REST interface, at /ws/v1/history. It knows running jobs as well as past ones."""

from collections import Counter as Tally
from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean

from aiohttp import web

from minihadoop.gateways.rest import VERSION_FIELDS, Api, Json, Query, elapsed_ms, one
from minihadoop.gateways.yarn.applications import attempt_json
from minihadoop.gateways.yarn.cluster import node_id
from minihadoop.mapreduce.history.tasks import TaskRecord, durations, phase_tallies
from minihadoop.proto.history_pb2 import JobRecord
from minihadoop.proto.mapreduce_pb2 import SUCCEEDED, AttemptRecord, Counter, State
from minihadoop.yarn.errors import ApplicationNotFound

_server = Api()
_jobs = Api()

_JOB_STATES = (*State.keys(), "NEW", "INITED", "SETUP", "COMMITTING", "KILL_WAIT", "ERROR")
_TASK = "/jobs/{job}/tasks/{task}"


def mount(app: web.Application) -> None:
    _server.mount(app, "/ws/v1/history")
    _jobs.mount(app, "/ws/v1/history/mapreduce")
    _jobs.mount(app, "/proxy/{application}/ws/v1/mapreduce")  # where Hadoop's masters answer


@_server.route("")
@_server.route("/info")
def info(query: Query) -> Json:
    return {"historyInfo": VERSION_FIELDS}


@_jobs.route("/jobs")
def jobs(query: Query) -> Json:
    history, parameters = query.backend.history, query.parameters
    if "application" in query.parts:
        records = [history.job(query.parts["application"])]
    else:
        records = history.jobs(user=parameters.text("user"))
    states = query.choices(_JOB_STATES, "state")
    chosen = [
        _job_json(job)
        for job in records
        if State.Name(job.status.state) in states
        and parameters.text("queue").removeprefix("root.") in ("", job.queue)
        and query.within("startedTime", _ms(job.started_at))
        and query.within("finishedTime", _ms(job.finished_at))
    ][: parameters.number("limit", least=1)]
    return {"jobs": {"job": chosen} if chosen else {}}


@_jobs.route("/jobs/{job}")
def job(query: Query) -> Json:
    record = _job(query)
    tasks = query.backend.history.tasks(record.id)
    ends = Tally((each.is_map, each.state) for task in tasks for each in task.attempts)
    words = {
        "SUCCEEDED": "successful",
        "FAILED": "failed",
        "KILLED": "killed",
        "RUNNING": "running",
    }
    attempts = {
        f"{word}{kind}Attempts": ends[kind == "Map", State.Value(state)]
        for state, word in words.items()
        for kind in ("Map", "Reduce")
    }
    averages = {
        f"avg{phase.title()}Time": _ms(fmean(seconds.values()) if seconds else 0)
        for phase, seconds in durations(tasks).items()
    }
    return {"job": _job_json(record) | attempts | averages}


@_jobs.route("/jobs/{job}/jobattempts")
def job_attempts(query: Query) -> Json:
    record = _job(query)
    try:
        report = query.backend.yarn().application(record.application).report()
        attempts = [attempt_json(report.id, each) for each in report.attempts]
    except ApplicationNotFound:  # the history outlasts the ResourceManager's memory
        attempts = [{"id": record.master_attempt, "startTime": _ms(record.started_at)}]
    return {"jobAttempts": {"jobAttempt": attempts}}


@_jobs.route("/jobs/{job}/conf")
def conf(query: Query) -> Json:
    settings = sorted(_job(query).settings.items())
    return {"conf": {"property": [{"name": name, "value": value} for name, value in settings]}}


@_jobs.route("/jobs/{job}/counters")
def job_counters(query: Query) -> Json:
    record = _job(query)
    maps, reduces = phase_tallies(query.backend.history.tasks(record.id))

    def values(counter: Counter) -> Json:
        key = counter.group, counter.name
        return {
            "totalCounterValue": counter.value,
            "mapCounterValue": maps[key],
            "reduceCounterValue": reduces[key],
        }

    groups = _groups(record.status.counters, values)
    return {"jobCounters": {"id": record.id, "counterGroup": groups}}


@_jobs.route("/jobs/{job}/tasks")
def tasks(query: Query) -> Json:
    kind = query.parameters.text("type").lower()
    if kind not in ("", "m", "r"):
        raise query.parameters.invalid("type", "m or r")
    records = query.backend.history.tasks(_job(query).id, of=kind)
    return {"tasks": {"task": [_task_json(each) for each in records]}}


@_jobs.route(_TASK)
def task(query: Query) -> Json:
    return {"task": _task_json(_task(query))}


@_jobs.route(_TASK + "/counters")
def task_counters(query: Query) -> Json:
    record = _task(query)
    return {"jobTaskCounters": {"id": record.id, "taskCounterGroup": _groups(record.counters)}}


@_jobs.route(_TASK + "/attempts")
def attempts(query: Query) -> Json:
    return {"taskAttempts": {"taskAttempt": [_attempt_json(a) for a in _task(query).attempts]}}


@_jobs.route(_TASK + "/attempts/{attempt}")
def attempt(query: Query) -> Json:
    return {"taskAttempt": _attempt_json(_attempt(query))}


@_jobs.route(_TASK + "/attempts/{attempt}/counters")
def attempt_counters(query: Query) -> Json:
    record = _attempt(query)
    groups = _groups(record.progress.counters)
    return {"jobTaskAttemptCounters": {"id": record.id, "taskAttemptCounterGroup": groups}}


def _job(query: Query) -> JobRecord:
    return query.backend.history.job(query.parts["job"])


def _task(query: Query) -> TaskRecord:
    wanted = query.parts["task"]
    records = query.backend.history.tasks(_job(query).id, of=wanted)
    return one((each for each in records if each.id == wanted), f"task {wanted} in this job")


def _attempt(query: Query) -> AttemptRecord:
    wanted = query.parts["attempt"]
    found = (each for each in _task(query).attempts if each.id == wanted)
    return one(found, f"attempt {wanted} of this task")


def _job_json(job: JobRecord) -> Json:
    status = job.status
    fields = {
        "id": job.id,
        "name": job.name,
        "user": job.user,
        "queue": job.queue,
        "state": State.Name(status.state),
        "diagnostics": status.error,
        "uberized": status.uber,
        "submitTime": _ms(job.submitted_at),
        **_times(job),
    }
    for kind, counts in (("map", status.maps), ("reduce", status.reduces)):
        fields |= {
            f"{kind}sTotal": counts.total,
            f"{kind}sCompleted": counts.done,
            f"{kind}sRunning": counts.running,
            f"{kind}sPending": max(0, counts.total - counts.done - counts.running),
            f"{kind}Progress": 100 * counts.progress,
        }
    return fields


def _task_json(task: TaskRecord) -> Json:
    return {
        "id": task.id,
        "type": "MAP" if task.is_map else "REDUCE",
        "state": State.Name(task.state),
        "progress": 100 * task.progress,
        "successfulAttempt": task.winner.id if task.winner else "",
        **_times(task),
    }


def _attempt_json(attempt: AttemptRecord) -> Json:
    fields = {
        "id": attempt.id,
        "type": "MAP" if attempt.is_map else "REDUCE",
        "state": State.Name(attempt.state),
        "progress": 100.0 if attempt.state == SUCCEEDED else 100 * attempt.progress.fraction,
        "status": attempt.progress.status,
        "diagnostics": attempt.error,
        "rack": attempt.rack,
        "nodeHttpAddress": node_id(attempt.node, attempt.node_address),
        "assignedContainerId": attempt.container,
        **_times(attempt),
    }
    if not attempt.is_map:
        shuffled_ms, finished_ms = _ms(attempt.shuffled_at), _ms(attempt.finished_at)
        fields |= {
            "shuffleFinishTime": shuffled_ms,
            "elapsedShuffleTime": elapsed_ms(_ms(attempt.started_at), shuffled_ms or finished_ms),
            "elapsedReduceTime": elapsed_ms(shuffled_ms, finished_ms),
        }
    return fields


def _groups(
    counters: Iterable[Counter],
    values: Callable[[Counter], Json] = lambda counter: {"value": counter.value},
) -> list[Json]:
    groups: dict[str, list[Json]] = defaultdict(list)
    for counter in counters:
        groups[counter.group].append({"name": counter.name, **values(counter)})
    return [{"counterGroupName": name, "counter": members} for name, members in groups.items()]


def _times(record: JobRecord | TaskRecord | AttemptRecord) -> Json:
    start, finish = _ms(record.started_at), _ms(record.finished_at)
    return {"startTime": start, "finishTime": finish, "elapsedTime": elapsed_ms(start, finish)}


def _ms(seconds: float) -> int:
    return round(seconds * 1000)

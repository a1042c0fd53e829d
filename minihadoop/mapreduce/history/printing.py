"""Jobs in words, laid out as Hadoop's `mapred job` lays them out."""

import statistics
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from minihadoop.mapreduce.counters import Counters
from minihadoop.mapreduce.history.tasks import TaskRecord, durations, phase_counters, spans
from minihadoop.proto.history_pb2 import JobRecord
from minihadoop.proto.mapreduce_pb2 import FAILED, KILLED, RUNNING, SUCCEEDED, State
from minihadoop.yarn.reports import ApplicationReport

_LIST_COLUMNS = {
    "JobId": 23,
    "JobName": 20,
    "State": 10,
    "StartTime": 14,
    "UserName": 12,
    "Queue": 12,
    "Priority": 10,
    "UsedContainers": 15,
    "RsvdContainers": 15,
    "UsedMem": 8,
    "RsvdMem": 8,
    "NeededMem": 10,
    "AM info": 10,
}
_KINDS = {"MAP": True, "REDUCE": False}
_SLOWEST_SHOWN = 10


def state_name(job: JobRecord) -> str:
    """A job is in PREP until its master starts."""
    waiting = job.status.state == RUNNING and not job.started_at
    return "PREP" if waiting else State.Name(job.status.state)


def job_list(jobs: Sequence[JobRecord], live: Mapping[str, ApplicationReport]) -> Iterator[str]:
    """`live` has the reports of the applications that are running, by their ids."""
    yield f"Total jobs:{len(jobs)}"
    yield _list_row(_LIST_COLUMNS)
    for job in jobs:
        usage: list[object] = ["N/A"] * 5
        if report := live.get(job.application):
            memory = f"{report.allocated.memory_mb}M"
            usage = [report.running_containers, 0, memory, "0M", memory]
        name, start_ms = _one_line(job.name)[:20], round(1000 * job.submitted_at)
        info = _one_line(job.status.waiting_reason) or "N/A"
        yield _list_row(
            [job.id, name, state_name(job), start_ms, job.user, job.queue, "DEFAULT", *usage, info]
        )


def job_status(job: JobRecord, tracking_url: str) -> Iterator[str]:
    status = job.status
    yield f"\nJob: {job.id}"
    yield "Job File: N/A"
    yield f"Job Tracking URL : {tracking_url}"
    yield f"Uber job : {str(status.uber).lower()}"
    yield f"Number of maps: {status.maps.total}"
    yield f"Number of reduces: {status.reduces.total}"
    yield f"map() completion: {round(status.maps.progress, 7)}"
    yield f"reduce() completion: {round(status.reduces.progress, 7)}"
    yield f"Job state: {state_name(job)}"
    yield "retired: false"
    yield f"reason for failure: {status.error or ' '}"
    if status.waiting_reason:
        yield f"waiting for: {status.waiting_reason}"
    yield str(Counters(status.counters))


def job_history(job: JobRecord, tasks: Sequence[TaskRecord], everything: bool) -> Iterator[str]:
    yield from _details(job, tasks)
    yield from _task_summary(job, tasks)
    yield from _analysis(job, tasks)
    for state in (FAILED, KILLED, *[SUCCEEDED] * everything):
        for kind, is_map in _KINDS.items():
            chosen = [task for task in tasks if (task.is_map, task.state) == (is_map, state)]
            yield from _task_list(job, f"{State.Name(state)} {kind}", chosen)
    for kind, is_map in _KINDS.items() if everything else ():
        yield from _attempt_list(job, kind, [task for task in tasks if task.is_map == is_map])
    for state in (FAILED, KILLED):
        yield from _by_node(tasks, state)


def _details(job: JobRecord, tasks: Sequence[TaskRecord]) -> Iterator[str]:
    yield f"\nHadoop job: {job.id}\n{'=' * 37}"
    yield f"User: {job.user}"
    yield f"JobName: {job.name}"
    settings = [f"{name}={value}" for name, value in sorted(job.settings.items())]
    yield f"JobConf: {', '.join(map(_one_line, settings)) or 'N/A'}"
    yield f"Submitted At: {_moment(job.submitted_at)}"
    yield f"Launched At: {_moment(job.started_at, job.submitted_at)}"
    yield f"Finished At: {_moment(job.finished_at, job.started_at)}"
    yield f"Status: {state_name(job)}"
    if job.output:
        yield f"Input: {', '.join(job.inputs)}\nOutput: {job.output}"
    if job.status.error:
        yield f"Error: {job.status.error}"
    yield "Counters: \n"
    yield (
        _counter_row("Group Name", "Counter name", "Map Value", "Reduce Value", "Total Value") + "|"
    )
    yield "-" * 87
    phases = [counters.groups() for counters in phase_counters(tasks)]
    for group, totals in Counters(job.status.counters).groups().items():
        for name, total in totals.items():
            values = [phase.get(group, {}).get(name, 0) for phase in phases] + [total]
            yield _counter_row(group, name, *(f"{value:,}" for value in values))
    yield f"\n{'=' * 37}"


def _task_summary(job: JobRecord, tasks: Sequence[TaskRecord]) -> Iterator[str]:
    yield f"\nTask Summary\n{'=' * 28}"
    yield "Kind\tTotal\tSuccessful\tFailed\tKilled\tStartTime\tFinishTime\n"
    yield "Setup\t0\t0\t\t0\t0\t\t"
    for kind, is_map in _KINDS.items():
        attempts = [each for task in tasks if task.is_map == is_map for each in task.attempts]
        failed, killed = (sum(each.state == s for each in attempts) for s in (FAILED, KILLED))
        start = min((each.started_at for each in attempts), default=0)
        end = max((each.finished_at for each in attempts), default=0)
        done = (job.status.maps if is_map else job.status.reduces).done
        times = f"{_moment(start)}\t{_moment(end, start)}"
        yield f"{kind.title()}\t{len(attempts)}\t{done}\t\t{failed}\t{killed}\t{times}"
    yield f"Cleanup\t0\t0\t\t0\t0\t\t\n{'=' * 28}\n"


def _analysis(job: JobRecord, tasks: Sequence[TaskRecord]) -> Iterator[str]:
    if job.status.state != SUCCEEDED:
        yield "No Analysis available as job did not finish"
        return
    yield "\nAnalysis\n========="
    winners = {task.id: spans(task.winner) for task in tasks if task.winner}
    for phase, taken in durations(tasks).items():
        if not (slowest_first := sorted(taken, key=taken.__getitem__, reverse=True)):
            continue
        best = slowest_first[-1]
        yield f"\nTime taken by best performing {phase} task {best}: {_duration(taken[best])}"
        yield f"Average time taken by {phase} tasks: {_duration(statistics.fmean(taken.values()))}"
        yield f"Worse performing {phase} tasks: \nTaskId\t\tTimetaken"
        yield from (f"{id} {_duration(taken[id])}" for id in slowest_first[:_SLOWEST_SHOWN])
        end, last = max((winners[id][phase][1], id) for id in taken)
        yield (
            f"The last {phase} task {last} finished at (relative to the Job launch time): "
            + _moment(end, job.started_at)
        )
    yield "========="


def _task_list(job: JobRecord, title: str, tasks: Sequence[TaskRecord]) -> Iterator[str]:
    if tasks:
        yield f"\n{title} task list for {job.id}"
        yield "TaskId\t\tStartTime\tFinishTime\tError" + "\tInputSplits" * tasks[0].is_map
        yield "=" * 52
    for task in tasks:
        times = _moment(task.started_at), _moment(task.finished_at, task.started_at)
        split = [task.attempts[0].input] * task.is_map
        yield "\t".join([task.id, *times, _one_line(task.error), *split])


def _attempt_list(job: JobRecord, kind: str, tasks: Sequence[TaskRecord]) -> Iterator[str]:
    shuffle = "\tShuffleFinished\tSortFinished" * (not _KINDS[kind])
    yield f"\n{kind} task list for {job.id}"
    yield f"TaskId\t\tStartTime{shuffle}\tFinishTime\tHostName\tError\tTaskLogs\n{'=' * 52}"
    for each in (attempt for task in tasks for attempt in task.attempts):
        times = [_moment(each.started_at), _moment(each.finished_at, each.started_at)]
        if not each.is_map:  # the merge runs along with the reducer, so sorting takes no time apart
            times[1:1] = _moment(each.shuffled_at, each.started_at), _moment(each.shuffled_at)
        logs = f"mapred job -logs {job.id} {each.id}"
        yield "\t".join([each.id, *times, each.node, _one_line(each.error), logs])


def _by_node(tasks: Sequence[TaskRecord], state: State.ValueType) -> Iterator[str]:
    nodes: dict[str, dict[str, None]] = defaultdict(dict)
    for task in tasks:
        for attempt in task.attempts:
            if attempt.state == state:
                nodes[attempt.node][task.id] = None
    if nodes:
        yield f"\n{State.Name(state)} task attempts by nodes\nHostname\tFailedTasks\n{'=' * 31}"
    for node, ids in sorted(nodes.items()):
        yield f"{node}\t" + "".join(f"{id}, " for id in ids)


def _list_row(cells: Iterable[object]) -> str:
    widths = _LIST_COLUMNS.values()
    return "\t".join(str(cell).rjust(width) for cell, width in zip(cells, widths, strict=True))


def _counter_row(group: str, name: str, *values: str) -> str:
    return f"|{group:30}|{name:30}" + "".join(f"|{value:10}" for value in values)


def _moment(at: float, since: float = 0) -> str:
    if not at:
        return ""
    text = time.strftime("%d-%b-%Y %H:%M:%S", time.localtime(at)).lstrip("0")
    return f"{text} ({_duration(at - since)})" if since else text


def _duration(seconds: float) -> str:
    """Hadoop gives whole seconds, in which most of our tasks would take none."""
    minutes, seconds = divmod(round(max(seconds, 0), 3), 60)
    hours, minutes = divmod(int(minutes), 60)
    return f"{hours}hrs, " * bool(hours) + f"{minutes}mins, " * bool(minutes) + f"{seconds:.3f}sec"


def _one_line(text: str) -> str:
    return " ".join(text.split())

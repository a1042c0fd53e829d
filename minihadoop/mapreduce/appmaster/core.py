"""The decisions of a job's master. Events and the time go in; commands come out.

A task waits in a backlog, runs as one attempt or two, or has a winner. The first attempt to report
success wins, and only winners' files are committed, so there is nothing for twins to race over.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from minihadoop.common.config.mapreduce import MapReduceConfig
from minihadoop.mapreduce.appmaster.backlog import Backlog
from minihadoop.mapreduce.appmaster.ledger import Ledger
from minihadoop.mapreduce.appmaster.model import (
    Attempt,
    Avoid,
    Command,
    Launch,
    Send,
    Slot,
    Stop,
    Task,
)
from minihadoop.mapreduce.appmaster.outputs import Output, announce
from minihadoop.mapreduce.appmaster.speculation import worst_straggler
from minihadoop.mapreduce.counters import MAX_COUNTERS
from minihadoop.mapreduce.splits import Split
from minihadoop.proto.mapreduce_pb2 import (
    FAILED,
    KILLED,
    REDUCE,
    RUNNING,
    SUCCEEDED,
    Assignment,
    AttemptRecord,
    JobStatus,
    State,
    WorkerOrder,
    WorkerReport,
)

# A small job that turns out to be slow gets containers after this long.
_ALONE_S = 0.5
# Reducers give way when maps have waited this long with none of them running.
_STARVED_S = 3.0
# Each master numbers its attempts from a multiple of this.
_ATTEMPTS_PER_MASTER = 1000


@dataclass(frozen=True)
class Plan:
    job_id: str
    master_attempt: int
    splits: Sequence[Split]
    reducers: int
    work_folder: str
    cuts: Sequence[bytes]
    tuning: MapReduceConfig


class JobCore:
    def __init__(self, plan: Plan, nodes: Mapping[str, str]) -> None:
        """`nodes` gives the rack of each node."""
        self._plan = plan
        self._tuning = plan.tuning
        self._nodes = dict(nodes)
        self._commands: list[Command] = []
        self._maps = [Task(index, split) for index, split in enumerate(plan.splits)]
        self._reducers = [Task(index, None) for index in range(plan.reducers)]
        self._map_backlog = Backlog(self._nodes, self._commands.append)
        self._reduce_backlog = Backlog(self._nodes, self._commands.append)
        self._slots: dict[str, Slot] = {}
        self._outputs: dict[str, Output] = {}  # of the winning maps, by attempt
        self._node_failures: Counter[str] = Counter()
        self._avoided: set[str] = set()
        self._alone_until: float | None = None
        self._maps_served_at = 0.0  # when a map last ran, or none was waiting
        self._last_map_at = 0.0  # when the latest map finished
        self._now = 0.0
        self.ledger = Ledger(len(self._maps), len(self._reducers))
        self.error = ""

    # What the shell asks

    @property
    def state(self) -> State.ValueType:
        if self.error:
            return FAILED
        # A lost map must win again even if no reducer needs it: it may have named outputs.
        unfinished = self.ledger.remaining(is_map=True) + self.ledger.remaining(is_map=False)
        return RUNNING if unfinished else SUCCEEDED

    def take_commands(self) -> list[Command]:
        commands = self._commands.copy()
        self._commands.clear()
        return commands

    def status(self) -> JobStatus:
        status = self.ledger.status(attempt.record for attempt in self._running())
        status.error, status.uber = self.error, self._alone_until is not None
        return status

    def files_to_commit(self) -> list[tuple[str, str]]:
        winners = [task.winner for task in (*self._maps, *self._reducers) if task.winner]
        return [(winner.id, name) for winner in winners for name in winner.files]

    # Events

    def start(
        self, now: float, recovered: Iterable[AttemptRecord] = (), master: Slot | None = None
    ) -> None:
        """`recovered` are earlier masters' winners. With `master`, tasks run there at first."""
        self._now = self._maps_served_at = now
        for record in recovered:
            task = (self._maps if record.is_map else self._reducers)[record.index]
            if not task.winner:
                self.ledger.started(record)
                self.ledger.ended(record)
                self._crown(task, record)
        largest_first = sorted(self._maps, key=lambda task: -task.split.size if task.split else 0)
        for task in (*largest_first, *self._reducers):
            if not task.winner:
                self._backlog(task).add(task)
        if master:
            self._slots[master.container], self._alone_until = master, now + _ALONE_S
        self._settle()

    def granted(self, slot: Slot, request: str, now: float) -> None:
        self._now = now
        self._slots[slot.container] = slot
        if slot.node not in self._nodes and slot.node not in self._avoided:
            self._nodes[slot.node] = slot.rack
        task = self._map_backlog.granted(request) or self._reduce_backlog.granted(request)
        if task and self.state == RUNNING:
            self._assign(task, slot)
        self._settle()

    def reported(self, report: WorkerReport, now: float) -> None:
        self._now = now
        slot = self._slots.get(report.container)
        attempt = slot.attempt if slot else None
        if not attempt or attempt.record.id != report.attempt or self.state != RUNNING:
            return
        record = attempt.record
        record.node_address = report.node_address
        record.progress.CopyFrom(report.progress)
        self.ledger.changed(record)
        if report.progress.active:
            attempt.active_at = now
        if report.progress.phase == REDUCE and not record.shuffled_at:
            record.shuffled_at = now
        for map_attempt in report.unfetchable:
            self._lose_output(map_attempt, f"{record.id} could not fetch its output.")
        if report.HasField("success"):
            record.files[:] = report.success.files
            self._succeed(attempt, report.success.empty_partitions)
        elif report.failure.lost_output:
            self._lose_output(report.failure.lost_output, report.failure.message)
            self._end(attempt, KILLED, report.failure.message)
        elif report.HasField("failure"):
            self._fail(attempt, report.failure.message, fatal=report.failure.fatal)
        self._settle()

    def container_ended(self, container: str, why: str, now: float, *, blameless: bool) -> None:
        self._now = now
        if (slot := self._slots.pop(container, None)) and slot.attempt:
            self._end(slot.attempt, KILLED, why) if blameless else self._fail(slot.attempt, why)
        self._settle()

    def reclaimed(self, container: str) -> None:
        """YARN wants the container for another application."""
        if slot := self._slots.get(container):
            slot.retiring = True

    def node_lost(self, node: str, now: float) -> None:
        self._now = now
        self._nodes.pop(node, None)
        for attempt in self._running():
            if attempt.slot.node == node:
                self._end(attempt, KILLED, f"Its node, {node}, was lost.")
        if len(self._reduce_backlog) or self._shuffling():
            for output in [
                each.place for each in self._outputs.values() if each.place.node == node
            ]:
                self._lose_output(output.attempt, f"Its output was lost with {node}.")
        self._settle()

    def tick(self, now: float) -> None:
        self._now = now
        if self._alone_until is not None and now >= self._alone_until:
            self._alone_until = None
        for attempt in self._running():
            if now - attempt.active_at > self._tuning.task_timeout_s:
                self._fail(
                    attempt,
                    f"The task made no progress for {self._tuning.task_timeout_s:g} s. If it is "
                    "only slow, have it report progress, or raise mapreduce.task_timeout_s.",
                )
        self._make_way_for_maps()
        if self._tuning.speculation and len(self._nodes) > 1:
            self._speculate(self._map_backlog, is_map=True)
            self._speculate(self._reduce_backlog, is_map=False)
        self._settle()

    def check_invariants(self) -> None:
        for tasks, is_map in ((self._maps, True), (self._reducers, False)):
            assert self.ledger.remaining(is_map=is_map) == sum(not task.winner for task in tasks)
        for task in (*self._maps, *self._reducers) if self.state == RUNNING else ():
            waiting = task in self._backlog(task)
            assert bool(task.winner) != (waiting or bool(task.running)), f"{task.name} is adrift"
            assert len(task.running) + waiting <= 2
            assert all(self._slots[a.slot.container].attempt is a for a in task.running)
        assert all(slot.attempt or slot.in_master for slot in self._slots.values()), "a slot idles"
        assert set(self._outputs) == {task.winner.id for task in self._maps if task.winner}

    # Giving out work

    def _settle(self) -> None:
        """Give every idle slot a task or give it back, and ask for what is still needed."""
        running = self.state == RUNNING
        if not running:
            for attempt in self._running():
                self._end(attempt, KILLED, "The job ended first.")
        for slot in [slot for slot in self._slots.values() if not slot.attempt]:
            if running and (task := self._next_task(slot)):
                self._assign(task, slot)
            else:
                self._stop(slot)
        asking = running and self._alone_until is None
        self._map_backlog.set_open(asking)
        self._reduce_backlog.set_open(asking and self._reducers_may_start())

    def _next_task(self, slot: Slot) -> Task | None:
        if slot.in_master:
            alone = self._alone_until is not None
            return (self._map_backlog.any() or self._reduce_backlog.any()) if alone else None
        if slot.retiring or slot.node in self._avoided:
            return None
        # A map whose data is elsewhere waits for YARN, which knows if its own node is coming free.
        if len(self._map_backlog) or not self._reducers_may_start():
            return self._map_backlog.suited_to(slot.node)
        # Reducers are spread, as each draws its whole share of the shuffle through its node.
        here = sum(not a.task.is_map and a.slot.node == slot.node for a in self._running())
        crowded = here * len(self._nodes) >= self.ledger.remaining(is_map=False)
        return None if crowded else self._reduce_backlog.suited_to(slot.node)

    def _reducers_may_start(self) -> bool:
        """Early reducers take only slots that no map is waiting for."""
        done = len(self._maps) - self.ledger.remaining(is_map=True)
        return not len(self._map_backlog) and done >= self._tuning.reduce_slowstart * len(
            self._maps
        )

    def _assign(self, task: Task, slot: Slot) -> None:
        plan = self._plan
        self._backlog(task).remove(task)
        number = (plan.master_attempt - 1) * _ATTEMPTS_PER_MASTER + task.attempts_made
        record = AttemptRecord(
            id=f"attempt_{plan.job_id.removeprefix('job_')}_{task.name}_{number}",
            is_map=task.is_map,
            index=task.index,
            node=slot.node,
            rack=slot.rack,
            container=slot.container,
            locality=task.locality(slot.node, slot.rack),
            speculative=bool(task.running),
            started_at=self._now,
            input=str(task.split or ""),
        )
        slot.attempt = Attempt(task, slot, record, active_at=self._now)
        task.running.append(slot.attempt)
        task.attempts_made += 1
        self.ledger.started(record)
        assignment = Assignment(
            attempt=record.id,
            is_map=task.is_map,
            index=task.index,
            work_folder=plan.work_folder,
            maps=len(self._maps),
            pieces=task.split.pieces if task.split else (),
            cuts=plan.cuts if task.is_map else (),
        )
        if not slot.launched:
            slot.launched = True
            self._commands.append(Launch(slot.container))
        order = announce(() if task.is_map else self._outputs.values(), task.index)
        order.assignment.CopyFrom(assignment)
        self._send(slot, order)

    def _make_way_for_maps(self) -> None:
        """Reducers that wait for a map must not hold every slot that it could run in."""
        if not len(self._map_backlog) or any(each.task.is_map for each in self._running()):
            self._maps_served_at = self._now
        elif self._now - self._maps_served_at >= _STARVED_S:
            self._maps_served_at = self._now
            waiting = sorted(self._shuffling(), key=lambda each: each.record.progress.fraction)
            for attempt in waiting[: min(len(self._map_backlog), (len(waiting) + 1) // 2)]:
                self._end(attempt, KILLED, "It gave way to a map that had to run again.")

    def _speculate(self, backlog: Backlog, *, is_map: bool) -> None:
        usual_s = self.ledger.usual_s(is_map=is_map)
        if usual_s is None or len(self._map_backlog) or len(backlog) or backlog.twins:
            return
        if not is_map and self.ledger.remaining(is_map=True):
            return
        running = [each for each in self._running() if each.task.is_map == is_map]
        if sum(each.record.speculative for each in running) > len(running) // 10:
            return
        since = 0.0 if is_map else self._last_map_at
        after_s = self._tuning.speculation_after_s
        straggler = worst_straggler(running, usual_s, since, after_s, self._now)
        if straggler and self._nodes.keys() - straggler.task.shunned_nodes:
            backlog.add(straggler.task)

    # How attempts end

    def _succeed(self, attempt: Attempt, empty_partitions: bytes) -> None:
        task = attempt.task
        self._crown(task, attempt.record, empty_partitions)
        self._end(attempt, SUCCEEDED)
        self._backlog(task).remove(task)
        for twin in list(task.running):
            self._end(twin, KILLED, f"{attempt.record.id} finished first.")
        if self.ledger.distinct_counters() > 2 * MAX_COUNTERS:
            self.error = f"The job's tasks made over {MAX_COUNTERS} counters between them."

    def _crown(self, task: Task, record: AttemptRecord, empty_partitions: bytes = b"") -> None:
        task.winner = record
        if task.is_map:
            self._last_map_at = self._now
            output = self._outputs[record.id] = Output.of(record, empty_partitions)
            for reducer in self._shuffling():
                self._send(reducer.slot, announce([output], reducer.task.index))

    def _fail(self, attempt: Attempt, error: str, *, fatal: bool = False) -> None:
        task, node = attempt.task, attempt.slot.node
        task.failures += 1
        task.failed_on.add(node)
        self._alone_until = None
        self._end(attempt, FAILED, error)
        if fatal or task.failures >= self._tuning.max_attempts:
            kind = "Map" if task.is_map else "Reduce"
            times = f" {task.failures} times, last" if task.failures > 1 else ""
            self.error = self.error or f"{kind} task {task.index} failed{times} on {node}:\n{error}"
            return
        self._node_failures[node] += 1
        # When the job itself is at fault every node fails, so most of them are always kept.
        if (
            self._node_failures[node] >= self._tuning.max_node_failures
            and node in self._nodes
            and len(self._nodes) > 2 * len(self._avoided) + 1
        ):
            self._avoided.add(node)
            self._commands.append(Avoid(node))
            self._nodes.pop(node, None)

    def _end(self, attempt: Attempt, state: State.ValueType, error: str = "") -> None:
        task, slot, record = attempt.task, attempt.slot, attempt.record
        record.state, record.error, record.finished_at = state, error, self._now
        self.ledger.ended(record)
        task.running.remove(attempt)
        slot.attempt = None
        if state != SUCCEEDED:
            self._stop(slot)  # which also ends the attempt, and whatever state it left behind
        if not task.winner and not task.running:
            self._backlog(task).add(task)

    def _lose_output(self, map_attempt: str, why: str) -> None:
        if not (output := self._outputs.pop(map_attempt, None)):
            return  # another reducer said so first
        task = self._maps[output.place.index]
        assert task.winner
        task.winner.state, task.winner.error = KILLED, why
        self.ledger.revoked(task.winner)
        task.winner, self._alone_until = None, None
        task.failed_on.add(output.place.node)
        task.outputs_lost += 1
        self._map_backlog.add(task)
        if task.outputs_lost > 2 * self._tuning.max_attempts:
            self.error = f"The output of map task {task.index} was lost again and again: {why}"

    def _stop(self, slot: Slot) -> None:
        if self._slots.pop(slot.container, None) and not slot.in_master:
            self._commands.append(Stop(slot.container))

    def _send(self, slot: Slot, order: WorkerOrder) -> None:
        self._commands.append(Send(slot.container, order))

    def _backlog(self, task: Task) -> Backlog:
        return self._map_backlog if task.is_map else self._reduce_backlog

    def _running(self) -> list[Attempt]:
        return [slot.attempt for slot in self._slots.values() if slot.attempt]

    def _shuffling(self) -> list[Attempt]:
        return [a for a in self._running() if not a.task.is_map and not a.record.shuffled_at]

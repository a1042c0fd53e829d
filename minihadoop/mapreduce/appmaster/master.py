"""The MRAppMaster's process: one thread feeds events to the core and carries out its commands."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from queue import Empty, SimpleQueue

from minihadoop.common.clock import WakingClock
from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce import program
from minihadoop.mapreduce.appmaster.chronicle import Chronicle
from minihadoop.mapreduce.appmaster.core import JobCore, Plan
from minihadoop.mapreduce.appmaster.model import (
    Ask,
    Avoid,
    Command,
    Launch,
    Send,
    Slot,
    Stop,
    Withdraw,
)
from minihadoop.mapreduce.appmaster.umbilical import Umbilical
from minihadoop.mapreduce.containers import worker_container
from minihadoop.mapreduce.errors import InvalidJob, JobFailed
from minihadoop.mapreduce.output import OutputFolder, work_name
from minihadoop.mapreduce.spec import JobSpec, job_id_of
from minihadoop.mapreduce.splits import Split, plan_splits
from minihadoop.mapreduce.tasks.failures import failure_of
from minihadoop.mapreduce.tasks.sampling import sample_cuts
from minihadoop.mapreduce.tasks.worker import Worker
from minihadoop.proto.history_pb2 import JobRecord
from minihadoop.proto.mapreduce_pb2 import (
    FAILED,
    RUNNING,
    SUCCEEDED,
    AttemptRecord,
    JobStatus,
    WorkerReport,
)
from minihadoop.yarn import client as yarn

_TICK_S = 0.25
_MAX_MAPS_IN_MASTER, _MAX_REDUCERS_IN_MASTER = 9, 4


def main() -> None:
    with yarn.ApplicationMaster() as application:
        Master(application).run()


class Master:
    _core: JobCore

    def __init__(self, application: yarn.ApplicationMaster) -> None:
        here = self._here = yarn.this_container()
        spec = self._spec = JobSpec.of_container(here.payload)
        self._application = application
        self._job_id = job_id_of(here.application_id)
        self._fs = FileSystem(here.config, user=here.user, node=here.node)
        self._output = OutputFolder(self._fs, spec.output, spec.temporary, here.attempt)
        self._events: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._containers: dict[str, yarn.Container] = {}
        self._started_at, self._clock = time.time(), WakingClock()
        record = JobRecord(
            id=self._job_id,
            application=here.application_id,
            master_attempt=here.attempt,
            name=spec.name,
            user=here.user,
            queue=spec.queue,
            inputs=spec.inputs,
            output=spec.output,
            settings=spec.settings,
            submitted_at=spec.submitted_at,
            started_at=self._started_at,
        )
        self._chronicle = Chronicle(here.config, record)

    def run(self) -> None:
        status, changed = JobStatus(), list[AttemptRecord]()
        try:
            committed = self._start()
            while not committed and self._core.state == RUNNING:
                self._run_until(self._now() + _TICK_S)
            status, changed = self._core.status(), self._core.ledger.take_changed()
            self._application.confirm()
            if not committed and not status.error:
                self._output.commit(self._core.files_to_commit())
        except (InvalidJob, JobFailed) as error:
            status.error = str(error)
        status.state = FAILED if status.error else SUCCEEDED
        if status.error:
            self._output.abandon()
        self._chronicle.note(status, changed, ended_at=self._now())
        self._chronicle.send()
        self._application.finish(not status.error, status.error, status.SerializeToString())

    def _start(self) -> bool:
        """Plan the job. Returns whether an earlier master has already committed it."""
        spec, here = self._spec, self._here
        program.check_python(spec.code)
        files, recovered = set[str]() if here.attempt == 1 else self._output.take_over(), []
        if here.attempt > 1:
            recovered = [each for each in self._chronicle.recall() if _is_usable(each, files)]
        splits = plan_splits(spec)
        plan = Plan(
            job_id=self._job_id,
            master_attempt=here.attempt,
            splits=splits,
            reducers=spec.reducers,
            work_folder=self._output.work_folder,
            cuts=self._sample_cuts(),
            tuning=spec.tuning,
        )
        self._core = JobCore(plan, {node.name: node.rack for node in self._application.nodes})
        own_slot = Slot(here.id, here.node, here.rack, in_master=True, launched=True)
        self._core.start(self._now(), recovered, own_slot if self._is_small(splits) else None)
        threading.Thread(target=self._listen_to_yarn, daemon=True).start()
        return files is None

    def _sample_cuts(self) -> list[bytes]:
        if not self._spec.total_order:
            return []
        try:
            return sample_cuts(program.load(self._spec.code), self._spec, self._fs, self._job_id)
        except Exception as error:
            raise JobFailed(
                f"Mapping a sample of the input failed:\n{failure_of(error).message}"
            ) from None

    def _is_small(self, splits: Sequence[Split]) -> bool:
        """Whether the tasks should run right here. A second master does not risk that again."""
        spec = self._spec
        local = all(self._here.node in split.nodes or not split.nodes for split in splits)
        return (
            spec.may_run_in_master
            and self._here.attempt == 1
            and sum(split.size for split in splits) <= spec.tuning.uber_max_size
            and len(splits) <= _MAX_MAPS_IN_MASTER
            and spec.reducers <= _MAX_REDUCERS_IN_MASTER
            and (local or len(splits) == 1)
        )

    def _run_until(self, tick_at: float) -> None:
        """Handle events, then tick and tell the watchers, unless the job ends first."""
        while True:
            for command in self._core.take_commands():
                self._carry_out(command)
            if self._core.state != RUNNING:
                return
            if (left_s := tick_at - self._now()) <= 0:
                break
            try:
                event = self._events.get(timeout=left_s)
            except Empty:
                break
            event()
        self._core.tick(self._now())
        if changed := self._core.ledger.take_changed():
            status = self._core.status()
            phases = [each.progress for each in (status.maps, status.reduces) if each.total]
            self._application.report(sum(phases) / len(phases), status.SerializeToString())
            self._chronicle.note(status, changed)
            self._chronicle.send_soon()

    def _carry_out(self, command: Command) -> None:
        application, spec = self._application, self._spec
        match command:
            case Ask(request, priority, nodes, racks, avoid):
                resources = yarn.Resources(spec.cores, spec.memory_mb)
                application.request(
                    yarn.Request(
                        request,
                        resources,
                        priority=priority,
                        nodes=nodes,
                        racks=racks,
                        avoid=avoid,
                    )
                )
            case Withdraw(request):
                application.cancel(request)
            case Launch(container):
                launch = worker_container(spec, self._here.payload, self._umbilical.address)
                application.launch(self._containers[container], launch)
            case Send(container, order) if container == self._here.id:
                self._own_worker.receive(order)
            case Send(container, order):
                self._umbilical.send(container, order)
            case Stop(container):
                if granted := self._containers.pop(container, None):
                    application.stop(granted)
            case Avoid(node):
                application.avoid(node)

    def _listen_to_yarn(self) -> None:
        try:
            for event in self._application.events():
                self._events.put(partial(self._on_yarn_event, event))
        except Exception as error:
            self._events.put(partial(_raise, error))

    def _on_yarn_event(self, event: yarn.Event) -> None:
        match event:
            case yarn.Granted(container, request):
                self._containers[container.id] = container
                slot = Slot(container.id, container.node, container.rack)
                self._core.granted(slot, request, self._now())
            case yarn.Finished():
                self._containers.pop(event.container.id, None)
                self._core.container_ended(
                    event.container.id,
                    _why_it_ended(event),
                    self._now(),
                    blameless=event.interrupted,
                )
            case yarn.NodeLost(node):
                self._core.node_lost(node, self._now())
            case yarn.Reclaim(container):
                self._core.reclaimed(container.id)

    def _on_report(self, report: WorkerReport) -> None:
        self._events.put(lambda: self._core.reported(report, self._now()))

    def _now(self) -> float:
        return self._started_at + self._clock()

    @cached_property
    def _umbilical(self) -> Umbilical:
        return Umbilical(self._here.config, self._here.host, self._on_report)

    @cached_property
    def _own_worker(self) -> Worker:
        worker = Worker(self._spec, self._fs, self._on_report)
        threading.Thread(target=worker.serve, daemon=True).start()
        return worker


def _is_usable(attempt: AttemptRecord, files: set[str] | None) -> bool:
    """Whether an earlier master's attempt still counts. `files` is None once all is committed."""
    written = {work_name(attempt.id, name) for name in attempt.files}
    return attempt.state == SUCCEEDED and (files is None or written <= files)


def _why_it_ended(event: yarn.Finished) -> str:
    if event.reason is yarn.Reason.OUT_OF_MEMORY:
        return (
            f"{event.diagnostics}\nTo give the job's tasks more, raise Job(memory_mb=...), "
            "or -D mapreduce.map.memory.mb for Streaming."
        )
    return (
        f"The task's container ended with exit code {event.exit_code}.\n{event.diagnostics}".strip()
    )


def _raise(error: Exception) -> None:
    raise error

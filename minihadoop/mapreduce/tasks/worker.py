"""A task container: it runs the attempts that its master hands it, one after another."""

import gc
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import SimpleQueue

from minihadoop.common.errors import MiniHadoopError
from minihadoop.common.rpc import channel
from minihadoop.hdfs import heap
from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce import program
from minihadoop.mapreduce.containers import MASTER_ADDRESS
from minihadoop.mapreduce.shuffle.fetcher import Fetcher
from minihadoop.mapreduce.spec import JobSpec, job_id_of
from minihadoop.mapreduce.tasks.attempt import Attempt, Site
from minihadoop.mapreduce.tasks.budget import Budget
from minihadoop.mapreduce.tasks.failures import failure_of
from minihadoop.proto.mapreduce_pb2 import WorkerOrder, WorkerReport
from minihadoop.proto.mapreduce_pb2_grpc import UmbilicalStub
from minihadoop.yarn.client import this_container


def main() -> None:
    container = this_container()
    spec = JobSpec.of_container(container.payload)
    reports: SimpleQueue[WorkerReport] = SimpleQueue()
    fs = FileSystem(container.config, user=container.user, node=container.node)
    worker = Worker(spec, fs, reports.put)
    reports.put(WorkerReport(container=container.id))
    master = channel(container.config, os.environ[MASTER_ADDRESS], "job's master", retry=False)
    orders = UmbilicalStub(master).Work(iter(reports.get, None))
    threading.Thread(target=_obey, args=(orders, worker), daemon=True).start()
    worker.serve()


def _obey(orders: Iterable[WorkerOrder], worker: "Worker") -> None:
    with suppress(MiniHadoopError):
        for order in orders:
            worker.receive(order)
    os._exit(0)  # without a master, nothing done here could be committed


class Worker:
    def __init__(self, spec: JobSpec, fs: FileSystem, send: Callable[[WorkerReport], None]) -> None:
        container = self._container = this_container()
        self._spec = spec
        self._send = send
        self._site = Site(
            job_id=job_id_of(container.application_id),
            fs=fs,
            app_folder=container.app_folder,
            fetcher=Fetcher(
                container.config, container.application_id, container.node, container.app_folder
            ),
            budget=Budget.of(container.resources.memory_mb, spec.tuning),
            reducers=spec.reducers,
        )
        self._assigned: SimpleQueue[Attempt] = SimpleQueue()
        self._latest: Attempt | None = None

    def receive(self, order: WorkerOrder) -> None:
        if order.HasField("assignment"):
            self._latest = Attempt(self._site, order.assignment)
            self._assigned.put(self._latest)
        if self._latest:
            self._latest.inbox.put(order)

    def serve(self) -> None:
        # Steps make and drop containers by the million; collecting every 700 would only cost.
        gc.set_threshold(100_000)
        heap.keep_freed_buffers(self._container.resources.memory_mb * (1 << 20) // 16)
        threading.Thread(target=self._heartbeat, daemon=True).start()
        while True:
            self._run(self._assigned.get())

    def _run(self, attempt: Attempt) -> None:
        def report(unfetchable: list[str]) -> None:
            self._report(attempt, WorkerReport(unfetchable=unfetchable))

        # One container runs many attempts; this marks where each one's output begins.
        for log in (sys.stdout, sys.stderr):
            print(f"--- {attempt.context.attempt_id} ---", file=log, flush=True)
        try:
            outcome = WorkerReport(success=attempt.run(program.load(self._spec.code), report))
        except BaseException as error:  # sys.exit in a mapper, too, is a failure to report
            outcome = WorkerReport(failure=failure_of(error))
            print(attempt.context.attempt_id, "failed:", outcome.failure.message, file=sys.stderr)
        sys.stdout.flush()
        sys.stderr.flush()
        self._report(attempt, outcome)

    def _heartbeat(self) -> None:
        while True:
            time.sleep(min(0.5, self._spec.tuning.task_timeout_s / 4))
            if self._latest:
                self._report(self._latest, WorkerReport())

    def _report(self, attempt: Attempt, report: WorkerReport) -> None:
        report.container, report.node_address = self._container.id, self._container.node_address
        report.attempt = attempt.context.attempt_id
        report.progress.CopyFrom(attempt.progress())
        self._send(report)

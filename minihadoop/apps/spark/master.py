"""The application's master: it runs Spark's beside itself, and keeps a worker on each node."""

import os
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from minihadoop.apps.spark import daemons
from minihadoop.apps.spark.plan import Plan
from minihadoop.common.errors import MiniHadoopError
from minihadoop.hdfs.client import FileSystem
from minihadoop.yarn.client import (
    ApplicationMaster,
    ContainerSpec,
    Finished,
    Granted,
    Reason,
    Reclaim,
    Request,
    this_container,
)

_MAX_FAILURES_PER_WORKER = 3
_LOOK_S = 0.2
_CONNECT_S = 30.0
# A client whose machine has vanished is given up after a minute.
_KEEPALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPALIVE": 15, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 3}


def lead() -> None:
    here, plan = this_container(), daemons.this_plan()
    with ApplicationMaster() as master, FileSystem(here.config, user=here.user) as fs:
        ending = threading.Thread(target=_end_with_client, args=(master, fs, plan), daemon=True)
        ending.start()
        spark = _SparkMaster(fs, plan)
        threading.Thread(target=spark.attend, args=(master,), daemon=True).start()
        if failure := _keep_workers(master, replace(plan, master_url=spark.url)):
            master.finish(False, failure)
        else:
            ending.join()


def _keep_workers(master: ApplicationMaster, plan: Plan) -> str:
    """Until the application is finished, or until it should be: then it returns why."""
    workers = plan.workers
    spec = ContainerSpec(
        entry=f"{daemons.__name__}:work",
        payload=msgspec.json.encode(plan),
        env={name: os.environ[name] for name in ("SPARK_HOME", "JAVA_HOME") if name in os.environ},
    )
    # A worker for each node waits for its own to return. Fewer workers may go to any that fits.
    everywhere = workers.count == len(workers.nodes)
    home_of: dict[str, str] = {}
    failures = 0

    def ask(node: str) -> None:
        master.request(Request(node, workers.resources, nodes=[node], strict=everywhere))

    for node in workers.nodes[: workers.count]:
        ask(node)
    for event in master.events():
        match event:
            case Granted(container, node):
                home_of[container.id] = node
                master.launch(container, spec)
            case Reclaim(container):
                master.stop(container)
            case Finished(container):
                failures += not event.interrupted and event.reason is not Reason.STOPPED
                if failures >= _MAX_FAILURES_PER_WORKER * workers.count:
                    return _explain(event, failures)
                print(f"The worker on {container.node} ended. {event.diagnostics}", flush=True)
                ask(home_of.pop(container.id))
    return ""


def _explain(last: Finished, failures: int) -> str:
    advice = " Raise spark.executor.memoryOverhead." * (last.reason is Reason.OUT_OF_MEMORY)
    where = f"last on {last.container.node}"
    return f"Spark's workers failed {failures} times, {where}.{advice}\n{last.diagnostics}"


def _end_with_client(master: ApplicationMaster, fs: FileSystem, plan: Plan) -> None:
    with suppress(OSError), socket.create_connection(plan.lifeline, _CONNECT_S) as lifeline:
        lifeline.settimeout(None)
        lifeline.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if hasattr(socket, name):
                lifeline.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        lifeline.recv(1)
    problem = f"Its client on {plan.lifeline[0]} has died, or cannot be reached from the nodes."
    try:
        with suppress(FileNotFoundError):
            problem = fs.read_bytes(plan.verdict_path).decode()
    finally:
        master.finish(not problem, problem)


class _SparkMaster:
    """Its record of the driver is copied to HDFS. From that, its successor on another node
    introduces itself to the driver, and the job goes on.
    """

    def __init__(self, fs: FileSystem, plan: Plan) -> None:
        self._fs = fs
        self._copies = f"{plan.folder}/drivers"
        self._records = this_container().work_folder / "recovery"
        self._records.mkdir()
        fs.mkdir(self._copies, exist_ok=True)
        for copy in fs.listdir(self._copies):
            if copy.size:
                (self._records / copy.name).write_bytes(fs.read_bytes(copy.path))
        self._copied: dict[Path, bytes] = {}
        self._address = daemons.own_address(), daemons.free_port()
        self.url = "spark://{}:{}".format(*self._address)
        settings = {
            "spark.deploy.recoveryMode": "FILESYSTEM",
            "spark.deploy.recoveryDirectory": str(self._records),
            "spark.port.maxRetries": "0",
        }
        self._process = daemons.start(
            "org.apache.spark.deploy.master.Master", ["--port", str(self._address[1])], settings
        )

    def attend(self, master: ApplicationMaster) -> None:
        """Publish the address once it answers. Without Spark's master, this attempt is over."""
        while self._is_alive() and not self._answers():
            pass
        if self._process.returncode is None:
            master.report(0.0, self.url.encode())
        while self._is_alive():
            with suppress(OSError, MiniHadoopError):  # HDFS is away: next time, then
                self._copy_records()
        os._exit(self._process.returncode or 1)

    def _is_alive(self) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_LOOK_S)
        return self._process.returncode is None

    def _answers(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(self._address) == 0

    def _copy_records(self) -> None:
        records = {path: path.read_bytes() for path in self._records.glob("app_*")}
        for path, record in records.items():
            if record != self._copied.get(path):
                self._fs.write_bytes(f"{self._copies}/{path.name}", record)
        for path in self._copied.keys() - records.keys():
            self._fs.delete(f"{self._copies}/{path.name}", missing_ok=True)
        self._copied = records

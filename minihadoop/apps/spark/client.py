"""The client's side: borrowing a Spark cluster from YARN for one driver."""

import os
import shutil
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from minihadoop.apps.spark import installation, properties
from minihadoop.apps.spark.installation import SparkError
from minihadoop.apps.spark.plan import Plan
from minihadoop.apps.spark.sizing import MASTER, size_workers
from minihadoop.common.config import Config, load_config
from minihadoop.common.config.yarn import DEFAULT_QUEUE
from minihadoop.common.errors import InvalidRequest, MiniHadoopError
from minihadoop.common.rpc.transport import split_address
from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.wire.site import site_properties
from minihadoop.yarn.client import ApplicationReport, ApplicationSpec, ContainerSpec, YarnClient

APPLICATION_TYPE = "SPARK"


class SparkCluster:
    """It ends with `close`, or with this process. A driver needs `properties_file` and `env`."""

    def __init__(self, name: str, settings: Mapping[str, str], config: Config | None) -> None:
        installed = installation.variables()
        self._config = config = config or load_config()
        _check(config, settings)
        self._closing = threading.Event()
        with ExitStack() as undo:
            yarn = undo.enter_context(YarnClient(config))
            self._fs = undo.enter_context(FileSystem(config))
            self._host = _address_towards(config.resourcemanager)
            # Nothing is accepted or read. The master's connection waits in the queue, and the
            # kernel breaks it when this process ends, however that comes about.
            self._lifeline = undo.enter_context(socket.create_server((self._host, 0)))
            self.folder = Path(tempfile.mkdtemp(prefix="minihadoop-spark-"))
            undo.callback(shutil.rmtree, self.folder, ignore_errors=True)

            self._plan = self._make_plan(yarn, settings)
            master = ContainerSpec(
                entry="minihadoop.apps.spark.master:lead",
                payload=msgspec.json.encode(self._plan),
                env=installed if config.is_local else {},
            )
            spec = ApplicationSpec(
                name[:200].encode(errors="replace").decode(),
                master,
                MASTER,
                queue=settings.get("spark.yarn.queue"),
                type=APPLICATION_TYPE,
                cleanup=[self._plan.folder],
                container_resources=[self._plan.workers.resources],
            )
            self._fs.mkdir(self._plan.folder, parents=True, permission=0o700)
            try:
                self.application = yarn.submit(spec)
            except BaseException:
                self._fs.delete(self._plan.folder, recursive=True)
                raise
            try:
                master_url = self._await_master()
            except KeyboardInterrupt:
                self.application.kill()
                raise
            self.settings = self._defaults() | dict(settings) | self._terms(master_url)
            self.properties_file = self.folder / "spark.properties"
            properties.write(self.properties_file, self.settings)
            self.env = installed | self._variables(yarn.user)
            self._undo = undo.pop_all()

    def on_loss(self, act: Callable[[SparkError], object]) -> None:
        """Call `act` if the application is killed or fails. A driver would wait for ever."""

        def watch() -> None:
            with suppress(MiniHadoopError), YarnClient(self._config) as yarn:
                report = yarn.application(self.application.id).wait()
                if not self._closing.is_set():
                    act(_ended(report))

        threading.Thread(target=watch, name="spark", daemon=True).start()

    def close(self, problem: str = "") -> None:
        """Returns once the containers are back. With a `problem`, the application has failed."""
        if self._closing.is_set():
            return
        self._closing.set()
        # If the cluster is down, there is nothing to give back, and the driver's result stands.
        with self._undo, suppress(OSError, MiniHadoopError):
            if not self.application.report().state.is_final:
                self._fs.write_bytes(self._plan.verdict_path, problem.encode(), parents=False)
            with suppress(OSError):  # unlike `close`, it reaches the copies that forks hold
                self._lifeline.shutdown(socket.SHUT_RDWR)
            self._lifeline.close()
            self.application.wait(until_cleaned_up=True)

    def _make_plan(self, yarn: YarnClient, settings: Mapping[str, str]) -> Plan:
        usual = yarn.user if self._config.yarn.user_queues else DEFAULT_QUEUE
        name = settings.get("spark.yarn.queue", usual).removeprefix("root.")
        queue = next((each for each in yarn.queues() if each.name == name), None)
        share, ceiling = (queue.capacity, queue.max_capacity) if queue else (1.0, 1.0)
        capacities = {node.name: node.capacity for node in yarn.nodes(running_only=True)}
        workers = size_workers(capacities, min(share, ceiling), ceiling, settings)
        return Plan(workers, f"/tmp/spark-{os.urandom(16).hex()}", self._lifeline.getsockname())

    def _await_master(self) -> str:
        said = ""
        for report in self.application.watch():
            if report.detail and not report.state.is_final:
                return report.detail.decode()
            if report.waiting_reason not in ("", said):
                print(f"Waiting: {(said := report.waiting_reason)}", file=sys.stderr)
        raise _ended(report)

    def _defaults(self) -> dict[str, str]:
        """What the user's own settings override."""
        workers = self._plan.workers
        cores = workers.count * workers.resources.cores
        defaults = {
            f"spark.hadoop.{key}": value for key, value in site_properties(self._config).items()
        }
        defaults |= {
            "spark.sql.warehouse.dir": f"{self._config.hdfs_uri}{self._fs.home}/spark-warehouse",
            "spark.sql.shuffle.partitions": str(4 * cores),
            # Tasks that start before every executor has come would run far from their blocks.
            "spark.scheduler.minRegisteredResourcesRatio": "1.0",
            "spark.standalone.executorRemoveDelayOnDisconnection": "0s",
            "spark.driver.host": self._host,
            "spark.driver.defaultJavaOptions": f"-Dderby.stream.error.file={os.devnull}",
        }
        if self._config.is_local:  # the tables' names then last exactly as long as their files
            metastore = Path(self._config.data_dir, "spark", f"metastore-{self._fs.user}")
            defaults["spark.hadoop.javax.jdo.option.ConnectionURL"] = (
                f"jdbc:derby:;databaseName={metastore};create=true"
            )
        return defaults

    def _terms(self, master_url: str) -> dict[str, str]:
        """What overrides the user's settings."""
        workers = self._plan.workers
        return self._plan.safeguards(self._config) | {
            "spark.master": master_url,
            "spark.submit.deployMode": "client",
            "spark.executor.cores": str(workers.resources.cores),
            "spark.executor.memory": f"{workers.heap_mb}m",
            "spark.executor.instances": str(workers.count),
            "spark.cores.max": str(workers.count * workers.resources.cores),
            "spark.dynamicAllocation.enabled": "false",
            "spark.yarn.app.id": self.application.id,
        }

    def _variables(self, user: str) -> dict[str, str]:
        chosen = os.environ.get("PYSPARK_PYTHON")
        return {
            "HADOOP_USER_NAME": user,
            "SPARK_LOCAL_IP": self._host,
            "PYSPARK_PYTHON": chosen or (sys.executable if self._config.is_local else "python3"),
            "PYSPARK_DRIVER_PYTHON": os.environ.get(
                "PYSPARK_DRIVER_PYTHON", chosen or sys.executable
            ),
        }


def _check(config: Config, settings: Mapping[str, str]) -> None:
    master = settings.get("spark.remote") or settings.get("spark.master", "yarn")
    if master != "yarn":
        raise InvalidRequest(
            f"Here Spark runs on the cluster, not on {master}. Leave the master out, or say `yarn`."
        )
    if settings.get("spark.api.mode", "classic").lower() != "classic":
        raise InvalidRequest("Spark Connect is not served here. Leave spark.api.mode out.")
    if config.tunnel:
        raise InvalidRequest(
            "Spark's executors must reach their driver, which they cannot through the tunnel. "
            "Run this on a machine or in a container of the cluster's own network."
        )


def _address_towards(peer: str) -> str:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(split_address(peer))  # it only chooses a route, and sends nothing
        return str(probe.getsockname()[0])


def _ended(report: ApplicationReport) -> SparkError:
    status = report.final_status.lower()
    return SparkError(
        f"Spark's application, {report.id}, has ended: {status}. {report.diagnostics}"
    )

"""Running Spark's master or a worker inside a container."""

import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from minihadoop.apps.spark import installation, properties
from minihadoop.apps.spark.plan import Plan
from minihadoop.yarn.client import this_container

# They only pass messages, so they are tuned to start quickly and stay small.
_JAVA_OPTIONS = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms32m"
_HEAP = "128m"
_RELAY_S = 0.5


def this_plan() -> Plan:
    return msgspec.json.decode(this_container().payload, type=Plan)


def own_address() -> str:
    """What this node's DataNode is called too, by which Spark finds tasks their blocks."""
    return this_container().host


def free_port() -> int:
    with socket.create_server((own_address(), 0)) as probe:
        return int(probe.getsockname()[1])


def start(
    main_class: str, arguments: list[str], settings: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    here = this_container()
    file = here.folder / "spark.properties"
    properties.write(file, {**settings, **this_plan().safeguards(here.config)})
    try:
        found = {} if here.config.is_local else installation.variables()
    except installation.SparkError as error:
        sys.exit(f"On {here.node}: {error}")
    environment = os.environ | found
    environment |= {
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()]),
        "SPARK_LOCAL_IP": own_address(),
        "SPARK_LOCAL_HOSTNAME": own_address(),
        "SPARK_LOCAL_DIRS": str(here.work_folder),
        "SPARK_DAEMON_MEMORY": _HEAP,
        "SPARK_DAEMON_JAVA_OPTS": _JAVA_OPTIONS,
        "SPARK_LAUNCHER_OPTS": _JAVA_OPTIONS,
        "MALLOC_ARENA_MAX": "2",
    }
    command = [f"{environment['SPARK_HOME']}/bin/spark-class", main_class, "--host", own_address()]
    command += ["--webui-port", "0", "--properties-file", str(file), *arguments]
    return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL)


def work() -> None:
    """A worker's container. Executors are the worker's children, and so share its limits."""
    plan, folder = this_plan(), this_container().work_folder / "executors"
    arguments = ["--cores", str(plan.workers.resources.cores)]
    arguments += ["--memory", f"{plan.workers.heap_mb}m", "--work-dir", str(folder)]
    worker = start("org.apache.spark.deploy.worker.Worker", [*arguments, plan.master_url], {})
    offsets: dict[Path, int] = {}
    while worker.returncode is None:
        with suppress(subprocess.TimeoutExpired):
            worker.wait(_RELAY_S)
        _relay_output(folder, offsets)
    sys.exit(worker.returncode)


def _relay_output(folder: Path, offsets: dict[Path, int]) -> None:
    """Spark keeps an executor's output beside its jars. Ours is where `yarn logs` finds it."""
    for name, stream in (("stdout", sys.stdout.buffer), ("stderr", sys.stderr.buffer)):
        for path in folder.glob(f"*/*/{name}"):
            with path.open("rb") as file:
                file.seek(offsets.get(path, 0))
                stream.writelines(file)
                offsets[path] = file.tell()
        stream.flush()

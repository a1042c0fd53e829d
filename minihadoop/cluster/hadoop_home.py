"""A folder shaped like a Hadoop installation, for the scripts and tools that expect one."""

import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from minihadoop.cluster.files import write_file
from minihadoop.common.versions import HADOOP_VERSION

if TYPE_CHECKING:
    from minihadoop.common.config import Config

_COMMANDS = {name: f'{name} "$@"' for name in ("hadoop", "hdfs", "yarn", "mapred")}
# Hadoop can run jobs with HDFS alone and we cannot, so its start script starts everything.
_ADMIN_SCRIPTS = {
    "start-all.sh": "up --if-local",
    "start-dfs.sh": "up --if-local",
    "start-yarn.sh": "up --if-local",
    "stop-all.sh": "down --if-local",
    "stop-dfs.sh": "down --if-local",
    "stop-yarn.sh": "down --if-local --only yarn",
}
_JARS = (
    f"share/hadoop/tools/lib/hadoop-streaming-{HADOOP_VERSION}.jar",
    f"share/hadoop/mapreduce/hadoop-mapreduce-examples-{HADOOP_VERSION}.jar",
)
_EMPTY_ZIP = b"PK\x05\x06" + bytes(18)


def hadoop_home(home: Path) -> Path:
    return home / "hadoop"


def write_hadoop_home(home: Path) -> None:
    """Write the commands, which use the cluster in `home` unless the environment names one."""
    root = hadoop_home(home)
    scripts = {
        "bin": _COMMANDS | _ADMIN_SCRIPTS | {"jps": "status --jps"},
        "sbin": _ADMIN_SCRIPTS,
    }
    for folder, commands in scripts.items():
        for name, arguments in commands.items():
            script = (
                "#!/bin/sh\n"
                f'[ -n "$MINIHADOOP_HOME" ] || export MINIHADOOP_HOME={shlex.quote(str(home))}\n'
                f"exec {shlex.quote(sys.executable)} -P -m minihadoop {arguments}\n"
            )
            write_file(root / folder / name, script, mode=0o755, durable=False)
    for jar in _JARS:
        write_file(root / jar, _EMPTY_ZIP, mode=0o644, durable=False)


def conf_folder(home: Path) -> Path:
    return hadoop_home(home) / "etc/hadoop"


def write_hadoop_conf(folder: Path, config: "Config") -> None:
    """Write the settings with which Hadoop's own clients find the cluster."""
    from minihadoop.hdfs.wire import site  # late: this module loads before the launcher starts

    for name, properties in site.site_files(config).items():
        write_file(folder / name, site.as_xml(properties), mode=0o644, durable=False)


def shell_variables(home: Path, environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """What to set in `environment` so that Hadoop's commands are ours."""
    root = hadoop_home(home)
    commands = str(root / "bin")
    others = [each for each in os.get_exec_path(environment) if each != commands]
    return {
        "MINIHADOOP_HOME": str(home),
        "HADOOP_HOME": str(root),
        "HADOOP_CONF_DIR": str(conf_folder(home)),
        "PATH": os.pathsep.join([commands, *others]),
    }


def client_environment(home: Path) -> dict[str, str]:
    """This process's environment, turned to the cluster in `home`."""
    environment = os.environ | shell_variables(home)
    environment.pop("MINIHADOOP_CONF", None)
    # Last, so that there is a `python` and a `minihadoop` even outside the virtual environment.
    environment["PATH"] += os.pathsep + os.path.dirname(sys.executable)
    return environment

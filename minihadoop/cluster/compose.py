"""Connecting the host's own commands to a cluster that Docker Compose runs."""

import re
import shutil
import subprocess
from pathlib import Path

import yaml

from minihadoop.cluster.errors import ClusterError
from minihadoop.cluster.files import write_file, write_settings
from minihadoop.common.config import CONFIG_FILE, config_from

_SETTINGS_FOLDER = Path("/etc/minihadoop")
CLUSTER_USER = "hadoop"


def connect(home: Path) -> Path:
    """Write a client's config for the compose project of this folder, and return its path."""
    command = _compose_command()

    def compose(*arguments: str | Path) -> str:
        result = subprocess.run(
            [*command, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if result.returncode:
            raise ClusterError(
                "Found no running compose cluster. Run this beside docker-compose.yml, after "
                f"`docker compose up --wait`. Compose said: {result.stderr.strip()}"
            )
        return result.stdout

    def read(file: str | Path) -> str:
        return compose("exec", "-T", "tunnel", "cat", file)

    def published(service: str, port: int) -> int:
        return int(re.findall(r"\d+", compose("port", service, str(port)))[-1])

    settings = yaml.safe_load(read(_SETTINGS_FOLDER / CONFIG_FILE))
    inside = config_from(settings, folder=_SETTINGS_FOLDER)
    port = published("tunnel", inside.tunnel_port)
    web = {name: published("console", getattr(inside.web, name)) for name in ("port", "yarn_port")}
    settings |= {"data_dir": ".", "token_file": "token", "tunnel": f"127.0.0.1:{port}", "web": web}
    settings["hdfs"] = (settings.get("hdfs") or {}) | {
        "port": published("tunnel", inside.hdfs.port),
        "aliases": [*inside.hdfs.aliases, *inside.hdfs_addresses],
    }

    folder = home / f"compose-{port}"
    write_file(folder / "token", read(inside.token_file))
    write_settings(folder / CONFIG_FILE, settings)
    return folder / CONFIG_FILE


def _compose_command() -> list[str]:
    for command in (["docker", "compose"], ["docker-compose"]):
        asked = [*command, "version"]
        if shutil.which(command[0]) and not subprocess.run(asked, capture_output=True).returncode:
            return command
    raise ClusterError("Docker Compose is not installed: `docker compose version` fails.")

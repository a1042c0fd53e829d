"""Commands that start, show and stop a cluster."""

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from minihadoop.cluster.errors import ClusterError
from minihadoop.cluster.hadoop_home import shell_variables, write_hadoop_home
from minihadoop.cluster.launcher import Launcher, Lifetime
from minihadoop.cluster.roles import ROLES
from minihadoop.common.config import CONFIG_FILE, config_path, default_home, load_config, read_yaml

# Each command imports what needs gRPC itself: `env` needs none, and `up` has a launcher to start.
if TYPE_CHECKING:
    from minihadoop.cluster.supervisor import Supervisor

_LAYERS = {
    "hdfs": ("namenode", "datanode"),
    "yarn": ("resourcemanager", "nodemanager", "historyserver"),
}

_if_local = click.option("--if-local", is_flag=True, hidden=True)


@click.command()
@click.option("--nodes", type=int, help="Worker nodes.  [default: 3, or as before]")
@click.option("--racks", type=int, help="Racks to spread them over.  [default: 1, or as before]")
@click.option("--config", "file", type=click.Path(path_type=Path), help="Settings, in YAML.")
@_if_local
def up(nodes: int | None, racks: int | None, file: Path | None, if_local: bool) -> None:
    """Start a cluster on this machine, or the parts of it that are not running."""
    if _is_managed_elsewhere(if_local):
        return
    overrides = read_yaml(file) if file else None
    with _supervising(Launcher(default_home(), Lifetime.DETACHED)) as supervisor:
        supervisor.configure(nodes=nodes, racks=racks, overrides=overrides, source=str(file))
        daemons = supervisor.daemons()
        started = supervisor.start(daemons)
        supervisor.await_ready(daemons)
    click.echo(f"The cluster is up: {len(started)} daemons started.")


@click.command()
@click.option("--only", type=click.Choice(list(_LAYERS)), help="Stop one layer alone.")
@_if_local
def down(only: str | None, if_local: bool) -> None:
    """Stop the cluster on this machine. Its data is kept."""
    if _is_managed_elsewhere(if_local):
        return
    stopped = []
    if config_path().exists():
        with _supervising() as supervisor:
            stopped = supervisor.stop(supervisor.daemons(_LAYERS[only]) if only else None)
    click.echo(f"Stopped {len(stopped)} daemons." if stopped else "Nothing was running.")


@click.command()
@click.argument("action", type=click.Choice(["stop", "start"]))
@click.argument("name")
def node(action: str, name: str) -> None:
    """Stop or start one node, as when a machine fails or comes back."""
    _is_managed_elsewhere(tolerate=False)
    load_config()
    with _supervising() as supervisor:
        daemons = supervisor.daemons(node=name)
        if action == "stop":
            supervisor.stop(daemons)
        else:
            supervisor.start(daemons)
            supervisor.await_ready(daemons)
    click.echo(f"{name} is {'stopped' if action == 'stop' else 'running'}.")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--jps", is_flag=True, hidden=True)
def status(as_json: bool, jps: bool) -> None:
    """Show the daemons and the cluster's addresses."""
    from minihadoop.cluster.health import local_statuses

    daemons = local_statuses(load_config())
    if as_json:
        click.echo(json.dumps({"daemons": [asdict(each) for each in daemons]}, indent=2))
    else:
        for each in daemons:
            click.echo(f"{each.pid} {ROLES[each.role].title}" if jps else each)


@click.command()
def env() -> None:
    """Print shell settings that put Hadoop's commands on PATH: eval "$(minihadoop env)"."""
    home = default_home()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_hadoop_home(home)
    for name, value in shell_variables(home).items():
        click.echo(f"export {name}={shlex.quote(value)}")


@contextmanager
def _supervising(launcher: Launcher | None = None) -> Iterator["Supervisor"]:
    from minihadoop.cluster.supervisor import Supervisor

    supervisor = Supervisor(default_home(), launcher=launcher)
    with closing(supervisor), supervisor.exclusive():
        yield supervisor


def _is_managed_elsewhere(tolerate: bool) -> bool:
    """Whether commands go to a cluster other than the local one; an error unless tolerated."""
    if os.path.realpath(config_path()) == os.path.realpath(default_home() / CONFIG_FILE):
        return False
    message = f"MINIHADOOP_CONF names {config_path()}, a cluster that is not run from here."
    if not tolerate:
        raise ClusterError(f"{message} Unset it to use the local cluster.")
    click.echo(f"{message} It is left as it is.")
    return True

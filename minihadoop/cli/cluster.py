"""Commands that start and stop the cluster on this machine."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from minihadoop.cluster.errors import ClusterError
from minihadoop.cluster.hadoop_home import hadoop_home
from minihadoop.cluster.launcher import Launcher, Lifetime
from minihadoop.cluster.roles import NO_STANDBY, ROLES, SECONDARY
from minihadoop.common.config import CONFIG_FILE, config_path, default_home, load_config, read_yaml
from minihadoop.common.text import counted

# Whatever needs gRPC is imported late: the launcher starts first, and both import side by side.
if TYPE_CHECKING:
    from minihadoop.cluster.supervisor import Supervisor

_LAYERS = {
    "hdfs": ("namenode", "datanode"),
    "yarn": ("resourcemanager", "nodemanager", "historyserver"),
}

settings_file = click.option(
    "--config", "file", type=click.Path(path_type=Path), help="Settings, in YAML."
)
# For Hadoop's start and stop scripts, which have nothing to do under compose or systemd.
_if_local = click.option("--if-local", is_flag=True, hidden=True)


@click.command()
@click.option("--nodes", type=int, help="Worker nodes.  [default: 3, or as before]")
@click.option("--racks", type=int, help="Racks to spread them over.  [default: 1, or as before]")
@click.option("--ha", is_flag=True, help="Give the masters standbys, from now on. Needs etcd.")
@settings_file
@_if_local
def up(nodes: int | None, racks: int | None, ha: bool, file: Path | None, if_local: bool) -> None:
    """Start a cluster on this machine, or the parts of it that are not running."""
    if _is_run_elsewhere(tolerate=if_local):
        return
    home = default_home()
    overrides = read_yaml(file) if file else None
    with supervising(Launcher(home, Lifetime.DETACHED)) as supervisor:
        supervisor.configure(nodes=nodes, racks=racks, overrides=overrides, source=str(file), ha=ha)
        daemons = supervisor.daemons()
        started = supervisor.bring_up(daemons)

    from minihadoop.cli.status import address_lines

    config = supervisor.config
    if 0 < len(started) < len(daemons):
        click.echo(f"Started {', '.join(map(str, started))}.")
    size = f"{counted(len(config.nodes), 'node')} on "
    size += counted(len({node.rack for node in config.nodes}), "rack")
    size += ", with standby masters" if config.ha else ""
    click.echo(f"The cluster is {'up' if started else 'already up'}: {size}, in {home}\n")
    click.echo("\n".join(f"  {line}" for line in address_lines(config)))
    if shutil.which("hdfs") != str(hadoop_home(home) / "bin/hdfs"):
        click.echo('\nFor the hdfs, hadoop, yarn and mapred commands: eval "$(minihadoop env)"')


@click.command()
@click.option("--only", type=click.Choice(list(_LAYERS)), help="Stop one layer alone.")
@_if_local
def down(only: str | None, if_local: bool) -> None:
    """Stop the cluster on this machine. Its data is kept."""
    if _is_run_elsewhere(tolerate=if_local):
        return
    stopped = []
    if default_home().exists():
        with supervising() as supervisor:
            stopped = supervisor.stop_all(_LAYERS[only] if only else ROLES)
    click.echo(f"Stopped {counted(len(stopped), 'daemon')}." if stopped else "Nothing was running.")


@click.command()
@click.argument("action", type=click.Choice(["stop", "start"]))
@click.argument("name")
def node(action: str, name: str) -> None:
    """Stop or start one node, as when a machine fails or comes back."""
    _switch(action, node=name)
    click.echo(f"{name} is {'stopped' if action == 'stop' else 'running'}.")


def switch_role(action: str, role: str) -> None:
    """Start or stop all daemons of one role, as Hadoop's `--daemon` option does."""
    if role != SECONDARY:
        _switch(action, role=role)
    elif config_path().exists() and load_config().ha:
        _switch(action, role="namenode", node="nn2")
    else:
        click.echo(NO_STANDBY)


def _switch(action: str, *, role: str | None = None, node: str | None = None) -> None:
    _is_run_elsewhere(tolerate=False)
    if not (role and action == "start"):
        load_config()  # explains that there is no cluster
    with supervising() as supervisor:
        if action == "start" and not (supervisor.exists and supervisor.running()):
            supervisor.configure()
        daemons = supervisor.daemons([role], node) if role else supervisor.daemons(node=node)
        if action == "stop":
            supervisor.stop(daemons)
        elif role:  # a master cannot be ready before the workers, which are started next
            supervisor.start([*supervisor.daemons(["etcd"]), *daemons])
        else:
            supervisor.bring_up(daemons)


@contextmanager
def supervising(launcher: Launcher | None = None) -> Iterator["Supervisor"]:
    from minihadoop.cluster.supervisor import Supervisor

    supervisor = Supervisor(default_home(), launcher=launcher)
    with closing(supervisor), supervisor.exclusive():
        yield supervisor


def _is_run_elsewhere(*, tolerate: bool) -> bool:
    """Whether commands go to a cluster other than the local one; an error unless tolerated."""
    if os.path.realpath(config_path()) == os.path.realpath(default_home() / CONFIG_FILE):
        return False
    message = f"MINIHADOOP_CONF names {config_path()}, a cluster that is not run from here."
    if not tolerate:
        raise ClusterError(f"{message} Unset it to use the local cluster.")
    click.echo(f"{message} It is left as it is.")
    return True

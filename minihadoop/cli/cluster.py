"""Commands that start, show and stop a cluster."""

import json
import os
import shlex
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, get_args, get_type_hints

import click

from minihadoop.cluster.errors import ClusterError
from minihadoop.cluster.hadoop_home import (
    conf_folder,
    hadoop_home,
    shell_variables,
    write_hadoop_conf,
    write_hadoop_home,
)
from minihadoop.cluster.launcher import Launcher, Lifetime
from minihadoop.cluster.roles import ROLES
from minihadoop.common.config import (
    CONFIG_FILE,
    Config,
    config_path,
    default_home,
    load_config,
    read_yaml,
)
from minihadoop.common.errors import ConfigError

# Each command imports what needs gRPC itself: `env` needs none, and `up` has a launcher to start.
if TYPE_CHECKING:
    from minihadoop.cluster.supervisor import Supervisor

_LAYERS = {
    "hdfs": ("namenode", "datanode"),
    "yarn": ("resourcemanager", "nodemanager", "historyserver"),
}

_SECONDARY = "secondarynamenode"
_NO_STANDBY = (
    "This cluster has no standby masters and no etcd; its NameNode writes its own checkpoints. "
    "`minihadoop up --ha`, or an `ha` section in the config, adds them."
)

_path = click.Path(path_type=Path)
_settings_file = click.option("--config", "file", type=_path, help="Settings, in YAML.")
# For Hadoop's start and stop scripts, which have nothing to do under compose or systemd.
_if_local = click.option("--if-local", is_flag=True, hidden=True)


@click.command()
@click.option("--nodes", type=int, help="Worker nodes.  [default: 3, or as before]")
@click.option("--racks", type=int, help="Racks to spread them over.  [default: 1, or as before]")
@click.option("--ha", is_flag=True, help="Give the masters standbys, from now on. Needs etcd.")
@_settings_file
@_if_local
def up(nodes: int | None, racks: int | None, ha: bool, file: Path | None, if_local: bool) -> None:
    """Start a cluster on this machine, or the parts of it that are not running."""
    if _is_run_elsewhere(tolerate=if_local):
        return
    home = default_home()
    overrides = read_yaml(file) if file else None
    with _supervising(Launcher(home, Lifetime.DETACHED)) as supervisor:
        supervisor.configure(nodes=nodes, racks=racks, overrides=overrides, source=str(file), ha=ha)
        daemons = supervisor.daemons()
        started = supervisor.bring_up(daemons)

    from minihadoop.cli.cluster_status import address_lines

    config = supervisor.config
    if 0 < len(started) < len(daemons):
        click.echo(f"Started {', '.join(map(str, started))}.")
    size = f"{_count(len(config.nodes), 'node')} on "
    size += _count(len({node.rack for node in config.nodes}), "rack")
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
        with _supervising() as supervisor:
            stopped = supervisor.stop_all(_LAYERS[only] if only else ROLES)
    click.echo(f"Stopped {_count(len(stopped), 'daemon')}." if stopped else "Nothing was running.")


@click.command()
@click.argument("action", type=click.Choice(["stop", "start"]))
@click.argument("name")
def node(action: str, name: str) -> None:
    """Stop or start one node, as when a machine fails or comes back."""
    _switch(action, node=name)
    click.echo(f"{name} is {'stopped' if action == 'stop' else 'running'}.")


def switch_role(action: str, role: str) -> None:
    """Start or stop all daemons of one role, as Hadoop's `--daemon` option does."""
    if role != _SECONDARY:
        _switch(action, role=role)
    elif config_path().exists() and load_config().ha:
        _switch(action, role="namenode", node="nn2")
    else:
        click.echo(_NO_STANDBY)


def _switch(action: str, *, role: str | None = None, node: str | None = None) -> None:
    _is_run_elsewhere(tolerate=False)
    if not (role and action == "start"):
        load_config()  # explains that there is no cluster
    with _supervising() as supervisor:
        if action == "start" and not (supervisor.exists and supervisor.running()):
            supervisor.configure()
        daemons = supervisor.daemons([role], node) if role else supervisor.daemons(node=node)
        if action == "stop":
            supervisor.stop(daemons)
        elif role:  # a master cannot be ready before the workers, which are started next
            supervisor.start([*supervisor.daemons(["etcd"]), *daemons])
        else:
            supervisor.bring_up(daemons)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--jps", is_flag=True, hidden=True)
def status(as_json: bool, jps: bool) -> None:
    """Show the daemons and the cluster's addresses."""
    from minihadoop.cli import cluster_status as show
    from minihadoop.cluster.health import statuses

    if jps:
        running = show.as_jps(statuses(load_config())) if config_path().exists() else []
        click.echo("\n".join([*running, f"{os.getpid()} Jps"]))
        return
    config = load_config()
    daemons = statuses(config)
    if as_json:
        click.echo(json.dumps(show.as_json(config, daemons), indent=2))
    elif any(each.state != "stopped" for each in daemons):
        click.echo("\n".join([*show.daemon_table(daemons), "", *show.address_lines(config)]))
    else:
        click.echo(f"The cluster in {config.data_dir} is stopped. `minihadoop up` starts it.")


@click.command()
@click.option("--compose", is_flag=True, help="Use the compose cluster of the current folder.")
def env(compose: bool) -> None:
    """Put hdfs, hadoop, yarn and mapred on PATH: eval "$(minihadoop env)"."""
    home = default_home()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_hadoop_home(home)
    variables = shell_variables(home)
    if compose:
        from minihadoop.cluster.compose import CLUSTER_USER, connect

        variables |= {"MINIHADOOP_CONF": str(connect(home)), "HADOOP_USER_NAME": CLUSTER_USER}
    file = Path(variables.get("MINIHADOOP_CONF") or config_path()).absolute()
    if file.exists():
        folder = conf_folder(home)
        if file != home / CONFIG_FILE:  # leave the local cluster's as it is
            folder = folder.with_name(f"hadoop-{zlib.crc32(bytes(file)):08x}")
        with suppress(ConfigError):  # the first command that needs the config explains
            write_hadoop_conf(folder, load_config(file))
        variables["HADOOP_CONF_DIR"] = str(folder)
    for name, value in variables.items():
        click.echo(f"export {name}={shlex.quote(value)}")


@click.command()
@click.argument(
    "roles", nargs=-1, required=True, type=click.Choice([*ROLES, _SECONDARY]), metavar="ROLE..."
)
@click.option(
    "--node", "name", help="The worker's node, or which master to be.  [default: this machine's]"
)
@click.option(
    "--replicas",
    type=click.IntRange(1),
    help="Be one of so many like containers on one machine, and take the first free node.",
)
@click.option("--racks", type=click.IntRange(1), default=1, help="The racks of those replicas.")
@click.option(
    "--auth",
    type=click.Choice(get_args(get_type_hints(Config)["auth"])),
    envvar="MINIHADOOP_AUTH",
    help="Override the `auth` setting, as MINIHADOOP_AUTH does.",
)
def daemon(
    roles: tuple[str, ...], name: str | None, replicas: int | None, racks: int, auth: str | None
) -> None:
    """Run daemons in the foreground.

    ROLE is namenode, datanode, resourcemanager, nodemanager, historyserver, console or tunnel.
    With failover it may also be etcd, or secondarynamenode, which is the NameNode nn2.
    """
    from msgspec.structs import replace

    from minihadoop.cluster.foreground import claim_node, listed_member, listed_node, run_daemons

    if not (config_path().exists() or os.environ.get("MINIHADOOP_CONF")):
        with _supervising() as supervisor:
            supervisor.configure()
    config = load_config()
    config = replace(config, auth=auth or config.auth)
    if not config.ha and {"etcd", _SECONDARY} & set(roles):
        raise ClusterError(_NO_STANDBY)
    worker_roles = [role for role in roles if role in ROLES and ROLES[role].master]
    members = {
        role: listed_member(config, role, None if worker_roles else name)
        for role in roles
        if config.members(role)
    }
    if _SECONDARY in roles:
        if "namenode" in roles:
            raise ClusterError(
                "Run namenode and secondarynamenode apart: they must not end together."
            )
        members["namenode"] = "nn2"
        roles = tuple("namenode" if role == _SECONDARY else role for role in roles)
    worker = None
    if worker_roles:
        if replicas:
            worker = claim_node(config, racks=racks, nodes_on_machine=replicas)
        else:
            worker = listed_node(config, worker_roles, name)
    run_daemons(config, config_path().absolute(), list(dict.fromkeys(roles)), worker, members)


@click.command()
@click.argument("workers", nargs=-1, required=True, metavar="HOST[/RACK]...")
@click.option("--master", help="The host of the masters.  [default: the first]")
@click.option("--output", type=_path, default="minihadoop-cluster", show_default=True)
@click.option("--ha", is_flag=True, help="Standbys on the second host, and etcd on three.")
@_settings_file
def init(
    workers: tuple[str, ...], master: str | None, ha: bool, output: Path, file: Path | None
) -> None:
    """Write the config, token and certificates for a cluster on real machines."""
    from minihadoop.cluster.deployment import write_deployment

    overrides = read_yaml(file) if file else {}
    config = write_deployment(
        output, workers, master=master, overrides=overrides, source=str(file or "hosts"), ha=ha
    )
    click.echo(
        f"Wrote a cluster of {_count(len(config.nodes), 'node')} to {output}.\n\n"
        f"  {output}/hosts/HOST  goes to /etc/minihadoop on that host\n"
        f"  {output}/client      goes to each user, who names its cluster.yaml in MINIHADOOP_CONF"
        "\n\nKeep the rest private: `init` needs it to add hosts later."
    )


@click.command()
@click.argument("names", nargs=-1, metavar="[ROLE|NODE]...")
@click.option("-n", "--lines", type=click.IntRange(0), default=100, show_default=True)
@click.option("--all", "whole", is_flag=True, help="Every line that is kept.")
@click.option("-f", "--follow", is_flag=True, help="Go on printing new lines.")
def logs(names: tuple[str, ...], lines: int, whole: bool, follow: bool) -> None:
    """Show the logs of this machine's daemons, merged by time."""
    from minihadoop.cluster.logs import logged_daemons, read_logs

    config = load_config()
    daemons = logged_daemons(config, names)
    width = max(len(str(each)) for each in daemons)
    for source, line in read_logs(config, daemons, last=None if whole else lines, follow=follow):
        click.echo(f"{source!s:{width}} | {line}" if len(daemons) > 1 else line)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Save the running cluster's namespace to a local file."""
    from minihadoop.hdfs.client.admin import Admin

    with Admin() as admin:
        admin.backup(file)
    click.echo(f"Saved the namespace to {file}. The files' contents stay on the DataNodes.")


@click.command()
@click.argument(
    "file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--force", is_flag=True, help="Set aside a namespace that holds files.")
def restore(file: Path | None, force: bool) -> None:
    """Give a stopped NameNode the namespace in FILE, or the nodes' newest copy of it."""
    from minihadoop.hdfs import storage

    restored = storage.restore(load_config(), file, force=force)
    saved_at = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(restored.saved_at))
    click.echo(
        f"Restored {_count(restored.files, 'file')}, as of {saved_at}, from {restored.source}"
    )
    if restored.set_aside:
        click.echo(f"The former journal is in {restored.set_aside}")


@contextmanager
def _supervising(launcher: Launcher | None = None) -> Iterator["Supervisor"]:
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


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"

"""Commands for clusters that systemd or Docker runs: `minihadoop daemon` and `minihadoop init`."""

import os
from pathlib import Path
from typing import get_args, get_type_hints

import click
from msgspec.structs import replace

from minihadoop.cli.cluster import settings_file, supervising
from minihadoop.cluster.roles import ROLES, SECONDARY
from minihadoop.common.config import Config, config_path, load_config, read_yaml
from minihadoop.common.text import counted


@click.command()
@click.argument(
    "roles", nargs=-1, required=True, type=click.Choice([*ROLES, SECONDARY]), metavar="ROLE..."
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
    from minihadoop.cluster.foreground import claim_node, listed_members, listed_node, run_daemons

    if not (config_path().exists() or os.environ.get("MINIHADOOP_CONF")):
        with supervising() as supervisor:
            supervisor.configure()
    config = load_config()
    config = replace(config, auth=auth or config.auth)
    worker_roles = [role for role in roles if role in ROLES and ROLES[role].master]
    members = listed_members(config, roles, None if worker_roles else name)
    worker = None
    if worker_roles:
        if replicas:
            worker = claim_node(config, racks=racks, nodes_on_machine=replicas)
        else:
            worker = listed_node(config, worker_roles, name)
    distinct = dict.fromkeys("namenode" if role == SECONDARY else role for role in roles)
    run_daemons(config, config_path().absolute(), list(distinct), worker, members)


@click.command()
@click.argument("workers", nargs=-1, required=True, metavar="HOST[/RACK]...")
@click.option("--master", help="The host of the masters.  [default: the first]")
@click.option(
    "--output", type=click.Path(path_type=Path), default="minihadoop-cluster", show_default=True
)
@click.option("--ha", is_flag=True, help="Standbys on the second host, and etcd on three.")
@settings_file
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
        f"Wrote a cluster of {counted(len(config.nodes), 'node')} to {output}.\n\n"
        f"  {output}/hosts/HOST  goes to /etc/minihadoop on that host\n"
        f"  {output}/client      goes to each user, who names its cluster.yaml in MINIHADOOP_CONF"
        "\n\nKeep the rest private: `init` needs it to add hosts later."
    )

"""`minihadoop status` and `minihadoop logs`."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

from minihadoop.cluster.health import DaemonStatus, statuses
from minihadoop.cluster.logs import logged_daemons, read_logs
from minihadoop.cluster.roles import ROLES
from minihadoop.common.config import Config, config_path, load_config


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--jps", is_flag=True, hidden=True)
def status(as_json: bool, jps: bool) -> None:
    """Show the daemons and the cluster's addresses."""
    if jps:
        running = _as_jps(statuses(load_config())) if config_path().exists() else []
        click.echo("\n".join([*running, f"{os.getpid()} Jps"]))
        return
    config = load_config()
    daemons = statuses(config)
    if as_json:
        click.echo(json.dumps(_as_json(config, daemons), indent=2))
    elif any(each.state != "stopped" for each in daemons):
        click.echo("\n".join([*_daemon_table(daemons), "", *address_lines(config)]))
    else:
        click.echo(f"The cluster in {config.data_dir} is stopped. `minihadoop up` starts it.")


@click.command()
@click.argument("names", nargs=-1, metavar="[ROLE|NODE]...")
@click.option("-n", "--lines", type=click.IntRange(0), default=100, show_default=True)
@click.option("--all", "whole", is_flag=True, help="Every line that is kept.")
@click.option("-f", "--follow", is_flag=True, help="Go on printing new lines.")
def logs(names: tuple[str, ...], lines: int, whole: bool, follow: bool) -> None:
    """Show the logs of this machine's daemons, merged by time."""
    config = load_config()
    daemons = logged_daemons(config, names)
    width = max(len(str(each)) for each in daemons)
    for source, line in read_logs(config, daemons, last=None if whole else lines, follow=follow):
        click.echo(f"{source!s:{width}} | {line}" if len(daemons) > 1 else line)


def _as_json(config: Config, daemons: Sequence[DaemonStatus]) -> dict[str, Any]:
    racks = {node.name: node.rack for node in config.nodes}
    return {
        "daemons": [asdict(each) | {"rack": racks.get(each.node or "")} for each in daemons],
        "data_dir": config.data_dir,
        "hdfs_uri": config.hdfs_uri,
        "webhdfs_url": config.web.webhdfs_url(tls=config.tls),
        "yarn_url": config.web.yarn_url(tls=config.tls),
        "console_url": config.web.console_url(tls=config.tls),
    }


def _as_jps(daemons: Sequence[DaemonStatus]) -> list[str]:
    return [f"{each.pid} {ROLES[each.role].title}" for each in daemons if each.pid]


def _daemon_table(daemons: Sequence[DaemonStatus]) -> list[str]:
    rows = [("ROLE", "NODE", "PID", "ADDRESS", "STATE")]
    for each in daemons:
        state = f"{each.state}, {each.ha_state}" if each.ha_state else each.state
        state += f": {each.problem}" if each.problem else ""
        rows.append((each.role, each.node or "-", str(each.pid or "-"), each.address or "-", state))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def address_lines(config: Config) -> list[str]:
    web, tls = config.web, config.tls
    return [
        f"Console    {web.sign_in_link(config.read_token(), tls=tls)}",
        f"HDFS       {config.hdfs_uri}",
        f"WebHDFS    {web.webhdfs_url(tls=tls)}/webhdfs/v1",
        f"YARN REST  {web.yarn_url(tls=tls)}/ws/v1/cluster",
    ]

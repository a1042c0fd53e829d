"""How a cluster's daemons and addresses are printed."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from minihadoop.cluster.health import DaemonStatus
from minihadoop.cluster.roles import ROLES
from minihadoop.common.config import Config


def as_json(config: Config, daemons: Sequence[DaemonStatus]) -> dict[str, Any]:
    racks = {node.name: node.rack for node in config.nodes}
    return {
        "daemons": [asdict(each) | {"rack": racks.get(each.node or "")} for each in daemons],
        "data_dir": config.data_dir,
        "hdfs_uri": config.hdfs_uri,
        "webhdfs_url": config.web.webhdfs_url(tls=config.tls),
        "yarn_url": config.web.yarn_url(tls=config.tls),
        "console_url": config.web.console_url(tls=config.tls),
    }


def as_jps(daemons: Sequence[DaemonStatus]) -> list[str]:
    return [f"{each.pid} {ROLES[each.role].title}" for each in daemons if each.pid]


def daemon_table(daemons: Sequence[DaemonStatus]) -> list[str]:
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

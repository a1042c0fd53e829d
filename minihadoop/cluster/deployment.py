"""The files of a cluster on real machines: a folder for each host, and one for clients."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from minihadoop.cluster.certificates import Authority
from minihadoop.cluster.etcd import ensure_identity
from minihadoop.cluster.files import ensure_token, write_file, write_settings
from minihadoop.cluster.roles import MASTERS
from minihadoop.common.config import CONFIG_FILE, Config, config_from
from minihadoop.common.config.ha import MEMBERS
from minihadoop.common.errors import ConfigError
from minihadoop.common.rpc.transport import split_address

# Fixed, so that a firewall can name them.
_WORKER_PORTS = {"datanode_port": 18866, "nodemanager_port": 18041, "transfer_port": 9866}
_WORKER = re.compile(r"([a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?)(/[\w.-]+)?", re.I | re.ASCII)


def write_deployment(
    output: Path,
    workers: Sequence[str],
    *,
    master: str | None,
    overrides: Mapping[str, Any],
    source: str,
    ha: bool = False,
) -> Config:
    """Write `output/hosts/HOST` and `output/client`. Each worker is `HOST` or `HOST/RACK`.

    A second run keeps the token and the authority, so that new hosts can join the old ones.
    """
    nodes = [_node(worker) for worker in workers]
    master = _node(master)["host"] if master else nodes[0]["host"]
    config_from(overrides, folder=output, source=source)
    settings = _settings(master, nodes, overrides)
    if ha:
        others = [node["host"] for node in nodes if node["host"] != master]
        settings["ha"] = _ha_settings([master, *others]) | (settings.get("ha") or {})
    config = config_from(settings, folder=output, source=source)

    output.mkdir(mode=0o700, parents=True, exist_ok=True)
    ensure_token(output / "token")
    authority = Authority(output / "authority.key") if config.tls else None
    hosts = {output / "hosts" / host: host for host in (master, *(n["host"] for n in nodes))}
    for folder in (*hosts, output / "client"):
        write_settings(folder / CONFIG_FILE, settings)
        write_file(folder / "token", (output / "token").read_bytes())
        if authority:
            authority.write_trust(folder)
            if folder in hosts:
                authority.write_identity(folder, hosts[folder])
    if config.ha:
        _share_etcd_identity(config, output)
    return config


def _ha_settings(hosts: list[str]) -> dict[str, Any]:
    if len(hosts) < 3:
        raise ConfigError("Failover needs three hosts, so that etcd outlives any one of them.")
    defaults = Config()
    return {
        "second_namenode": defaults.namenode.replace("127.0.0.1", hosts[1]),
        "second_resourcemanager": defaults.resourcemanager.replace("127.0.0.1", hosts[1]),
        "etcd": [f"{host}:18379" for host in hosts[:3]],
        "etcd_peers": [f"{host}:18380" for host in hosts[:3]],
    }


def _share_etcd_identity(config: Config, output: Path) -> None:
    """With the hosts of the masters and of etcd, and no others."""
    ensure_identity(config)
    addresses = [address for role in MEMBERS for address in config.members(role).values()]
    for host in {split_address(address)[0] for address in addresses}:
        for file in config.etcd_identity:
            write_file(output / "hosts" / host / file.name, file.read_bytes())


def _node(worker: str) -> dict[str, Any]:
    match = _WORKER.fullmatch(worker.strip())
    if not match:
        raise ConfigError(
            f"{worker!r} is not a host. Write a name or an IPv4 address, and if you like its "
            "rack: lab1.example.org/rack1."
        )
    host = match[1].lower()
    return {"name": host, "host": host, "rack": match[2] or "/default-rack", **_WORKER_PORTS}


def _settings(
    master: str, nodes: list[dict[str, Any]], overrides: Mapping[str, Any]
) -> dict[str, Any]:
    defaults = Config()
    given = {name: value for name, value in overrides.items() if value is not None}
    extras = {node["name"]: node for node in given.pop("nodes", ())}
    if strangers := extras.keys() - {node["name"] for node in nodes}:
        raise ConfigError(f"The settings describe the node {min(strangers)}, which is not a host.")
    return {
        "data_dir": "/var/lib/minihadoop",
        **{role: getattr(defaults, role).replace("127.0.0.1", master) for role in MASTERS},
        # Many systems resolve their own name to a loopback address.
        "bind": "0.0.0.0",
        "tls": True,
        **given,
        "web": {"host": master, **given.get("web", {})},
        "nodes": [node | extras.get(node["name"], {}) for node in nodes],
    }

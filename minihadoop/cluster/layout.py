"""The config of a cluster on one machine: its nodes, racks and ports."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from minihadoop.cluster.files import ensure_token, write_settings
from minihadoop.cluster.ports import PortClaims
from minihadoop.cluster.roles import MASTERS
from minihadoop.common.config import CONFIG_FILE, Config, config_from, config_to_dict, read_yaml
from minihadoop.common.errors import ConfigError

MAX_NODES = 100

# Hadoop's usual ports, by section and setting.
_USUAL_PORTS = {("hdfs", "port"): 8020, ("web", "port"): 9870, ("web", "yarn_port"): 8088}

Settings = dict[str, Any]


def rack_name(index: int, racks: int) -> str:
    """The rack of the node at `index`, when nodes are dealt round `racks` racks."""
    return f"/rack{index % racks + 1}" if racks > 1 else "/default-rack"


def lay_out(
    home: Path,
    ports: PortClaims,
    *,
    nodes: int | None,
    racks: int | None,
    overrides: Mapping[str, Any] | None,
    source: str,
    running: bool,
    usual_ports: bool,
    ha: bool = False,
) -> Config:
    """Bring the config in `home` up to date, and return it.

    `overrides` replace the earlier settings, but nodes and ports that they leave out stay.
    """
    file = home / CONFIG_FILE
    stored = read_yaml(file) if file.exists() else {}
    before = config_from(stored, folder=home, source=str(file))
    settings = stored if overrides is None else _explicit(overrides, home, source)
    pinned = {} if overrides is None else settings

    listed = settings.get("nodes") or stored.get("nodes") or []
    settings = settings | {"nodes": _nodes(listed, nodes, racks)}
    if dropped := {node.name for node in before.nodes} - {n["name"] for n in settings["nodes"]}:
        raise ConfigError(
            f"That would drop {', '.join(sorted(dropped))}, which may hold a block's only copy. To "
            f"shrink the cluster, decommission with `hdfs dfsadmin`, then edit `nodes` in {file}."
        )

    def port(kept: int | None, usual: int | None = None) -> int:
        if kept and (running or ports.claim(kept)):
            return kept
        return ports.pick(usual if usual_ports else None)

    for master in MASTERS:
        if not pinned.get(master):
            host, _, kept = (stored.get(master) or "127.0.0.1:0").rpartition(":")
            settings[master] = f"{host}:{port(int(kept))}"
    for (section, name), usual in _USUAL_PORTS.items():
        if not (pinned.get(section) or {}).get(name):
            was_set = (stored.get(section) or {}).get(name)
            kept_port = getattr(getattr(before, section), name) if was_set else None
            settings[section] = (settings.get(section) or {}) | {name: port(kept_port, usual)}

    if ha or before.ha or settings.get("ha") is not None:
        kept_ha = stored.get("ha") or {}
        settings["ha"] = _with_ha_ports(
            settings.get("ha") or {}, kept_ha, pinned.get("ha") or {}, port
        )

    config = config_from(settings, folder=home, source=source)
    if running and not _only_adds_nodes(before, config):
        raise ConfigError(
            "The cluster is running with other settings. Run `minihadoop down` first; "
            "the data is kept."
        )
    ensure_token(Path(config.token_file))
    if settings != stored:
        write_settings(file, settings)
    return config


def _with_ha_ports(
    ha: Settings, stored: Settings, pinned: Settings, port: Callable[[int | None], int]
) -> Settings:
    def place(kept: str | None) -> str:
        host, _, number = (kept or "127.0.0.1:0").rpartition(":")
        return f"{host}:{port(int(number))}"

    ha = dict(ha)
    for name in ("second_namenode", "second_resourcemanager"):
        ha[name] = pinned.get(name) or place(stored.get(name))
    ha["second_hdfs_port"] = pinned.get("second_hdfs_port") or port(stored.get("second_hdfs_port"))
    ha["etcd"] = pinned.get("etcd") or list(map(place, stored.get("etcd") or [None] * 3))
    # These are stored in etcd's own data, so they cannot move.
    peers = pinned.get("etcd_peers") or stored.get("etcd_peers")
    ha["etcd_peers"] = peers or [place(None) for _ in range(3)]
    return ha


def _explicit(overrides: Mapping[str, Any], home: Path, source: str) -> Settings:
    """`overrides`, checked, as the plain values that YAML can hold."""
    plain: Settings = msgspec.json.decode(
        msgspec.json.encode(overrides, enc_hook=lambda v: int(v) if isinstance(v, int) else str(v))
    )
    config_from(plain, folder=home, source=source)
    return plain


def _nodes(listed: list[Settings], count: int | None, racks: int | None) -> list[Settings]:
    count = count if count is not None else len(listed) or 3
    if not 1 <= count <= MAX_NODES:
        raise ConfigError(f"A local cluster has 1 to {MAX_NODES} nodes, not {count}.")
    if racks is not None and not 1 <= racks <= count:
        raise ConfigError(f"{count} nodes can fill 1 to {count} racks, not {racks}.")

    nodes = [dict(node) for node in listed[:count]]
    taken = {node["name"] for node in nodes}
    names = (f"node{n}" for n in range(1, 2 * count + 1) if f"node{n}" not in taken)
    nodes += [{"name": next(names)} for _ in range(count - len(nodes))]
    known_racks = list(dict.fromkeys(node["rack"] for node in nodes if node.get("rack")))
    hosts = {node.get("host") for node in nodes}
    free_hosts = (f"127.0.0.{n}" for n in range(2, 255) if f"127.0.0.{n}" not in hosts)
    for index, node in enumerate(nodes):
        if racks is not None:
            node["rack"] = rack_name(index, racks)
        elif index >= len(listed) and known_racks:
            node["rack"] = known_racks[index % len(known_racks)]
        if sys.platform == "linux" and not node.get("host"):  # elsewhere only .1 is loopback
            node["host"] = next(free_hosts)
    return nodes


def _only_adds_nodes(before: Config, after: Config) -> bool:
    old, new = (config_to_dict(config) | {"nodes": None} for config in (before, after))
    return old == new and after.nodes[: len(before.nodes)] == before.nodes

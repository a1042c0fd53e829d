"""Where a cluster's daemons listen, as its config and its masters tell."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from minihadoop.cluster.roles import MASTERS, DaemonId
from minihadoop.common.config import Config
from minihadoop.common.errors import Retriable
from minihadoop.hdfs.client.admin import Admin
from minihadoop.yarn.client import YarnClient

_ANSWER_S = 5.0


def daemon_addresses(config: Config) -> dict[DaemonId, str]:
    return dict(_members(config))


def is_daemon_address(config: Config, address: str) -> bool:
    # A node that its master remembers, but has not heard from, has an empty address.
    return bool(address) and any(address == known for _, known in _members(config))


def _members(config: Config) -> Iterator[tuple[DaemonId, str]]:
    """Asks a master only if the caller reads on. One that is away leaves its workers out."""
    for role in MASTERS:
        members = config.members(role) or {"": getattr(config, role)}
        yield from ((DaemonId(role, name or None), address) for name, address in members.items())
    config = replace(config, rpc=replace(config.rpc, patience_s=0, deadline_s=_ANSWER_S))
    with suppress(Retriable), Admin(config) as hdfs:
        yield from ((DaemonId("datanode", n.name), n.address) for n in hdfs.report().nodes)
    with suppress(Retriable), YarnClient(config) as yarn:
        yield from ((DaemonId("nodemanager", n.name), n.address) for n in yarn.nodes())

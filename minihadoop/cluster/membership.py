"""Where a cluster's daemons listen, as its config and its masters tell."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from minihadoop.cluster.roles import MASTERS, DaemonId
from minihadoop.common.config import Config
from minihadoop.common.errors import Retriable
from minihadoop.hdfs.client.admin import Admin

_ANSWER_S = 3.0


def daemon_addresses(config: Config) -> dict[DaemonId, str]:
    return dict(_members(config))


def is_daemon_address(config: Config, address: str) -> bool:
    return any(address == known for _, known in _members(config))


def _members(config: Config) -> Iterator[tuple[DaemonId, str]]:
    """Asks a master only if the caller reads on. One that is away leaves its workers out."""
    for role in MASTERS:
        yield DaemonId(role), getattr(config, role)
    config = replace(config, rpc=replace(config.rpc, patience_s=0, deadline_s=_ANSWER_S))
    with suppress(Retriable), Admin(config) as admin:
        yield from (
            (DaemonId("datanode", each.name), each.address) for each in admin.report().nodes
        )

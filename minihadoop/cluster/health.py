"""Asking daemons how they are."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from minihadoop.cluster.logs import failure, read_logs
from minihadoop.cluster.processes import daemons_of, pid_of, poll
from minihadoop.cluster.roles import ROLES, DaemonId
from minihadoop.common.config import Config
from minihadoop.common.daemon import ADDRESS_FILE, daemon_folder
from minihadoop.common.errors import Unreachable
from minihadoop.common.rpc import channel
from minihadoop.proto.common_pb2 import Empty, Inspection
from minihadoop.proto.common_pb2_grpc import MonitorStub

_ANSWER_S = 3.0


@dataclass(frozen=True)
class DaemonStatus:
    role: str
    node: str | None
    pid: int | None
    state: str  # running, unresponsive, stopped or, for a remote one, unreachable
    address: str | None = None
    problem: str = ""  # what keeps a running daemon from serving
    ha_state: str | None = None  # active or standby, for a master that has a twin


def inspect(config: Config, address: str, peer: str) -> Inspection:
    with channel(config, address, peer, retry=False) as opened:
        return MonitorStub(opened).Inspect(Empty(), timeout=_ANSWER_S)


def local_status(config: Config, daemon: DaemonId) -> DaemonStatus:
    """The status of a daemon whose folder is on this machine."""
    pid = pid_of(config, daemon)
    if pid is None:
        return DaemonStatus(*daemon, None, "stopped")
    address = ""
    if daemon.role == "etcd":
        from minihadoop.cluster import etcd

        problem = etcd.problem_of(config, str(daemon.node))
        address = config.members("etcd")[str(daemon.node)]
        if problem is None:
            return DaemonStatus(*daemon, pid, "unresponsive", address, "It does not answer.")
        return DaemonStatus(*daemon, pid, "running", address, problem)
    with suppress(FileNotFoundError):
        address = (daemon_folder(config, *daemon) / ADDRESS_FILE).read_text()
    if not address:
        return DaemonStatus(*daemon, pid, "running", None, "It is starting.")
    try:
        answer = inspect(config, address, str(daemon))
    except Unreachable as error:
        return DaemonStatus(*daemon, pid, "unresponsive", address, str(error))
    return _running(daemon, pid, address, answer)


def _running(daemon: DaemonId, pid: int, address: str, answer: Inspection) -> DaemonStatus:
    states = {1.0: "active", 0.0: "standby"}
    ha_state = states[answer.metrics["ha_active"]] if "ha_active" in answer.metrics else None
    return DaemonStatus(*daemon, pid, "running", address, answer.problem, ha_state)


def remote_status(config: Config, daemon: DaemonId, address: str | None) -> DaemonStatus:
    """The status of a daemon elsewhere, where one that is stopped looks like one cut off."""
    if address:
        with suppress(Unreachable):
            answer = inspect(config, address, str(daemon))
            if DaemonId(answer.role, answer.node or None) == daemon:
                return _running(daemon, answer.pid, address, answer)
    return DaemonStatus(*daemon, None, "unreachable", address)


def statuses(config: Config) -> list[DaemonStatus]:
    with ThreadPoolExecutor(32) as pool:  # so that frozen daemons are waited for together
        if config.is_local:
            return list(pool.map(partial(local_status, config), daemons_of(config)))
        from minihadoop.cluster.membership import daemon_addresses  # slow, and only for these

        known = daemon_addresses(config)
        nodes = {node.name for node in config.nodes} | {
            each.node for each in known if each.node and ROLES[each.role].master
        }
        # The console tells nobody its gRPC address, and etcd answers only the masters.
        daemons = [
            each
            for each in daemons_of(config, sorted(nodes))
            if each.role not in ("console", "etcd")
        ]
        return list(pool.map(lambda each: remote_status(config, each, known.get(each)), daemons))


def await_healthy(config: Config, daemon: DaemonId, timeout_s: float) -> None:
    status = DaemonStatus(*daemon, None, "stopped")

    def settled() -> bool:
        nonlocal status
        status = local_status(config, daemon)
        return not status.problem

    if not poll(settled, timeout_s):
        raise failure(config, daemon, f"is not ready after {timeout_s:g} s: {status.problem}")
    if status.state == "stopped":
        last_words = "".join(line for _, line in read_logs(config, [daemon], last=1, follow=False))
        raise failure(config, daemon, f"has stopped: {last_words}")

"""Daemons in the foreground, as systemd and containers run them."""

import asyncio
import itertools
import os
import signal
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from minihadoop.cluster import probe
from minihadoop.cluster.errors import ClusterError
from minihadoop.cluster.forking import in_fork_order, local_node, run_to_exit
from minihadoop.cluster.hadoop_home import (
    client_environment,
    conf_folder,
    write_hadoop_conf,
    write_hadoop_home,
)
from minihadoop.cluster.layout import rack_name
from minihadoop.cluster.machine import with_resources
from minihadoop.cluster.processes import pid_of
from minihadoop.cluster.roles import NO_STANDBY, ROLES, SECONDARY, DaemonId
from minihadoop.common.config import Config, Node
from minihadoop.common.daemon import Daemon
from minihadoop.common.lockfile import try_lock
from minihadoop.common.rpc.transport import split_address

_ENDINGS = {signal.SIGTERM, signal.SIGINT}


def listed_node(config: Config, roles: Sequence[str], name: str | None) -> Node:
    """The node called `name`, or else one on this machine where `roles` are not yet running."""

    def is_busy(node: Node) -> bool:
        return any(pid_of(config, DaemonId(role, node.name)) is not None for role in roles)

    if name is None:
        here = sorted((node for node in config.nodes if _is_this_machine(node.host)), key=is_busy)
        name = here[0].name if here else None
    if node := local_node(config, name):
        return node
    problem = f"There is no node `{name}`" if name else "No node's host is this machine"
    names = ", ".join(node.name for node in config.nodes) or "none"
    raise ClusterError(f"{problem}. Pass --node with one of the config's nodes: {names}.")


def listed_members(config: Config, roles: Sequence[str], name: str | None) -> dict[str, str]:
    """With failover: which master or etcd member to be, for each of `roles` that has several."""
    if not config.ha and {"etcd", SECONDARY} & set(roles):
        raise ClusterError(NO_STANDBY)
    if {"namenode", SECONDARY} <= set(roles):
        raise ClusterError("Run namenode and secondarynamenode apart: they must not end together.")
    members = {role: _member(config, role, name) for role in roles if config.members(role)}
    return members | {"namenode": "nn2"} if SECONDARY in roles else members


def _member(config: Config, role: str, name: str | None) -> str:
    """`name` if it is one of `role`, or else a free one on this machine."""
    members = config.members(role)
    if name in members:
        return name
    here = [each for each, at in members.items() if _is_this_machine(split_address(at)[0])]
    if name or not here:
        raise ClusterError(f"Pass --node with one of {', '.join(members)}, to say which {role}.")
    return min(here, key=lambda each: pid_of(config, DaemonId(role, each)) is not None)


def _is_this_machine(host: str) -> bool:
    try:
        socket.create_server((host, 0)).close()
    except OSError:
        return False
    return True


def claim_node(config: Config, *, racks: int, nodes_on_machine: int) -> Node:
    """Become the first of node1, node2... whose folder no other process has claimed.

    Replicas of one container are all alike, and lose their own files with each `down`. So their
    identities and data lie in a volume that they share, and each takes the first that is free.
    """
    for index in itertools.count():
        folder = Path(config.data_dir, "nodes", f"node{index + 1}")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if try_lock(folder / "claim.lock"):
            break
    host = socket.gethostbyname(socket.gethostname())
    node = Node(name=folder.name, rack=rack_name(index, racks), host=host)
    return with_resources(node, nodes_on_machine, own_cgroup=True)


def run_daemons(
    config: Config, file: Path, roles: Sequence[str], node: Node | None, members: Mapping[str, str]
) -> NoReturn:
    """Run `roles` until told to stop. When one of them ends, so do the others.

    `members` says, by role, which master or etcd member of a cluster with failover to be.
    """
    if "nodemanager" in roles:  # tasks may call `hadoop fs`
        home = Path(config.data_dir)
        write_hadoop_home(home)
        write_hadoop_conf(conf_folder(home), config)
        os.environ.update(client_environment(home), MINIHADOOP_CONF=str(file))

    def run(daemon: DaemonId) -> NoReturn:
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        run_to_exit(
            config,
            daemon,
            node if daemon.node else None,
            foreground=True,
            on_started=lambda frame: frame.role == "etcd" or frame.spawn(_answer_probes(frame)),
        )

    daemons = [
        DaemonId(role, node.name if node and ROLES[role].master else members.get(role))
        for role in roles
    ]
    ordered = in_fork_order(config, daemons)
    if len(daemons) == 1:
        run(next(ordered))
    signal.signal(signal.SIGCHLD, lambda *_: None)  # macOS drops a signal that has no handler
    signal.pthread_sigmask(signal.SIG_BLOCK, {*_ENDINGS, signal.SIGCHLD})
    children = {os.fork() or run(daemon) for daemon in ordered}
    raise SystemExit(_supervise(children))


def _supervise(children: set[int]) -> int:
    """Wait for a child's end or a request to stop, end the rest, and give the exit status."""
    failed = False
    while signal.sigwait({*_ENDINGS, signal.SIGCHLD}) == signal.SIGCHLD:
        if ended := _reap() & children:
            children -= ended
            failed = True
            break
    for pid in children:
        os.kill(pid, signal.SIGTERM)  # not yet reaped, so the pid is still our child's
    statuses = [os.waitpid(pid, 0)[1] for pid in children]
    return int(failed or any(statuses))


def _reap() -> set[int]:
    """Collect whatever has ended. As a container's first process, we inherit every orphan."""
    ended = set()
    try:
        while pid := os.waitpid(-1, os.WNOHANG)[0]:
            ended.add(pid)
    except ChildProcessError:
        pass
    return ended


async def _answer_probes(daemon: Daemon) -> None:
    def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.write((daemon.problem() or probe.HEALTHY).encode())
        writer.close()

    if path := probe.socket_path(daemon.role):
        async with await asyncio.start_unix_server(answer, path) as server:
            await server.serve_forever()

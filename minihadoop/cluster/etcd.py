"""A member of the cluster's etcd: the daemon becomes the `etcd` program.

Members and masters admit each other by one certificate, whose key only their machines hold.
"""

import os
import platform
import re
import shutil
import socket
from importlib.util import find_spec
from typing import NoReturn

from minihadoop.cluster.errors import ClusterError
from minihadoop.common.config import Config
from minihadoop.common.config.ha import MEMBERS
from minihadoop.common.daemon import LOCK_FILE, Daemon
from minihadoop.common.lockfile import keep_across_exec
from minihadoop.common.rpc.transport import split_address

_ANSWER_S = 2.0
_FOREIGN_SETTING = re.compile("^ETCD_|_PROXY$", re.IGNORECASE)


def require_installed() -> str:
    """The path of the program."""
    if not (program := shutil.which("etcd")):
        raise ClusterError(
            "Failover needs etcd 3.4 or newer, which is not on PATH. Install it with "
            "`sudo apt-get install etcd-server` (Debian, Ubuntu) or `brew install etcd` (macOS)."
        )
    if not find_spec("etcd3gw"):
        raise ClusterError(
            "Failover needs the Python package etcd3gw: pip install 'minihadoop[etcd]'"
        )
    return program


def ensure_identity(config: Config) -> None:
    from minihadoop.cluster.certificates import write_shared_identity

    assert config.ha
    hosts = {split_address(each)[0] for each in (*config.ha.etcd, *config.ha.etcd_peers)}
    write_shared_identity(*config.etcd_identity, sorted(hosts))


def main(daemon: Daemon) -> NoReturn:
    config, name, program = daemon.config, daemon.node.name, require_installed()
    assert config.ha
    certificate, key = config.etcd_identity
    if not certificate.exists():
        ensure_identity(config)
    peers = dict(zip(MEMBERS["etcd"], config.ha.etcd_peers, strict=True))
    address = config.members("etcd")[name]

    def listening(address: str) -> str:
        host, port = split_address(address)
        return f"https://{config.bind or socket.gethostbyname(host)}:{port}"  # it takes no names

    trust = {
        "cert-file": certificate,
        "key-file": key,
        "trusted-ca-file": certificate,
        "client-cert-auth": "true",
    }
    options = {
        "name": name,
        "data-dir": daemon.folder / "data",
        "listen-client-urls": listening(address),
        "advertise-client-urls": f"https://{address}",
        "listen-peer-urls": listening(peers[name]),
        "initial-advertise-peer-urls": f"https://{peers[name]}",
        "initial-cluster": ",".join(f"{each}=https://{at}" for each, at in peers.items()),
        **trust,
        **{f"peer-{option}": value for option, value in trust.items()},
        "quota-backend-bytes": config.ha.etcd_quota,
        # So that a member that wakes from a freeze does not unseat a sound leader.
        "pre-vote": "true",
        "snapshot-count": 10_000,
        "logger": "zap",
        "log-level": "error",
    }
    environment = {k: v for k, v in os.environ.items() if not _FOREIGN_SETTING.search(k)}
    if platform.machine() in ("arm64", "aarch64"):
        environment["ETCD_UNSUPPORTED_ARCH"] = "arm64"  # 3.4 asks for this
    keep_across_exec(daemon.folder / LOCK_FILE)
    daemon.on_started()
    os.execve(program, [program, *(f"--{k}={v}" for k, v in options.items())], environment)


def problem_of(config: Config, name: str) -> str | None:
    """What keeps a member from serving. None if it does not answer at all."""
    from minihadoop.common.failover.errors import EtcdAway
    from minihadoop.common.failover.etcd import Etcd

    etcd = Etcd(config)
    try:
        status = etcd.ask(MEMBERS["etcd"].index(name), "maintenance/status", {}, _ANSWER_S)
    except EtcdAway:
        return None
    finally:
        etcd.close()
    return "" if int(status.get("leader", 0)) else "It cannot reach a second member."

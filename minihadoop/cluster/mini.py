"""A cluster that belongs to one Python process, for tests, scripts and notebooks."""

from __future__ import annotations

import atexit
import os
import shutil
import tempfile
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from signal import SIGKILL
from typing import TYPE_CHECKING, Any, Self

from minihadoop.cluster.errors import ClusterError
from minihadoop.cluster.hadoop_home import client_environment, conf_folder
from minihadoop.cluster.launcher import Launcher, Lifetime
from minihadoop.cluster.roles import LOCAL_ROLES, ROLES, DaemonId

# Whatever needs gRPC is imported late: the launcher starts first, and both import side by side.
if TYPE_CHECKING:
    from minihadoop.cluster.health import DaemonStatus
    from minihadoop.cluster.supervisor import Supervisor
    from minihadoop.common.config import Config
    from minihadoop.common.config.web import WebConfig
    from minihadoop.hdfs.client import FileSystem


class MiniCluster:
    """Real daemons in processes of their own, which never outlive this one.

    Inside `with`, this is the cluster that `FileSystem()`, `Job` and child processes use.
    `config` holds settings as the config file does. Without `home`, the data is temporary.
    `roles` names the kinds of daemon to start, if not all are needed.

    With `ha`, the masters have standbys, which needs etcd. `nn1`, `nn2`, `rm1`, `rm2` and `etcd1`
    to `etcd3` then go where a node's name does, and a master without a name is the active one.
    """

    def __init__(
        self,
        nodes: int | None = None,
        racks: int | None = None,
        config: Mapping[str, Any] | None = None,
        home: str | os.PathLike[str] | None = None,
        roles: Collection[str] | None = None,
        ha: bool = False,
    ) -> None:
        self._layout: dict[str, Any] = {"nodes": nodes, "racks": racks, "overrides": config}
        self._layout["ha"] = ha
        self._lifetime = Lifetime.OWNED if home else Lifetime.THROWAWAY
        self.home = Path(home or tempfile.mkdtemp(prefix="minihadoop-")).expanduser().absolute()
        # The console is the slowest to start and the least used, so it waits to be asked for.
        self._roles = set(LOCAL_ROLES) - {"console"} if roles is None else set(roles)
        self._roles.add("etcd")  # of which there is none without `ha`
        self._owner_pid = os.getpid()
        self._opened: Supervisor | None = None
        atexit.register(self.close)

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        _current.push(self)
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"MiniCluster(home={str(self.home)!r})"

    @property
    def config(self) -> Config:
        return self._supervisor.config

    @cached_property
    def fs(self) -> FileSystem:
        from minihadoop.hdfs.client import FileSystem

        return FileSystem(self.config)

    @property
    def env(self) -> dict[str, str]:
        """An environment in which `minihadoop`, `hdfs`, `hadoop` and the rest use this cluster."""
        return client_environment(self.home)

    @property
    def hdfs_uri(self) -> str:
        return self.config.hdfs_uri

    @property
    def hadoop_conf_dir(self) -> Path:
        """core-site.xml and hdfs-site.xml, for Hadoop's own clients."""
        return conf_folder(self.home)

    @property
    def webhdfs_url(self) -> str:
        return self._web.webhdfs_url(tls=self.config.tls)

    @property
    def yarn_url(self) -> str:
        return self._web.yarn_url(tls=self.config.tls)

    @property
    def console_url(self) -> str:
        return self._web.console_url(tls=self.config.tls)

    @property
    def sign_in_link(self) -> str:
        return self._web.sign_in_link(self.config.read_token(), tls=self.config.tls)

    def start(self) -> Self:
        """Start whatever is not running, and wait until the cluster is ready."""
        if not self._opened:
            self._open()
        self._supervisor.bring_up(self._supervisor.daemons(self._roles))
        return self

    def stop(self) -> None:
        """Stop every daemon. The data stays, and `start` brings it back."""
        if self._opened:
            self._opened.stop_all()
            self._opened.dismiss_launcher()

    def close(self) -> None:
        """Stop for good, and remove the data unless `home` was given."""
        if os.getpid() != self._owner_pid:  # a fork of the owner is exiting
            return
        atexit.unregister(self.close)
        _current.remove(self)
        if "fs" in vars(self):
            vars(self).pop("fs").close()
        self.stop()
        if self._opened:
            self._opened.close()
            self._opened = None
        if self._lifetime is Lifetime.THROWAWAY:
            shutil.rmtree(self.home, ignore_errors=True)

    def daemons(self) -> list[DaemonStatus]:
        """Each daemon's `role`, `node`, `pid` and `state`."""
        from minihadoop.cluster.health import statuses

        return [
            status for status in statuses(self.config) if status.role in self._roles or status.pid
        ]

    def active(self, role: str) -> str:
        """The name of the active namenode or resourcemanager, once there is one."""
        from minihadoop.common.failover.admin import Masters

        return Masters(self.config, role).active()

    def standby(self, role: str) -> str:
        """The name of the master that is not the active one, whether or not it runs."""
        active = self.active(role)
        return next(name for name in self.config.members(role) if name != active)

    def pid(self, role: str, node: str | None = None) -> int | None:
        """None while the daemon is not running."""
        from minihadoop.cluster.processes import pid_of

        return pid_of(self.config, self._daemon(role, node))

    def kill(self, role: str, node: str | None = None, signal: int = SIGKILL) -> None:
        """Signal a daemon. After SIGKILL, SIGTERM or SIGINT, wait until it has ended."""
        from minihadoop.cluster.processes import signal_daemon

        signal_daemon(self.config, self._daemon(role, node), signal)

    def start_daemon(self, role: str, node: str | None = None) -> None:
        """Start one daemon. It listens on return, but may not have met the others yet."""
        self._supervisor.start([self._daemon(role, node)])

    def stop_node(self, name: str) -> None:
        self._supervisor.stop(self._supervisor.daemons(node=name))

    def start_node(self, name: str) -> None:
        """Start a node's daemons, and wait until they have joined the cluster."""
        self._supervisor.bring_up(self._supervisor.daemons(self._roles, name))

    @property
    def _supervisor(self) -> Supervisor:
        if not self._opened:
            raise ClusterError("This MiniCluster is not started. Use `with`, or call `start()`.")
        return self._opened

    @property
    def _web(self) -> WebConfig:
        """The web settings, once the console serves them."""
        if "console" not in self._roles:
            self._supervisor.bring_up(self._supervisor.daemons(["console"]))
            self._roles.add("console")
        return self.config.web

    def _open(self) -> None:
        launcher = Launcher(self.home, self._lifetime)
        from minihadoop.cluster.supervisor import Supervisor

        supervisor = Supervisor(self.home, self._lifetime, launcher)
        try:
            with supervisor.exclusive():
                if supervisor.exists and supervisor.running():
                    raise ClusterError(
                        f"A cluster already runs in {self.home}. Stop it, or choose another home."
                    )
                supervisor.configure(**self._layout)
        except BaseException:
            supervisor.close()
            raise
        self._opened = supervisor

    def _daemon(self, role: str, node: str | None) -> DaemonId:
        if members := self.config.members(role):
            if node is None and role != "etcd":
                node = self.active(role)
            if node not in members:
                raise ClusterError(f"The {role} daemons are {', '.join(members)}; got {node!r}.")
        daemon = DaemonId(role, node)
        if daemon not in self._supervisor.daemons([role], node):
            needs = "one of the nodes" if ROLES[role].master else "no node"
            raise ClusterError(f"A {role} belongs to {needs}; got {node!r}.")
        return daemon


class _CurrentCluster:
    """Points the environment at the cluster entered last. Fixtures leave in any order."""

    def __init__(self) -> None:
        self._entered: list[MiniCluster] = []
        self._original: dict[str, str | None] = {}

    def push(self, cluster: MiniCluster) -> None:
        if not self._entered:
            self._original = {name: os.environ.get(name) for name in self._variables(cluster)}
        self._entered.append(cluster)
        self._apply()

    def remove(self, cluster: MiniCluster) -> None:
        if cluster in self._entered:
            self._entered.remove(cluster)
            self._apply()

    def _variables(self, cluster: MiniCluster) -> dict[str, str | None]:
        return {
            "MINIHADOOP_HOME": str(cluster.home),
            "MINIHADOOP_CONF": None,
            "HADOOP_CONF_DIR": str(cluster.hadoop_conf_dir),
        }

    def _apply(self) -> None:
        variables = self._variables(self._entered[-1]) if self._entered else self._original
        for name, value in variables.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


_current = _CurrentCluster()

"""Starting and stopping a cluster on this machine."""

import fcntl
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from minihadoop.cluster.errors import ClusterError
from minihadoop.cluster.hadoop_home import conf_folder, write_hadoop_conf, write_hadoop_home
from minihadoop.cluster.health import await_healthy
from minihadoop.cluster.launcher import Launcher, Lifetime
from minihadoop.cluster.layout import lay_out
from minihadoop.cluster.ports import PortClaims
from minihadoop.cluster.processes import daemons_in, daemons_of, pid_of, stop_daemons
from minihadoop.cluster.roles import LOCAL_ROLES, ROLES, DaemonId
from minihadoop.common.config import CONFIG_FILE, Config, config_from, load_config
from minihadoop.common.errors import ConfigError
from minihadoop.common.spelling import did_you_mean

READY_TIMEOUT_S = 60.0


class Supervisor:
    """Keeps no record of its own: what runs is read from the daemons' locks each time."""

    def __init__(
        self, home: Path, lifetime: Lifetime = Lifetime.DETACHED, launcher: Launcher | None = None
    ) -> None:
        self.home = home
        self._lifetime = lifetime
        self._launcher = launcher
        self._ports = PortClaims()

    @property
    def exists(self) -> bool:
        return (self.home / CONFIG_FILE).exists()

    @cached_property
    def config(self) -> Config:
        return load_config(self.home / CONFIG_FILE)

    def configure(
        self,
        *,
        nodes: int | None = None,
        racks: int | None = None,
        overrides: Mapping[str, Any] | None = None,
        source: str = "config",
        ha: bool = False,
    ) -> None:
        """Create the cluster's files, or update them. What is left out stays as it was."""
        if ha:
            from minihadoop.cluster import etcd

            etcd.require_installed()  # before the config says that it is needed
        self.config = lay_out(
            self.home,
            self._ports,
            nodes=nodes,
            racks=racks,
            overrides=overrides,
            source=source,
            ha=ha,
            running=self.exists and bool(self.running()),
            usual_ports=self._lifetime is Lifetime.DETACHED,
        )

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep other supervisors of this home waiting."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.home / "supervisor.lock").open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def daemons(
        self, roles: Collection[str] = LOCAL_ROLES, node: str | None = None
    ) -> list[DaemonId]:
        """The daemons of `roles`: all of them, or those of one node."""
        for role in roles:
            if role not in LOCAL_ROLES:
                raise ClusterError(f"There is no role `{role}`. {did_you_mean(role, LOCAL_ROLES)}")
        names = [each.name for each in self.config.nodes]
        names += [name for role in LOCAL_ROLES for name in self.config.members(role)]
        if node is not None and node not in names:
            raise ClusterError(f"There is no node `{node}`. The nodes are {', '.join(names)}.")
        return [
            daemon
            for daemon in daemons_of(self.config)
            if daemon.role in roles and node in (None, daemon.node)
        ]

    def running(self) -> list[DaemonId]:
        return [each for each in daemons_in(self.config) if pid_of(self.config, each) is not None]

    def start(self, daemons: Collection[DaemonId]) -> list[DaemonId]:
        """Start those of `daemons` that are not running, and return them once they listen."""
        running = self.running()
        missing = [daemon for daemon in daemons if daemon not in running]
        if missing:
            if self.config.ha:
                from minihadoop.cluster import etcd

                etcd.require_installed()
                etcd.ensure_identity(self.config)
            if not (self._launcher and self._launcher.alive):
                self._launcher = Launcher(self.home, self._lifetime)
            self._launcher.request(missing)
            write_hadoop_home(self.home)  # while the launcher is busy
            write_hadoop_conf(conf_folder(self.home), self.config)
            self._launcher.await_started()
        return missing

    def await_ready(self, daemons: Collection[DaemonId]) -> None:
        """Wait until `daemons` serve, apart from workers whose master is not running."""
        running = {daemon.role for daemon in self.running()}
        # Workers first: a master in safe mode waits for them, and they know what is wrong.
        for daemon in sorted(daemons, key=lambda d: (d.role != "etcd", not ROLES[d.role].master)):
            if ROLES[daemon.role].master in (None, *running):
                await_healthy(self.config, daemon, READY_TIMEOUT_S)

    def bring_up(self, daemons: Collection[DaemonId]) -> list[DaemonId]:
        """As `start`, and wait until they are ready."""
        started = self.start(daemons)
        self.await_ready(daemons)
        return started

    def stop(self, daemons: Collection[DaemonId]) -> list[DaemonId]:
        """Stop `daemons`, and return those that were running."""
        return stop_daemons(self.config, daemons)

    def stop_all(self, roles: Collection[str] = ROLES) -> list[DaemonId]:
        """As `stop`, even if the config file has since been spoilt or removed."""
        try:
            config = self.config
        except ConfigError:
            config = config_from({}, folder=self.home)
        return stop_daemons(config, [each for each in daemons_in(config) if each.role in roles])

    def dismiss_launcher(self) -> None:
        if self._launcher:
            self._launcher.close()
            self._launcher = None

    def close(self) -> None:
        """Let go of the cluster, leaving its daemons as they are."""
        self.dismiss_launcher()
        self._ports.close()

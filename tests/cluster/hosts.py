"""What `minihadoop init` writes, run as the systemd unit runs it, on hosts in namespaces."""

import json
import os
import re
import shutil
import subprocess
import sys
import uuid
from contextlib import contextmanager

import yaml

from tests.support import ROOT, minihadoop, run, wait_until

UNIT = (ROOT / "deploy/minihadoop@.service").read_text().replace("/opt/minihadoop", sys.prefix)
MASTER, *WORKERS, CLIENT = (f"10.77.0.{number}" for number in range(1, 6))


def can_make_hosts():
    return os.getuid() == 0 and shutil.which("ip")


class Network:
    """Hosts on a switch that leads nowhere else, each in a network namespace."""

    def __init__(self, cleanup):
        self._prefix = f"minihadoop-{uuid.uuid4().hex[:8]}"
        self._cleanup = cleanup
        self._add("switch")
        self._ip("switch", "link add bridge0 up type bridge")
        for index, host in enumerate((MASTER, *WORKERS, CLIENT)):
            self._add(host)
            self._ip("switch", f"link add port{index} type veth peer eth0 netns {self._name(host)}")
            self._ip("switch", f"link set port{index} master bridge0 up")
            self._ip(host, f"address add {host}/24 dev eth0")
            self._ip(host, "link set eth0 up")

    def on(self, host):
        return ["ip", "netns", "exec", self._name(host)]

    def unplug(self, host):
        self._ip(host, "link set eth0 down")

    def bytes_sent(self, host):
        [link] = json.loads(self._ip(host, "-json -statistics link show eth0").stdout)
        return link["stats64"]["tx"]["bytes"]

    def _add(self, host):
        run("ip", "netns", "add", self._name(host))
        self._cleanup.callback(run, "ip", "netns", "delete", self._name(host))
        self._ip(host, "link set lo up")

    def _name(self, host):
        return f"{self._prefix}-{host}"

    def _ip(self, host, command):
        return run("ip", "-n", self._name(host), *command.split())


class Lab:
    """A cluster on those hosts, with its files in `folder`. It ends with `cleanup`."""

    def __init__(self, folder, cleanup, settings):
        self._folder, self._cleanup = folder, cleanup
        self._files = folder / "lab"
        (folder / "lab.yaml").write_text(yaml.safe_dump({"data_dir": "data", **settings}))
        workers = [f"{host}/rack{index % 2}" for index, host in enumerate(WORKERS)]
        options = ["--master", MASTER, "--output", self._files, "--config", folder / "lab.yaml"]
        minihadoop("init", *workers, *options)
        self.token = (self._files / "token").read_text().strip()
        self.network = Network(cleanup)

    def start(self, stderr=None):
        for host in WORKERS:  # before their masters
            for role in ("datanode", "nodemanager"):
                self._cleanup.enter_context(self._service(host, role, stderr))
        for role in ("namenode", "resourcemanager", "historyserver", "console"):
            self._cleanup.enter_context(self._service(MASTER, role, stderr))
        wait_until(self._is_ready, 90)

    def python(self, *arguments):
        """Run Python on the client's host, and give its output."""
        environment = os.environ | {"MINIHADOOP_CONF": str(self._files / "client/cluster.yaml")}
        command = [*self.network.on(CLIENT), sys.executable, *arguments]
        return run(*command, env=environment, cwd=self._folder).stdout

    def minihadoop(self, command, *more):
        return self.python("-m", "minihadoop", *command.split(), *more)

    def _is_ready(self):
        daemons = json.loads(self.minihadoop("status --json"))["daemons"]
        return [(each["state"], each["problem"]) for each in daemons] == [("running", "")] * 9

    @contextmanager
    def _service(self, host, role, stderr):
        command = re.search(r"^ExecStart=(.*)", UNIT, re.MULTILINE)[1].replace("%i", role).split()
        environment = {
            "PATH": os.environ["PATH"],
            "MINIHADOOP_CONF": str(self._files / "hosts" / host / "cluster.yaml"),
        }
        on_host = [*self.network.on(host), *command]
        with subprocess.Popen(on_host, env=environment, cwd="/", stderr=stderr) as daemon:
            try:
                yield
            finally:
                daemon.terminate()
        assert daemon.returncode == 0, f"{role} on {host} did not stop cleanly"

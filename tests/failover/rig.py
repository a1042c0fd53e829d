"""Clusters with failover, and clients that keep them busy."""

import os
import shutil
import signal
import threading
import time
from itertools import count, takewhile

from minihadoop import FileSystem, MiniCluster
from minihadoop.cluster.logs import log_file
from minihadoop.cluster.roles import DaemonId
from minihadoop.hdfs.client.admin import Admin
from tests.support import require, wait_until

HDFS = ["namenode", "datanode"]


def require_etcd():
    require(shutil.which("etcd"), "needs etcd")


def ha_cluster(**options):
    require_etcd()
    return MiniCluster(ha=True, **options)


def heal(cluster):
    """Thaw and start every daemon, and wait until each standby could take over."""
    for daemon in cluster._supervisor.running():
        cluster.kill(*daemon, signal.SIGCONT)
    cluster.start()


def log_of(cluster, role, name):
    return log_file(cluster.config, DaemonId(role, name)).read_text()


def await_replication(cluster):
    def settled():
        reports[:] = [report := admin.report()]
        wrong = report.under_replicated_blocks + report.over_replicated_blocks
        return not (wrong or report.missing_blocks or report.safe_mode or report.corrupt_replicas)

    reports = []
    with Admin(cluster.config) as admin:
        try:
            wait_until(settled, 60)
        finally:
            print(*reports)  # shown on failure


class Load:
    """Clients of several kinds, each of which notes what was acknowledged, and when."""

    def __init__(self, cluster, folder):
        self._fs = FileSystem(cluster.config)
        self._folder = folder
        self._stop = threading.Event()
        self._errors = []
        self._files = {}
        kinds = self._small_files, self._renames, self._stream, self._appends, self._reads
        self._times = {kind: [] for kind in kinds}
        self._threads = [threading.Thread(target=self._run, args=[kind]) for kind in kinds]

    def __enter__(self):
        self._fs.write_bytes(f"{self._folder}/still", self._note(f"{self._folder}/still", 99))
        for thread in self._threads:
            thread.start()
        self.advance()
        return self

    def __exit__(self, kind, *error):
        self._stop.set()
        for thread in self._threads:
            thread.join()
        with self._fs as fs:
            if kind is None:
                assert not self._errors
                found = {each.path: fs.read_bytes(each.path) for each in fs.listdir(self._folder)}
                assert found == self._files

    def advance(self, steps=5):
        """Wait until every client has had more of its calls acknowledged."""
        goals = [(times, len(times) + steps) for times in self._times.values()]
        wait_until(lambda: self._errors or all(len(times) >= goal for times, goal in goals), 60)
        assert not self._errors

    def resumed_after_s(self, moment):
        """When the slowest client had finished a whole step that it began after `moment`."""
        return (
            max([at for at in times if at > moment][1] for times in self._times.values()) - moment
        )

    def _run(self, kind):
        try:
            for _ in kind():
                self._times[kind].append(time.monotonic())
        except Exception as error:
            self._errors.append(error)

    def _steps(self):
        return takewhile(lambda _: not self._stop.wait(0.01), count())

    def _note(self, path, size):
        data = os.urandom(size)
        self._files[path] = self._files.get(path, b"") + data
        return data

    def _small_files(self):
        for n in self._steps():
            path = f"{self._folder}/small-{n}"
            yield self._fs.write_bytes(path, self._note(path, 100), overwrite=False)

    def _renames(self):
        """A rename that was repeated, or lost, would fail."""
        path = f"{self._folder}/moved"
        self._fs.write_bytes(path, self._note(path, 10))
        for n in self._steps():
            self._fs.rename(path, target := f"{self._folder}/moved-{n}")
            self._files[target], path = self._files.pop(path), target
            yield

    def _stream(self):
        path = f"{self._folder}/stream"
        with self._fs.open(path, "wb", block_size=4096) as file:
            for _ in self._steps():
                file.write(self._note(path, 1500))
                yield file.flush()

    def _appends(self):
        path = f"{self._folder}/appended"
        for _ in self._steps():
            with self._fs.open(path, "ab") as file:
                file.write(self._note(path, 50))
            yield

    def _reads(self):
        path = f"{self._folder}/still"
        for _ in self._steps():
            assert self._fs.read_bytes(path) == self._files[path]
            yield

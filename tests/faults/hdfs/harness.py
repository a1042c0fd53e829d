"""A file system on real processes, with short timers and ways to harm it."""

import json
import os
import random
import shutil
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

from minihadoop.cluster.mini import MiniCluster
from minihadoop.common.daemon import daemon_folder
from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.client.admin import Admin
from minihadoop.hdfs.storage import data_folders
from tests.support import wait_until

QUICK = {
    "heartbeat_s": 0.1,
    "dead_after_s": 1.5,
    "safe_mode_grace_s": 1.5,
    "io_patience_s": 2,
    "checkpoint_period_s": 3600,
    # Reads go through the DataNodes, as they do between machines.
    "short_circuit": False,
}


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def flip(path, offset=10):
    with open(path, "r+b") as file:
        os.pwrite(file.fileno(), bytes([os.pread(file.fileno(), 1, offset)[0] ^ 1]), offset)


class Hdfs(MiniCluster):
    def __init__(self, nodes=3, racks=1, rpc=None, home=None, **settings):
        config = {"hdfs": QUICK | settings, "rpc": rpc or {}}
        super().__init__(nodes, racks, config, home, roles=["namenode", "datanode"])

    def __enter__(self):
        super().__enter__()
        self.admin = Admin(self.config)
        self.journal = daemon_folder(self.config, "namenode") / "journal"
        return self

    def __exit__(self, *error):
        self.admin.close()
        super().__exit__(*error)

    @property
    def names(self):
        return [node.name for node in self.config.nodes]

    def on(self, node):
        return FileSystem(self.config, node=node)

    def restart(self, role, node=None):
        self.kill(role, node)
        self.start()

    def kill_all(self):
        for role, node in self._everyone():
            if self.pid(role, node):
                self.kill(role, node)

    @contextmanager
    def frozen(self, *daemons):
        pids = [self.pid(*daemon) for daemon in daemons or self._everyone()]
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            for pid in pids:
                os.kill(pid, signal.SIGCONT)

    def replicas(self, block_id="*"):
        """The files of a block on every node's disks, as (node, path)."""
        return [
            (name, path)
            for name in self.names
            for folder in data_folders(self.config, name)
            for kind in ("finished/*", "open")
            for path in folder.glob(f"{kind}/blk_{block_id}_*")
        ]

    def holders(self, path):
        return [sorted(block.nodes) for block in self.fs.block_locations(path)]

    def node(self, name):
        return next(node for node in self.admin.report().nodes if node.name == name)

    def await_everyone(self):
        def is_ready():
            report = self.admin.report()
            return not report.safe_mode and all(node.state == "live" for node in report.nodes)

        wait_until(is_ready)

    def await_replicas(self, path, count):
        """Until the NameNode knows so many of each block, and the disks hold just those."""

        def settled():
            blocks = self.fs.block_locations(path)
            running = {name for name in self.names if self.pid("datanode", name)}
            return all(
                len(block.nodes) == count
                and not block.damaged
                and sorted(block.nodes)
                == [n for n, _ in self.replicas(block.block_id) if n in running]
                for block in blocks
            )

        wait_until(settled)

    def assert_every_replica_holds(self, path, data):
        for block in self.fs.block_locations(path):
            wanted = data[block.offset : block.offset + block.length]
            copies = [file for name, file in self.replicas(block.block_id) if name in block.nodes]
            assert copies and all(file.read_bytes()[: block.length] == wanted for file in copies)
        assert self.fs.read_bytes(path) == data

    def _everyone(self):
        return [("namenode", None), *(("datanode", name) for name in self.names)]


class Saboteur:
    """The test's end of saboteur/sitecustomize.py."""

    def __init__(self, folder, monkeypatch):
        self._plan, self._shadow = folder / "plan", folder / "shadow"
        self._shadow.mkdir()
        monkeypatch.setenv("SABOTEUR", str(folder))
        monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "saboteur"), os.pathsep)

    @contextmanager
    def spoiling(self, calls, path, fault, **more):
        draft = self._plan.with_suffix(".draft")
        draft.write_text(json.dumps({"calls": calls, "path": str(path), "fault": fault, **more}))
        draft.rename(self._plan)
        try:
            yield
        finally:
            self._plan.unlink()

    def cut_power(self, cluster):
        """Kill every daemon, and leave on their disks only what they had synced."""
        cluster.kill_all()
        volumes = [data_folders(cluster.config, name)[0] for name in cluster.names]
        for folder in [cluster.journal, *volumes]:
            inode = folder.stat().st_ino
            folder.rename(self._shadow / f"old-{inode}")
            self._rebuild(folder, inode)

    def _rebuild(self, folder, inode):
        folder.mkdir()
        listing = self._shadow / str(inode)
        entries = json.loads(listing.read_text()) if listing.exists() else {}
        for name, (child, is_folder) in entries.items():
            if is_folder:
                self._rebuild(folder / name, child)
                continue
            (folder / name).touch()
            with suppress(FileNotFoundError):
                shutil.copyfile(self._shadow / str(child), folder / name)

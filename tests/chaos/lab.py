"""The cluster of a round: real daemons, each with a disk of its own, on separate hosts."""

import os
import signal
from contextlib import suppress
from multiprocessing import Pipe

import psutil

from minihadoop.cluster.files import ensure_token, write_settings
from minihadoop.cluster.forking import in_fork_order, local_node, run_to_exit
from minihadoop.cluster.roles import DaemonId
from minihadoop.common.config import CONFIG_FILE, load_config
from minihadoop.common.daemon import daemon_folder
from tests.chaos.machines import Disk, Network
from tests.support import run, wait_until

NODES = ("node1", "node2", "node3", "node4")
BLOCK_SIZE = 128 << 10

# Short enough that a fault of some seconds outlasts most of them.
SETTINGS = {
    "rpc": {"keepalive_s": 2, "deadline_s": 10, "wait_for_masters": True},
    "hdfs": {
        "block_size": BLOCK_SIZE,
        "storage": {"reserve": "4MB"},
        "heartbeat_s": 0.5,
        "dead_after_s": 3,
        "io_timeout_s": 3,
        "lease_soft_s": 3,
        "lease_hard_s": 10,
        "safe_mode_grace_s": 2,
        "checkpoint_period_s": 5,
        "scan_period_s": 8,
    },
    "yarn": {
        "heartbeat_s": 0.5,
        "node_expiry_s": 4,
        "node_reconnect_s": 1.5,
        "master_expiry_s": 5,
        "master_exit_s": 3,
        "memory_check_s": 2,
        "min_free_disk": "4MB",
    },
    "mapreduce": {"task_timeout_s": 20, "speculation_after_s": 2},
}


def plan_hosts(ha):
    """The daemons of each host."""
    masters = {"master1": [DaemonId("namenode"), DaemonId("resourcemanager")]}
    if ha:
        masters = {
            f"master{n}": [DaemonId("namenode", f"nn{n}"), DaemonId("resourcemanager", f"rm{n}")]
            for n in (1, 2)
        } | {"master3": []}
        for n in (1, 2, 3):
            masters[f"master{n}"].append(DaemonId("etcd", f"etcd{n}"))
    masters[max(masters)].append(DaemonId("historyserver"))
    workers = {node: [DaemonId("datanode", node), DaemonId("nodemanager", node)] for node in NODES}
    return masters | workers


class Lab:
    """Make it before this process uses gRPC: daemons are forks of it, patches included."""

    def __init__(self, home, ha):
        self.home, self.hosts = home, plan_hosts(ha)
        self.host_of = {each: host for host, daemons in self.hosts.items() for each in daemons}
        self.network = Network(self.hosts)
        self.config = self._configure(ha)
        (home / "images").mkdir()
        run("mount", "-t", "tmpfs", "images", home / "images")
        self.disks = {
            daemon: Disk(home / "images" / str(daemon), self.folder(daemon))
            for daemon in self.host_of
        }
        self.processes = {}
        # Daemons that a fault keeps from running.
        self.held_down = set()
        self.flipped = set()  # the blocks that have had a bit flipped
        list(in_fork_order(self.config, self.host_of))
        self._nursery, requests = Pipe()
        if not os.fork():
            self._nursery.close()
            self._fork_on_request(requests)
        requests.close()

    def folder(self, daemon):
        return daemon_folder(self.config, *daemon)

    def revive(self):
        """Start whatever has ended, as an init system would."""
        for daemon in self.host_of:
            if daemon not in self.held_down and not is_alive(self.processes.get(daemon)):
                self._nursery.send(daemon)
                with suppress(psutil.NoSuchProcess):
                    self.processes[daemon] = psutil.Process(self._nursery.recv())

    def kill_host(self, host):
        def nothing_left():
            found.update(self.network.processes_on(host))
            send(found, signal.SIGSTOP)  # so that none lives to see another die
            send(found, signal.SIGKILL)
            return not any(map(is_alive, found))

        found = {self.processes[daemon] for daemon in self.hosts[host]}
        wait_until(nothing_left)

    def containers(self, node):
        """The processes that run in a node's containers."""
        work, found = str(self.folder(DaemonId("nodemanager", node)) / "containers"), []
        for process in self.network.processes_on(node):
            with suppress(psutil.Error):
                if process.cwd().startswith(work):
                    found.append(process)
        return found

    def stop(self):
        """Ask the daemons to end, and give the processes that have not in good time."""
        self._nursery.close()
        for is_etcd in (False, True):
            chosen = [p for each, p in self.processes.items() if (each.role == "etcd") == is_etcd]
            send(chosen, signal.SIGKILL if is_etcd else signal.SIGTERM)
            psutil.wait_procs(chosen, timeout=30)
        left = [process for host in self.hosts for process in self.network.processes_on(host)]
        return psutil.wait_procs(left, timeout=15)[1]

    def _configure(self, ha):
        at = self.network.addresses
        settings = SETTINGS | {
            "namenode": f"{at['master1']}:18020",
            "resourcemanager": f"{at['master1']}:18032",
            "historyserver": f"{at[self.host_of[DaemonId('historyserver')]]}:10020",
            "nodes": [
                {"name": n, "host": at[n], "rack": f"/rack{i % 2}", "cores": 1, "memory_mb": 2048}
                for i, n in enumerate(NODES)
            ],
        }
        if ha:
            settings["ha"] = {
                "second_namenode": f"{at['master2']}:18020",
                "second_resourcemanager": f"{at['master2']}:18032",
                "etcd": [f"{at[f'master{n}']}:2379" for n in (1, 2, 3)],
                "etcd_peers": [f"{at[f'master{n}']}:2380" for n in (1, 2, 3)],
            }
        write_settings(self.home / CONFIG_FILE, settings)
        ensure_token(self.home / "token")
        os.environ["MINIHADOOP_CONF"] = str(self.home / CONFIG_FILE)
        config = load_config()
        if ha:
            from minihadoop.cluster.etcd import ensure_identity

            ensure_identity(config)
        return config

    def _fork_on_request(self, requests):
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        with suppress(EOFError):
            while daemon := requests.recv():
                if pid := os.fork():
                    requests.send(pid)
                    continue
                requests.close()
                os.setsid()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                self.network.enter(self.host_of[daemon])
                node = local_node(self.config, daemon.node)
                run_to_exit(self.config, daemon, node, foreground=False, on_started=id)
        os._exit(0)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        if process and process.is_running():
            return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    return False


def send(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)

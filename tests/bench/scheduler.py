"""How the cost of a placement and of a heartbeat grows with the cluster, on the real core.

python -m tests.bench.scheduler
"""

import gc
import random
import time
from collections import deque

from minihadoop.common.config.yarn import YarnConfig
from minihadoop.yarn.messages import Launch, NodeHello, NodeStatus
from minihadoop.yarn.model import (
    ApplicationSpec,
    ContainerSpec,
    Finished,
    Granted,
    NodeInfo,
    Reason,
    Request,
    Resources,
)
from minihadoop.yarn.resourcemanager.core import Core

SIZES = (100, 1000)  # nodes; each brings 100 pending containers, and ten bring an application
SLOT = Resources(1, 1024)
SLOTS_PER_NODE = 4
PLACEMENTS = 2000
TICKS_PER_HEARTBEAT = 10
PROGRAM = ContainerSpec(command=["true"])


class Cluster:
    """Every slot is taken, and each request names the three nodes that hold its block."""

    def __init__(self, nodes, scheduler):
        self.now, dice = 0.0, random.Random(0)
        self.core = core = Core(YarnConfig(scheduler=scheduler), [], lambda: self.now, lambda: 0)
        names = [f"node{n}" for n in range(nodes)]
        capacity = Resources(SLOTS_PER_NODE, 16_384)
        self.workers = [
            core.workers.join(NodeHello(NodeInfo(name, f"/rack{n // 20}", capacity)))
            for n, name in enumerate(names)
        ]
        applications = [
            core.applications.submit(ApplicationSpec("job", PROGRAM), "ann", str(n))
            for n in range(nodes // 10)
        ]
        core.settle()
        for n in range(nodes * (100 + SLOTS_PER_NODE)):
            request = Request(str(n), SLOT, nodes=dice.sample(names, 3))
            core.masters.receive(applications[n % len(applications)], request)
        self.running = deque()
        self.launch_grants()
        dice.shuffle(self.running)

    def launch_grants(self):
        for application_id, _, event in self.core.settle().to_masters:
            if isinstance(event, Granted):
                application = self.core.tables.applications[application_id]
                self.core.masters.receive(application, Launch(event.container, PROGRAM))
                self.running.append(event.container)

    def turn_over(self, count):
        """A container ends, and its room is granted again and launched."""
        for _ in range(count):
            container = self.running.popleft()
            worker = self.core.tables.workers[container.node]
            self.core.workers.receive(worker, Finished(container, 0, Reason.EXITED))
            self.launch_grants()

    def beat(self, count):
        """Heartbeats, with their part of the periodic work: expiry and the plan to preempt."""
        for _ in range(count // len(self.workers)):
            for worker in self.workers:
                self.core.workers.heard_from(worker)
                self.core.workers.receive(worker, NodeStatus(resident_mb=1))
                self.core.settle()
            for _ in range(TICKS_PER_HEARTBEAT):
                self.core.tick()


def cost_us(work, count):
    """CPU time, best of three."""

    def once():
        start = time.process_time()
        work(count)
        return (time.process_time() - start) / count * 1e6

    return min(once() for _ in range(3))


def measure(schedulers=("fair", "capacity", "fifo")):
    """One row for each scheduler and size. `holds` says whether its costs stayed level."""
    rows = []
    for scheduler in schedulers:
        for nodes in SIZES:
            cluster = Cluster(nodes, scheduler)
            slots = nodes * SLOTS_PER_NODE
            pending = sum(app.share.pending for app in cluster.core.tables.active.values())
            gc.collect()
            row = {
                "scheduler": scheduler,
                "nodes": nodes,
                "pending": pending,
                "heartbeat_us": cost_us(cluster.beat, 2 * SIZES[-1]),
                "placement_us": cost_us(cluster.turn_over, PLACEMENTS),
            }
            cluster.core.check_invariants()
            assert len(cluster.running) >= 0.99 * slots, "nodes were left idle"
            smallest = rows[-1] if nodes != SIZES[0] else row
            # Ten times the nodes: twice the cost allows for caches, and rules out a search.
            row["holds"] = all(row[c] <= 2 * smallest[c] for c in ("heartbeat_us", "placement_us"))
            rows.append(row)
    return rows


if __name__ == "__main__":
    for row in measure():
        print(
            "{scheduler:9}{nodes:6,} nodes {pending:8,} pending  placement {placement_us:5.0f} us  "
            "heartbeat {heartbeat_us:5.1f} us  holds: {holds}".format(**row)
        )

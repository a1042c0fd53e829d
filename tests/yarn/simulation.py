"""The real ResourceManager core and master bookkeeping, among imitation nodes and programs."""

from collections import Counter, deque
from dataclasses import dataclass, field

from msgspec.structs import replace

from minihadoop.common.config.yarn import QueueConfig, YarnConfig
from minihadoop.yarn import ids
from minihadoop.yarn.client.holdings import Holdings
from minihadoop.yarn.errors import Deposed
from minihadoop.yarn.messages import (
    Dismissal,
    EndApplication,
    Launch,
    NodeHello,
    NodeWelcome,
    Started,
    Stop,
)
from minihadoop.yarn.model import (
    NOTHING,
    ApplicationSpec,
    ContainerSpec,
    Finished,
    Granted,
    NodeInfo,
    Reason,
    Reclaim,
    Request,
    Resources,
)
from minihadoop.yarn.resourcemanager import records, reporting
from minihadoop.yarn.resourcemanager.core import Core

SLOT = Resources(1, 1024)
MASTER = Resources(0, 512)
FOREVER = 1e9
STEP_S = 0.1


@dataclass
class Task:
    seconds: float = FOREVER
    size: Resources = SLOT
    nodes: tuple = ()
    priority: int = 0
    strict: bool = False
    avoid: tuple = ()


@dataclass
class Job:
    tasks: list
    gives_back: bool = False  # whether it stops a container that is reclaimed
    id: str = ""
    done: set = field(default_factory=set)
    grants: list = field(default_factory=list)  # (time, task number, node)
    events: list = field(default_factory=list)


class Link:
    """One session. Whatever is in it when it breaks is lost."""

    def __init__(self, *first):
        self.up, self.down = deque(first), deque()


class Master:
    def __init__(self, job, launch):
        self.job, self.container = job, launch.container
        self.key = (job.id, ids.attempt_of(launch.container.id))
        self.holdings = Holdings(*self.key, launch.nodes)
        self.link, self.task_in = None, {}
        for number in range(len(job.tasks)):
            if number not in job.done:
                self.ask(number)

    def send(self, call):
        if self.holdings.note(call) and self.link:
            self.link.up.append(call)

    def ask(self, number):
        task = self.job.tasks[number]
        terms = {name: getattr(task, name) for name in ("priority", "nodes", "strict", "avoid")}
        self.send(Request(str(number), task.size, **terms))

    def receive(self, message, now):
        if isinstance(message, Dismissal):
            return
        for event in self.holdings.receive(message):
            self.job.events.append(event)
            if isinstance(event, Granted):
                number = int(event.request_id)
                assert number not in self.task_in.values(), "one request was granted twice"
                self.task_in[event.container.id] = number
                self.job.grants.append((now, number, event.container.node))
                seconds = str(self.job.tasks[number].seconds)
                self.send(Launch(event.container, ContainerSpec(command=["sleep", seconds])))
            elif isinstance(event, Finished):
                number = self.task_in.pop(event.container.id)
                self.job.done.add(number) if event.succeeded else self.ask(number)
            elif isinstance(event, Reclaim) and self.job.gives_back:
                self.send(Stop(event.container.id))


class Node:
    def __init__(self, sim, info):
        self.sim, self.info = sim, info
        self.link, self.reachable = None, True
        self.running, self.finished, self.applications = {}, {}, set()

    def hello(self):
        running = [Started(container, 1) for container, _ in self.running.values()]
        return NodeHello(self.info, running, [*self.finished.values()], sorted(self.applications))

    def send(self, message):
        if self.link:
            self.link.up.append(message)

    def receive(self, order):
        match order:
            case NodeWelcome(incarnation, unwanted):
                self.info = replace(self.info, incarnation=incarnation)
                for id in unwanted:
                    self.end(id, 137, Reason.STOPPED)
            case Launch(container) if container.id not in self.running | self.finished:
                self.start(order)
            case Stop(id, reason, why):
                self.end(id, 143, reason, why)
            case EndApplication(id):
                self.applications.discard(id)
                for each in [each for each in self.running if ids.application_of(each) == id]:
                    self.end(each, 137, Reason.STOPPED)
                self.finished = {
                    c: f for c, f in self.finished.items() if ids.application_of(c) != id
                }

    def start(self, launch):
        sim, container = self.sim, launch.container
        sim.launches[container.id] += 1
        assert sim.launches[container.id] == 1, "a container ran twice"
        self.applications.add(application := ids.application_of(container.id))
        seconds = FOREVER if launch.spec.entry else float(launch.spec.command[1])
        self.running[container.id] = container, sim.now + seconds
        used = sum((each.resources for each, _ in self.running.values()), NOTHING)
        assert used.fits_in(self.info.capacity), f"{self.info.name} runs more than it can hold"
        self.send(Started(container, 1))
        if launch.spec.entry:
            sim.masters[container.id] = Master(sim.jobs[application], launch)

    def end(self, id, code, reason=Reason.EXITED, why=""):
        if id in self.running:
            self.finished[id] = Finished(self.running.pop(id)[0], code, reason, why)
            self.sim.masters.pop(id, None)
            self.send(self.finished[id])


class Simulation:
    def __init__(self, nodes=3, racks=1, capacity=None, queues=None, **settings):
        if queues:
            settings["queues"] = {name: QueueConfig(**queue) for name, queue in queues.items()}
        self.settings = YarnConfig(**settings)
        self.now, self.journal = 0.0, []
        self.nodes, self.masters, self.jobs, self.launches = {}, {}, {}, Counter()
        self.restart()
        for number in range(nodes):
            self.add_node(f"/rack{number % racks + 1}", capacity or Resources(2, 4096))
        self.exchange()

    def add_node(self, rack, capacity):
        name = f"node{len(self.nodes) + 1}"
        self.nodes[name] = Node(self, NodeInfo(name, rack, capacity))

    def restart(self, checkpoint=False):
        if checkpoint:
            self.journal = [records.encode(record) for record in self.core.snapshot()]
        recovered = map(records.decode, self.journal)
        self.core = Core(self.settings, recovered, lambda: self.now, lambda: int(self.now * 1000))
        for peer in (*self.nodes.values(), *self.masters.values()):
            peer.link = None
        self.settle()

    def cut(self, node):
        """Break a node's session, and keep it from opening another."""
        node.link, node.reachable = None, False
        if (worker := self.core.tables.workers.get(node.info.name)) and worker.connected:
            self.core.workers.disconnected(worker)

    def crash(self, node):
        """Its NodeManager dies with all that it ran. `node.reachable` brings up a new one."""
        self.cut(node)
        for id in node.running:
            self.masters.pop(id, None)
        node.running, node.finished, node.info = {}, {}, replace(node.info, incarnation=0)

    def submit(self, tasks, user="ann", declared=True, gives_back=False, **options):
        job = Job(tasks, gives_back)
        sizes = sorted({task.size for task in tasks}) if declared else []
        options = {"resources": MASTER, "container_resources": sizes} | options
        spec = ApplicationSpec("job", ContainerSpec(entry="job:lead"), **options)
        job.id = self.core.applications.submit(spec, user, f"call-{len(self.jobs)}").id
        self.jobs[job.id] = job
        self.settle()
        return job

    def report(self, job):
        tables = self.core.tables
        return reporting.application_report(tables, tables.application(job.id))

    def running(self, job):
        """How many of its tasks are running."""
        here = (id for node in self.nodes.values() for id in node.running)
        return sum(ids.application_of(id) == job.id and id not in self.masters for id in here)

    def run(self, seconds, until=bool, rounds=100):
        end = self.now + seconds
        self.exchange(rounds)
        while self.now < end - STEP_S / 2 and not until():
            self.now += STEP_S
            for node in self.nodes.values():
                for id in [id for id, (_, ends_at) in node.running.items() if ends_at <= self.now]:
                    node.end(id, 0)
            self.exchange(rounds)
            self.core.tick()
            self.settle()
            self.exchange(rounds)
            self.core.check_invariants()

    def finish_all(self, seconds):
        self.run(seconds, until=lambda: not self.core.tables.active)
        stuck = {id: self.report(self.jobs[id]).waiting_reason for id in self.core.tables.active}
        assert not stuck

    def exchange(self, rounds=100):
        """Deliver messages until none is left, or for so many rounds."""
        for _ in range(rounds):
            peers = [*self.nodes.values(), *self.masters.values()]
            for peer in peers:
                self._serve_node(peer) if isinstance(peer, Node) else self._serve_master(peer)
            self.settle()
            peers = [*self.nodes.values(), *self.masters.values()]
            if not any(peer.link and (peer.link.up or peer.link.down) for peer in peers) and all(
                master.link or not self.nodes[master.container.node].reachable
                for master in self.masters.values()
            ):
                return

    def _serve_node(self, node):
        workers = self.core.workers
        if not node.reachable:
            return
        if not node.link or self.core.tables.workers[node.info.name].gone:
            self.settle()
            node.link = Link()
            workers.join(node.hello())
            self.settle()
        worker = self.core.tables.workers[node.info.name]
        workers.heard_from(worker)
        while node.link.up:
            workers.receive(worker, node.link.up.popleft())
        while node.link.down:
            node.receive(node.link.down.popleft())

    def _serve_master(self, master):
        node, calls = self.nodes[master.container.node], self.core.masters
        if master.container.id not in self.masters or not node.reachable:
            return
        if not master.link:
            self.settle()
            master.link = Link(*master.holdings.restate())
        try:
            application = calls.confirm(*master.key)
            while master.link.up:
                calls.receive(application, master.link.up.popleft())
            while master.link.down:
                master.receive(master.link.down.popleft(), self.now)
            if len(master.job.done) == len(master.job.tasks):
                calls.finish(*master.key, True, "", b"")
                node.end(master.container.id, 0)
        except Deposed:
            node.end(master.container.id, 1)

    def settle(self):
        outbox = self.core.settle()
        self.journal += map(records.encode, outbox.records)
        for name, order in outbox.to_nodes:
            if link := self.nodes[name].link:
                link.down.append(order)
        links = {master.key: master.link for master in self.masters.values()}
        for application, attempt, event in outbox.to_masters:
            if link := links.get((application, attempt)):
                link.down.append(event)
        for application in outbox.cleanups:
            self.core.applications.cleaned_up(application)

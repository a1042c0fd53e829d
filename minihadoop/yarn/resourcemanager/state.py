"""The ResourceManager's tables, and the outbox in which its decisions wait to be carried out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from minihadoop.common.config.yarn import YarnConfig
from minihadoop.common.spelling import did_you_mean
from minihadoop.yarn import ids
from minihadoop.yarn.errors import ApplicationNotFound, NodeNotFound
from minihadoop.yarn.messages import NodeStatus, Stop, ToMaster, ToNode
from minihadoop.yarn.model import ApplicationSpec, Container, ContainerSpec, Finished, NodeInfo
from minihadoop.yarn.reports import ApplicationReport, NodeState
from minihadoop.yarn.resourcemanager.records import ApplicationSaved, Epoch, NodeSaved, Record
from minihadoop.yarn.resourcemanager.schedulers.nodes import Node
from minihadoop.yarn.resourcemanager.schedulers.queues import Allocation, App
from minihadoop.yarn.resourcemanager.schedulers.scheduler import Scheduler

NEVER = float("inf")


@dataclass(eq=False, slots=True)
class Worker:
    """A NodeManager, present or remembered."""

    info: NodeInfo
    node: Node
    connected: bool = False
    draining: bool = False
    gone: NodeState | None = None
    status: NodeStatus = field(default_factory=NodeStatus)
    expires_at: float = NEVER
    last_heard_ms: int = 0
    applications: set[str] = field(default_factory=set)  # those with a folder on it

    def saved(self) -> NodeSaved:
        return NodeSaved(self.info, self.draining, self.gone)


@dataclass(eq=False, slots=True)
class Application:
    report: ApplicationReport
    spec: ApplicationSpec
    call_id: str
    failures: int = 0
    share: App | None = None  # its place in the scheduler, until its last container is gone
    leases: dict[str, "Lease"] = field(default_factory=dict)
    ended: dict[str, "Lease"] = field(default_factory=dict)
    container_count: int = 0
    master: "Lease | None" = None
    master_registered: bool = False
    master_expires_at: float = NEVER

    @property
    def id(self) -> str:
        return self.report.id

    def is_led_by(self, attempt: int) -> bool:
        """Whether the master of `attempt` speaks for the application."""
        return bool(
            self.master
            and not self.master.stop
            and attempt == len(self.report.attempts)
            and not self.report.state.is_final
        )

    def update(self, **changes: Any) -> None:
        self.report = replace(self.report, **changes)

    def drop_payload(self) -> None:
        self.spec = replace(self.spec, master=ContainerSpec())

    def saved(self) -> ApplicationSaved:
        return ApplicationSaved(self.report, self.failures)


@dataclass(eq=False, slots=True)
class Lease:
    """A container, from its grant until its node says that it is gone."""

    container: Container
    application: Application
    allocation: Allocation
    start_ms: int
    spec: ContainerSpec | None = None  # held until the node is known to have it
    on_node: bool = False  # whether the node may have it
    pid: int = 0
    stop: Stop | None = None
    finished: Finished | None = None
    finish_ms: int = 0


@dataclass
class Outbox:
    """Nothing here may be told to anyone until the records are durable."""

    records: list[Record] = field(default_factory=list)
    to_nodes: list[tuple[str, ToNode]] = field(default_factory=list)
    to_masters: list[tuple[str, int, ToMaster]] = field(default_factory=list)
    changed: dict[str, None] = field(default_factory=dict)  # applications, for their watchers
    cleanups: list[Application] = field(default_factory=list)


class Tables:
    def __init__(
        self, settings: YarnConfig, clock: Callable[[], float], wall_ms: Callable[[], int]
    ) -> None:
        self.scheduler = Scheduler(settings)
        self.now = clock
        self.wall_ms = wall_ms
        self.epoch = Epoch(0, 0)
        self.workers: dict[str, Worker] = {}
        self.applications: dict[str, Application] = {}
        self.active: dict[str, Application] = {}  # those that are still in the scheduler
        self.leases: dict[str, Lease] = {}
        self.outbox = Outbox()

    @property
    def settings(self) -> YarnConfig:
        return self.scheduler.ledger.settings

    def application(self, id: str) -> Application:
        if application := self.applications.get(ids.application_of(id)):
            return application
        raise ApplicationNotFound(f"Application with id '{id}' doesn't exist in RM.")

    def worker(self, name: str) -> Worker:
        if worker := self.workers.get(name):
            return worker
        raise NodeNotFound(f"There is no node {name!r}. {did_you_mean(name, self.workers)}")

    def present_nodes(self) -> list[NodeInfo]:
        return [worker.info for worker in self.workers.values() if not worker.gone]

    def tell_node(self, name: str, message: ToNode) -> None:
        """A node that is away is told nothing: its next hello brings all that it missed."""
        if self.workers[name].connected:
            self.outbox.to_nodes.append((name, message))

    def tell_master(self, application: Application, message: ToMaster) -> None:
        attempt = len(application.report.attempts)
        self.outbox.to_masters.append((application.id, attempt, message))

    def save(self, application: Application) -> None:
        self.outbox.records.append(application.saved())
        self.outbox.changed[application.id] = None

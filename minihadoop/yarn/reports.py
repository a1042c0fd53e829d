"""What YARN tells its clients. States have Hadoop's names, and times are ms since 1970."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from minihadoop.yarn.model import NOTHING, Container, Resources


class State(StrEnum):
    ACCEPTED = "ACCEPTED"
    RUNNING = "RUNNING"
    FINISHED = "FINISHED"  # the master reported the end, good or bad: see FinalStatus
    FAILED = "FAILED"
    KILLED = "KILLED"

    @property
    def is_final(self) -> bool:
        return self not in (State.ACCEPTED, State.RUNNING)


class FinalStatus(StrEnum):
    UNDEFINED = "UNDEFINED"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    KILLED = "KILLED"


class NodeState(StrEnum):
    RUNNING = "RUNNING"
    UNHEALTHY = "UNHEALTHY"
    DECOMMISSIONING = "DECOMMISSIONING"
    DECOMMISSIONED = "DECOMMISSIONED"
    LOST = "LOST"
    SHUTDOWN = "SHUTDOWN"


class AttemptReport(Struct, frozen=True):
    number: int
    container: Container  # the master's
    start_ms: int
    finish_ms: int = 0
    state: State = State.RUNNING
    diagnostics: str = ""


class ApplicationReport(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    user: str
    queue: str
    type: str
    tags: Sequence[str] = ()
    state: State = State.ACCEPTED
    final_status: FinalStatus = FinalStatus.UNDEFINED
    progress: float = 0.0
    diagnostics: str = ""
    waiting_reason: str = ""
    detail: bytes = b""  # the master's own report; lists leave it out
    start_ms: int = 0
    finish_ms: int = 0
    attempts: Sequence[AttemptReport] = ()
    nodes: Sequence[str] = ()  # where it has launched containers
    allocated: Resources = NOTHING
    cluster_share: float = 0.0
    running_containers: int = 0
    pending_containers: int = 0
    preempted_containers: int = 0
    # Of the containers that have ended.
    memory_mb_seconds: float = 0.0
    core_seconds: float = 0.0
    # Its containers are gone and its `cleanup` paths deleted.
    cleaned_up: bool = False

    @property
    def succeeded(self) -> bool:
        return self.final_status is FinalStatus.SUCCEEDED


class ContainerReport(Struct, frozen=True, kw_only=True):
    container: Container
    application_id: str
    user: str
    is_master: bool
    state: str  # NEW until its process starts, then RUNNING, then COMPLETE
    pid: int = 0
    start_ms: int = 0
    finish_ms: int = 0
    exit_code: int = 0
    diagnostics: str = ""


class NodeReport(Struct, frozen=True, kw_only=True):
    name: str
    rack: str
    address: str
    python_version: str
    state: NodeState
    connected: bool
    problem: str  # why it is unhealthy
    capacity: Resources
    used: Resources
    resident_mb: int
    running_containers: int
    last_heard_ms: int


class QueueReport(Struct, frozen=True, kw_only=True):
    """Shares are of the whole cluster, from 0 to 1."""

    name: str
    weight: float
    capacity: float  # what it can count on when every queue is busy
    max_capacity: float
    used_share: float
    used: Resources
    used_by_masters: Resources
    running_applications: int
    waiting_applications: int
    running_containers: int
    pending_containers: int


class ClusterReport(Struct, frozen=True, kw_only=True):
    start_ms: int
    scheduler: str
    capacity: Resources
    used: Resources
    running_containers: int
    pending_containers: int
    reserved_nodes: int
    applications: dict[str, int]  # how many in each State
    nodes: dict[str, int]  # how many in each NodeState


class LogFile(Struct, frozen=True):
    container_id: str
    node: str
    name: str
    size: int
    modified_ms: int
    gathered: bool = False  # in HDFS, rather than on its node

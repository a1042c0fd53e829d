"""What the master's core keeps, and the commands that it gives."""

from dataclasses import dataclass, field

from minihadoop.mapreduce.splits import Split
from minihadoop.proto.mapreduce_pb2 import (
    DATA_LOCAL,
    NO_PREFERENCE,
    OFF_RACK,
    RACK_LOCAL,
    AttemptRecord,
    Locality,
    WorkerOrder,
)


@dataclass(eq=False)
class Task:
    index: int
    split: Split | None  # None for a reducer
    running: list["Attempt"] = field(default_factory=list)
    winner: AttemptRecord | None = None
    attempts_made: int = 0
    failures: int = 0
    outputs_lost: int = 0
    failed_on: set[str] = field(default_factory=set)

    @property
    def is_map(self) -> bool:
        return self.split is not None

    @property
    def name(self) -> str:
        return f"{'m' if self.is_map else 'r'}_{self.index:06d}"

    @property
    def shunned_nodes(self) -> set[str]:
        """A retry goes where the task has not failed, and a twin where it is not running."""
        return self.failed_on | {attempt.record.node for attempt in self.running}

    def locality(self, node: str, rack: str) -> Locality.ValueType:
        if not self.split or not self.split.nodes:
            return NO_PREFERENCE
        if node in self.split.nodes:
            return DATA_LOCAL
        return RACK_LOCAL if rack in self.split.racks else OFF_RACK


@dataclass(eq=False)
class Slot:
    """A container of the job, or the master itself while it runs tasks."""

    container: str
    node: str
    rack: str
    in_master: bool = False
    launched: bool = False
    retiring: bool = False  # it takes no further task
    attempt: "Attempt | None" = None


@dataclass(eq=False)
class Attempt:
    task: Task
    slot: Slot
    record: AttemptRecord
    active_at: float


@dataclass(frozen=True)
class Ask:
    request: str
    priority: int
    nodes: tuple[str, ...]
    racks: tuple[str, ...]
    avoid: tuple[str, ...]  # unless no other node is left


@dataclass(frozen=True)
class Withdraw:
    request: str


@dataclass(frozen=True)
class Launch:
    container: str


@dataclass(frozen=True)
class Send:
    container: str
    order: WorkerOrder


@dataclass(frozen=True)
class Stop:
    container: str


@dataclass(frozen=True)
class Avoid:
    node: str


Command = Ask | Withdraw | Launch | Send | Stop | Avoid

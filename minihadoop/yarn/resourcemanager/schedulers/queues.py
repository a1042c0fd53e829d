"""Queues, their applications, and what those hold."""

from collections import Counter
from dataclasses import dataclass, field

from minihadoop.yarn.model import NOTHING, Resources
from minihadoop.yarn.resourcemanager.schedulers.demand import Ask, Demand
from minihadoop.yarn.resourcemanager.schedulers.nodes import Node


@dataclass(eq=False, slots=True)
class Queue:
    name: str
    weight: float = 1.0
    capacity: float = 0.0
    max_capacity: float = 1.0
    used: Resources = NOTHING
    tasks: int = 0  # containers other than masters
    apps: dict["App", None] = field(default_factory=dict)
    # Applications with unmet requests, sorted by `App.rank`.
    hungry: list["App"] = field(default_factory=list)
    demanded_sizes: Counter[Resources] = field(default_factory=Counter)
    # Applications whose masters are not yet admitted: by user, oldest first.
    unadmitted: dict[str, list["App"]] = field(default_factory=dict)
    admitted_masters: Resources = NOTHING
    admitted_users: Counter[str] = field(default_factory=Counter)


@dataclass(eq=False, slots=True)
class App:
    id: str
    user: str
    queue: Queue
    arrival: int
    master_size: Resources
    task_sizes: set[Resources]  # declared or ever asked for
    admitted: bool = False
    suspect_node: str = ""  # where its last master failed
    used: Resources = NOTHING
    rank: tuple[float, int] = (0.0, 0)
    pending: int = 0
    asks: dict[str, Ask] = field(default_factory=dict)
    demands: list[Demand] = field(default_factory=list)  # by priority
    avoided: set[str] = field(default_factory=set)
    allocations: dict["Allocation", None] = field(default_factory=dict)  # oldest first


@dataclass(eq=False, slots=True)
class Allocation:
    app: App
    node: Node
    size: Resources
    is_master: bool = False
    request_id: str = ""
    container_id: str = ""  # for the ResourceManager to fill in
    leaving: bool = False  # its container has been told to stop

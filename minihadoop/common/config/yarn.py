"""The `yarn` section of the config."""

import re
from typing import Annotated, Literal

import msgspec

from minihadoop.common.config.section import Count, Fraction, Seconds, Section, Size

DEFAULT_QUEUE = "default"

Wait = Annotated[float, msgspec.Meta(ge=0)]
Share = Annotated[float, msgspec.Meta(gt=0, le=1)]


class QueueConfig(Section, frozen=True):
    # Fair: busy queues share the cluster in proportion to their weights.
    weight: Annotated[float, msgspec.Meta(gt=0)] = 1.0
    # Capacity: the guaranteed share. Queues that leave it out divide what remains.
    capacity: Fraction | None = None
    max_capacity: Share = 1.0


class YarnConfig(Section, frozen=True):
    scheduler: Literal["fair", "capacity", "fifo"] = "fair"
    fair_by: Literal["dominant", "memory"] = "dominant"
    queues: dict[str, QueueConfig] = msgspec.field(
        default_factory=lambda: {DEFAULT_QUEUE: QueueConfig()}
    )
    # Fair: an application that names no queue goes to one of its user's own.
    user_queues: bool = False
    # The share of the cluster, and of each queue's maximum, that masters may hold.
    max_master_share: Share = 0.5
    # Whether the nodes and racks that a request prefers are heeded. Off, it shows what they save.
    locality: bool = True
    # How long a request may leave a node idle before it takes its rack, and then any node.
    rack_wait_s: Wait = 1.0
    anywhere_wait_s: Wait = 1.5
    # How long smaller requests may pass a large one before a node is kept for it.
    reserve_after_s: Seconds = 2.0
    preemption: bool = True
    # How long a master has to give back a container before it is killed.
    preemption_grace_s: Wait = 15.0
    max_active_applications: Count = 10_000
    max_finished_applications: Count = 1000

    heartbeat_s: Seconds = 1.0
    node_expiry_s: Seconds = 15.0
    # A NodeManager whose connection closed has most likely died, so it gets less time.
    node_reconnect_s: Seconds = 3.0
    master_expiry_s: Seconds = 60.0
    # How long a master may run on after it has reported the end.
    master_exit_s: Seconds = 10.0

    # Modules that containers find already imported, and services that NodeManagers serve.
    preload: tuple[str, ...] = ("minihadoop.mapreduce.preload",)
    services: tuple[str, ...] = ("minihadoop.mapreduce.shuffle.service:ShuffleService",)
    memory_check_s: Seconds = 0.25
    # Between SIGTERM and SIGKILL.
    stop_grace_s: Wait = 0.25
    cache_size: Size = Size(4 << 30)
    max_log_size: Size = Size(1 << 30)
    # A node with less free disk than this takes no new containers.
    min_free_disk: Size = Size(256 << 20)
    log_folder: Annotated[str, msgspec.Meta(pattern=r"^/.")] = "/tmp/logs"
    log_retention_s: Seconds = 7 * 24 * 3600.0
    docker_network: str = "host"

    def __post_init__(self) -> None:
        if not self.queues:
            raise ValueError("queues must name at least one queue")
        for name, queue in self.queues.items():
            if not re.fullmatch(r"[\w-]+", name):
                raise ValueError(f"the queue name {name!r} may hold only letters, digits, _ and -")
            if (queue.capacity or 0) > queue.max_capacity:
                raise ValueError(f"the capacity of queue {name} is above its max_capacity")
        if sum(queue.capacity or 0 for queue in self.queues.values()) > 1 + 1e-9:
            raise ValueError("the capacities of the queues add up to more than 1")
        if self.heartbeat_s >= min(self.node_expiry_s, self.master_expiry_s):
            raise ValueError("heartbeat_s must be shorter than node_expiry_s and master_expiry_s")

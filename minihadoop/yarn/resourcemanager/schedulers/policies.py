"""The three schedulers. A policy only ranks: locality and limits are the same under all."""

from typing import Protocol

from minihadoop.common.config.yarn import YarnConfig
from minihadoop.yarn.model import Resources
from minihadoop.yarn.resourcemanager.schedulers.queues import Queue


class Policy(Protocol):
    """Lower ranks are served first, and among equals the earlier application."""

    def queue_rank(self, queue: Queue, used: Resources, total: Resources) -> float: ...

    def app_rank(self, used: Resources, total: Resources) -> float: ...

    def may_preempt(self, taker_rank: float, giver_rank: float) -> bool:
        """Whether a container should change hands, given both sides' ranks afterwards."""


class Fifo:
    def queue_rank(self, queue: Queue, used: Resources, total: Resources) -> float:
        return 0.0

    def app_rank(self, used: Resources, total: Resources) -> float:
        return 0.0

    def may_preempt(self, taker_rank: float, giver_rank: float) -> bool:
        return False


class Capacity(Fifo):
    """The queue furthest below its guarantee goes first; within a queue, the oldest application."""

    def queue_rank(self, queue: Queue, used: Resources, total: Resources) -> float:
        # A queue with no guarantee ranks above 1 as soon as it holds anything.
        return used.share_of(total) / max(queue.capacity, 1e-9)

    def may_preempt(self, taker_rank: float, giver_rank: float) -> bool:
        # Within a queue both ranks are 0, and nothing changes hands.
        return 0 < taker_rank <= max(giver_rank, 1 + 1e-9) and giver_rank >= 1 - 1e-9


class Fair:
    """Whoever holds least goes first: among queues for their weight, then within the queue."""

    def __init__(self, by_memory: bool) -> None:
        self._by_memory = by_memory

    def queue_rank(self, queue: Queue, used: Resources, total: Resources) -> float:
        return self.app_rank(used, total) / queue.weight

    def app_rank(self, used: Resources, total: Resources) -> float:
        return used.memory_mb / (total.memory_mb or 1) if self._by_memory else used.share_of(total)

    def may_preempt(self, taker_rank: float, giver_rank: float) -> bool:
        # The taker never passes the giver, so no container is ever taken back.
        return taker_rank <= giver_rank + 1e-9


def policy_for(settings: YarnConfig) -> Policy:
    if settings.scheduler == "fair":
        return Fair(by_memory=settings.fair_by == "memory")
    return Capacity() if settings.scheduler == "capacity" else Fifo()

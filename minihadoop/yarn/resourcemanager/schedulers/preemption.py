"""Which containers should be given back, so that waiting applications get their share.

The plan is made afresh each time from what is held now. A container stays in it for as long as
it is owed, and drops out as soon as the need is met some other way.
"""

from collections.abc import Collection
from heapq import heapify, heappop, heappush
from itertools import islice

from minihadoop.yarn.model import NOTHING, Resources
from minihadoop.yarn.resourcemanager.schedulers.demand import Demand
from minihadoop.yarn.resourcemanager.schedulers.nodes import Node
from minihadoop.yarn.resourcemanager.schedulers.queues import Allocation, App, Queue
from minihadoop.yarn.resourcemanager.schedulers.scheduler import Scheduler

# Bounds on the work of one plan. What they leave out is found by a later one.
_MAX_CLAIMS = 128
_MAX_NODES_TRIED = 32


def plan_preemption(
    scheduler: Scheduler, already_asked: Collection[Allocation], now: float
) -> list[Allocation]:
    ledger = scheduler.ledger
    takers = list(islice(scheduler.in_order(ledger.queues.values()), _MAX_CLAIMS))
    if not takers or not ledger.settings.preemption:
        return []
    plan = _Plan(scheduler, already_asked)
    line = [(plan.rank(app), app.arrival, 0, app) for app in takers]
    heapify(line)
    # Where the poorest has no claim, nor has a richer one of the same queue for the same thing.
    hopeless: set[tuple[Queue, Resources]] = set()
    while line and plan.claims < _MAX_CLAIMS:
        _, _, claimed, app = heappop(line)
        demand = app.demands[0]
        if (app.queue, demand.size) in hopeless or not _wants_more(demand, claimed):
            continue
        if not (claim := plan.claim(app, demand)):
            if not (demand.strict or demand.is_master or demand.avoided or app.avoided):
                hopeless.add((app.queue, demand.size))
            continue
        node, given_back = claim
        demand.start_waiting(now)  # or it would pass over the very room that is made for it
        heappush(line, (plan.rank(app), app.arrival, claimed + 1, app))
        # Room that comes free piecemeal would be taken again before there was enough.
        if given_back > 1 and demand not in scheduler.reservations and node not in ledger.reserved:
            scheduler.reserve(app, demand, node, now)
    return list(plan.taken)


def _wants_more(demand: Demand, claimed: int) -> bool:
    return sum(ask.count for ask in islice(demand, claimed + 1)) > claimed


class _Plan:
    """The cluster as it would be after the moves chosen so far."""

    def __init__(self, scheduler: Scheduler, already_asked: Collection[Allocation]) -> None:
        self._scheduler = scheduler
        self._ledger = scheduler.ledger
        self._already_asked = already_asked
        self._changes: dict[App | Queue | Node, Resources] = {}
        self._givers = [
            app
            for queue in self._ledger.queues.values()
            for app in queue.apps
            if len(app.allocations) > 1
        ]
        self._candidates: dict[App, list[Allocation]] = {}
        self.taken: dict[Allocation, None] = {}
        self.claims = 0

    def rank(self, app: App) -> tuple[float, float]:
        policy, total = self._ledger.policy, self._ledger.total
        return (
            policy.queue_rank(app.queue, self._used(app.queue), total),
            policy.app_rank(self._used(app), total),
        )

    def claim(self, taker: App, demand: Demand) -> tuple[Node, int] | None:
        """Make room for one more container, if it is owed. Says where, and from how many."""
        usable = self._scheduler.acceptable(taker, demand)
        may_grow = self._scheduler.within_limit(taker.queue, self._used(taker.queue), demand)
        if may_grow and next(self._ledger.vacancies.offer(demand.size, usable), None):
            return None  # it is waiting for locality, not for room
        tried: set[Node] = set()
        givers = (app for app in self._givers if may_grow or app.queue is taker.queue)
        for giver in sorted(givers, key=self.rank, reverse=True):
            if self.rank(giver) <= self.rank(taker):
                break
            for held in self._cheapest_first(giver):
                if held in self.taken or held.node in tried or not held.node.open:
                    continue
                if usable(held.node) and (chosen := self._make_room(taker, demand, held)):
                    self.taken.update(dict.fromkeys(chosen))
                    self.claims += 1
                    return held.node, len(chosen)
                tried.add(held.node)
                if len(tried) == _MAX_NODES_TRIED:
                    return None
        return None

    def _cheapest_first(self, giver: App) -> list[Allocation]:
        """Those already going or asked for, then the youngest, which have least work to lose."""
        if giver not in self._candidates:
            self._candidates[giver] = sorted(
                (held for held in reversed(giver.allocations) if not held.is_master),
                key=lambda held: not (held.leaving or held in self._already_asked),
            )
        return self._candidates[giver]

    def _make_room(self, taker: App, demand: Demand, first: Allocation) -> list[Allocation]:
        """Take `first`, and its neighbours if need be. Changes nothing unless that is enough."""
        node, queue = first.node, taker.queue
        chosen: list[Allocation] = []
        self._shift(taker, node, demand.size)
        for held in dict.fromkeys((first, *reversed(node.allocations))):
            if held.is_master or held.app is taker or held in self.taken:
                continue
            self._shift(held.app, node, NOTHING - held.size)
            if not self._is_owed(taker, held.app):
                self._shift(held.app, node, held.size)
                continue
            chosen.append(held)
            if self._changes[node].fits_in(node.free) and self._scheduler.within_limit(
                queue, self._used(queue) - demand.size, demand
            ):
                return chosen
        self._shift(taker, node, NOTHING - demand.size)
        for held in chosen:
            self._shift(held.app, node, held.size)
        return []

    def _is_owed(self, taker: App, giver: App) -> bool:
        level = int(taker.queue is giver.queue)
        return self._ledger.policy.may_preempt(self.rank(taker)[level], self.rank(giver)[level])

    def _shift(self, app: App, node: Node, change: Resources) -> None:
        for holder in (app, app.queue, node):
            self._changes[holder] = self._changes.get(holder, NOTHING) + change

    def _used(self, holder: App | Queue) -> Resources:
        return holder.used + self._changes[holder] if holder in self._changes else holder.used

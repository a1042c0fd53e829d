"""Who holds and wants what. It keeps the books, and leaves the choices to the scheduler."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Hashable
from operator import attrgetter
from typing import TypeVar

from minihadoop.common.config.yarn import DEFAULT_QUEUE, QueueConfig, YarnConfig
from minihadoop.common.errors import InvalidRequest
from minihadoop.common.spelling import did_you_mean
from minihadoop.yarn.model import NOTHING, Request, Resources
from minihadoop.yarn.resourcemanager.schedulers.demand import Ask, Demand, Terms
from minihadoop.yarn.resourcemanager.schedulers.nodes import Node, Vacancies
from minihadoop.yarn.resourcemanager.schedulers.policies import policy_for
from minihadoop.yarn.resourcemanager.schedulers.queues import Allocation, App, Queue

Key = TypeVar("Key", bound=Hashable)

_RANK = attrgetter("rank")


class Ledger:
    def __init__(self, settings: YarnConfig) -> None:
        self.nodes: dict[str, Node] = {}
        self.open_nodes: dict[Node, None] = {}
        self.open_racks: Counter[str] = Counter()
        self.total = NOTHING  # of the open nodes
        self.vacancies = Vacancies()
        self.reserved: set[Node] = set()  # kept out of the vacancies
        self.queues: dict[str, Queue] = {}
        self.configure(settings)

    # Queues

    def configure(self, settings: YarnConfig) -> None:
        """Take new settings. A queue that they leave out stays until its applications end."""
        self.settings = settings
        self.policy = policy_for(settings)
        stated = [queue.capacity for queue in settings.queues.values()]
        spare = max(0.0, 1 - sum(filter(None, stated))) / (stated.count(None) or 1)
        for name in [*settings.queues, *self.queues]:
            queue = self.queues.setdefault(name, Queue(name))
            config = settings.queues.get(name, QueueConfig(capacity=0.0))
            queue.weight, queue.max_capacity = config.weight, config.max_capacity
            share = spare if config.capacity is None else config.capacity
            queue.capacity = min(share, config.max_capacity)
            self._drop_if_unused(queue)
        self._rank_all()

    def queue_name(self, wanted: str | None, user: str) -> str:
        """The queue that `user` means by `wanted`. Hadoop's `root.` may come first."""
        name = (wanted or "").strip().removeprefix("root.")
        if self.settings.user_queues and name in ("", user):
            return user
        if not name:
            return DEFAULT_QUEUE if DEFAULT_QUEUE in self.settings.queues else self._no_default()
        if name not in self.settings.queues:
            hint = did_you_mean(name, self.settings.queues)
            raise InvalidRequest(f"There is no queue {name!r}. {hint}")
        return name

    def _no_default(self) -> str:
        raise InvalidRequest(f"Name a queue: this cluster has {', '.join(self.settings.queues)}.")

    def queue(self, name: str) -> Queue:
        return self.queues.setdefault(name, Queue(name))

    def _drop_if_unused(self, queue: Queue) -> None:
        if not queue.apps and queue.name not in self.settings.queues:
            del self.queues[queue.name]

    # Nodes

    def add_node(self, name: str, rack: str, capacity: Resources) -> Node:
        """Add a closed node, or describe anew one that is closed and holds nothing."""
        node = self.nodes.setdefault(name, Node(name, rack, capacity, capacity))
        node.rack, node.capacity, node.free = rack, capacity, capacity
        return node

    def set_open(self, node: Node, open: bool) -> None:
        if node.open == open:
            return
        node.open = open
        if open:
            self.open_nodes[node] = None
            self.open_racks[node.rack] += 1
            self.total += node.capacity
        else:
            del self.open_nodes[node]
            decrement(self.open_racks, node.rack)
            self.total -= node.capacity
        self.relist(node)
        self._rank_all()

    def relist(self, node: Node) -> None:
        if node.open and node not in self.reserved:
            self.vacancies.add(node)
        else:
            self.vacancies.discard(node)

    # Applications

    def enqueue(self, app: App, queue: Queue) -> None:
        app.queue = queue
        queue.apps[app] = None
        queue.used += app.used
        queue.tasks += sum(not held.is_master for held in app.allocations)
        queue.demanded_sizes.update(demand.size for demand in app.demands)
        self._rank(app)

    def dequeue(self, app: App) -> None:
        queue = app.queue
        self._unrank(app)
        del queue.apps[app]
        queue.used -= app.used
        queue.tasks -= sum(not held.is_master for held in app.allocations)
        for demand in app.demands:
            decrement(queue.demanded_sizes, demand.size)
        self._drop_if_unused(queue)

    def add_ask(self, app: App, request: Request, is_master: bool = False) -> None:
        terms = Terms(request.priority, request.resources, request.strict, frozenset(request.avoid))
        nodes, racks = self._places(app, request)
        demand = next((d for d in app.demands if d.terms == terms), None)
        if demand is None:
            demand = Demand(terms, is_master)
            self._unrank(app)
            insort(app.demands, demand, key=attrgetter("priority"))
            app.queue.demanded_sizes[demand.size] += 1
            self._rank(app)
        ask = app.asks[request.id] = Ask(request.id, request.count, nodes, racks, demand)
        demand.add(ask)
        app.pending += ask.count

    def _places(self, app: App, request: Request) -> tuple[tuple[Node, ...], tuple[str, ...]]:
        """The nodes and racks to wait for: those asked for, less any that cannot be had."""
        named = [self.nodes[name] for name in dict.fromkeys(request.nodes) if name in self.nodes]
        if request.strict:
            if request.racks:
                named += (n for n in self.nodes.values() if n.rack in request.racks)
            if not (named := [n for n in named if request.resources.fits_in(n.capacity)]):
                raise InvalidRequest(
                    f"The strict request {request.id!r} names no node that can hold "
                    f"{request.resources}. `yarn node -list -showDetails` shows the nodes."
                )
            return tuple(dict.fromkeys(named)), ()
        avoided = app.avoided.union(request.avoid)
        nodes = tuple(node for node in named if node.open and node.name not in avoided)
        racks = dict.fromkeys((*request.racks, *(node.rack for node in named)))
        return nodes, tuple(rack for rack in racks if rack in self.open_racks)

    def remove_ask(self, app: App, ask: Ask) -> None:
        app.pending -= ask.count
        del app.asks[ask.id]
        ask.demand.remove(ask)
        if not ask.demand:
            self._unrank(app)
            app.demands.remove(ask.demand)
            decrement(app.queue.demanded_sizes, ask.demand.size)
            self._rank(app)

    def fulfil(self, app: App, ask: Ask, node: Node) -> Allocation:
        ask.count -= 1
        app.pending -= 1
        if not ask.count:
            self.remove_ask(app, ask)
        allocation = Allocation(app, node, ask.demand.size, ask.demand.is_master, ask.id)
        self.charge(allocation)
        return allocation

    def charge(self, allocation: Allocation) -> None:
        allocation.app.allocations[allocation] = allocation.node.allocations[allocation] = None
        self._account(allocation, allocation.size, 1)

    def refund(self, allocation: Allocation) -> None:
        del allocation.app.allocations[allocation], allocation.node.allocations[allocation]
        self._account(allocation, NOTHING - allocation.size, -1)

    def _account(self, allocation: Allocation, change: Resources, containers: int) -> None:
        app, node = allocation.app, allocation.node
        node.free -= change
        if allocation.is_master:
            node.used_by_masters += change
        else:
            app.queue.tasks += containers
        self.relist(node)
        self._unrank(app)
        app.used += change
        app.queue.used += change
        self._rank(app)

    def _rank(self, app: App) -> None:
        app.rank = (self.policy.app_rank(app.used, self.total), app.arrival)
        if app.demands:
            insort(app.queue.hungry, app, key=_RANK)

    def _unrank(self, app: App) -> None:
        if app.demands:
            del app.queue.hungry[bisect_left(app.queue.hungry, app.rank, key=_RANK)]

    def _rank_all(self) -> None:
        for queue in self.queues.values():
            hungry, queue.hungry = queue.hungry, []
            for app in hungry:
                self._rank(app)

    def check_invariants(self) -> None:
        self.vacancies.check_invariants()
        assert self.total == sum((node.capacity for node in self.open_nodes), NOTHING)
        for node in self.nodes.values():
            assert node.free == node.capacity - sum((a.size for a in node.allocations), NOTHING)
            assert not node.open or NOTHING.fits_in(node.free), f"{node.name} is over-committed"
            assert (node in self.vacancies) == (node.open and node not in self.reserved)
        apps = [app for queue in self.queues.values() for app in queue.apps]
        assert {held for app in apps for held in app.allocations} == {
            held for node in self.nodes.values() for held in node.allocations
        }
        for queue in self.queues.values():
            assert queue.used == sum((app.used for app in queue.apps), NOTHING)
            assert queue.tasks == sum(not a.is_master for p in queue.apps for a in p.allocations)
            assert queue.hungry == sorted((app for app in queue.apps if app.demands), key=_RANK)
            sizes = Counter(demand.size for app in queue.apps for demand in app.demands)
            assert dict(queue.demanded_sizes) == sizes
        for app in apps:
            assert app.used == sum((held.size for held in app.allocations), NOTHING)
            assert app.pending == sum(ask.count for ask in app.asks.values())
            assert set(app.asks.values()) == {ask for demand in app.demands for ask in demand}
            for demand in app.demands:
                demand.check_invariants()


def decrement(counts: Counter[Key], key: Key) -> None:
    counts[key] -= 1
    if not counts[key]:
        del counts[key]

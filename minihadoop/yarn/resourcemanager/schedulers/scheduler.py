"""Matching requests to nodes.

Applications are served in the policy's order, one container at a time. Each takes room on the
nodes that it named first, and further off only once its brief wait is over.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import merge
from itertools import count, groupby, islice
from operator import attrgetter

from msgspec.structs import replace

from minihadoop.common.config.yarn import YarnConfig
from minihadoop.common.errors import InvalidRequest
from minihadoop.yarn.model import Request, Resources
from minihadoop.yarn.resourcemanager.schedulers.demand import Demand
from minihadoop.yarn.resourcemanager.schedulers.ledger import Ledger
from minihadoop.yarn.resourcemanager.schedulers.masters import Masters
from minihadoop.yarn.resourcemanager.schedulers.nodes import Node
from minihadoop.yarn.resourcemanager.schedulers.queues import Allocation, App, Queue

_FIRST_RESERVATION_S = 10.0


@dataclass(slots=True)
class Reservation:
    """A node on which nothing else starts until a large request fits."""

    app: App
    node: Node
    until: float


class Scheduler:
    def __init__(self, settings: YarnConfig) -> None:
        self.ledger = Ledger(settings)
        self.masters = Masters(self.ledger)
        self.reservations: dict[Demand, Reservation] = {}
        self._arrivals = count()

    # What applications want

    def add_app(
        self, id: str, user: str, queue: str, master: Resources, tasks: Iterable[Resources] = ()
    ) -> App:
        app = App(id, user, self.ledger.queue(queue), next(self._arrivals), master, set(tasks))
        self.ledger.enqueue(app, app.queue)
        return app

    def move(self, app: App, queue: str) -> None:
        admitted, in_line = app.admitted, self.masters.is_in_line(app)
        self.masters.withdraw(app)
        self.ledger.dequeue(app)
        self.ledger.enqueue(app, self.ledger.queue(queue))
        if admitted:
            self.masters.admit(app)
        elif in_line:
            self.masters.line_up(app)

    def request(self, app: App, request: Request) -> None:
        """Add a request, in place of any with the same id."""
        if request.resources not in app.task_sizes:
            self.check_possible(app.master_size, [request.resources])
            self.masters.note_task_size(app, request.resources)
        self.cancel(app, request.id)
        if not (self.ledger.settings.locality or request.strict):
            request = replace(request, nodes=(), racks=())
        if request.count:
            self.ledger.add_ask(app, request)

    def cancel(self, app: App, request_id: str) -> None:
        if ask := app.asks.get(request_id):
            self.ledger.remove_ask(app, ask)

    def cancel_all(self, app: App) -> None:
        for request_id in list(app.asks):
            self.cancel(app, request_id)

    def check_possible(self, master: Resources, tasks: Sequence[Resources]) -> None:
        """Refuse what no known node could hold even on an empty cluster."""
        nodes = self.ledger.nodes.values()
        if not nodes:
            return  # they have yet to register
        for size in (master, *tasks):
            if not any(size.fits_in(node.capacity) for node in nodes):
                largest = min((node.capacity for node in nodes), key=size.share_of)
                raise InvalidRequest(
                    f"No node can ever hold a container of {size}: the largest has {largest}. "
                    "Ask for less, or raise the nodes' memory_mb and cores in the config."
                )
        for size in tasks:
            if not any(
                size.fits_in(other.capacity - master if other is home else other.capacity)
                for home in nodes
                if master.fits_in(home.capacity)
                for other in nodes
            ):
                raise InvalidRequest(
                    f"No node can ever hold a container of {size} beside the application's master "
                    f"({master}). Ask for less, or raise the nodes' memory_mb in the config."
                )

    # Who gets it

    def schedule(self, now: float) -> list[Allocation]:
        """Grant all that can be granted now."""
        self.masters.admit_waiting()
        grants = self._settle_reservations(now)
        # Room only shrinks from here on, so each demand's search resumes where it stopped.
        searches: dict[Demand, Iterator[Node]] = {}
        while step := self._choose(searches, now):
            app, demand, node, overtaken = step
            if not self._reserve_instead(node, demand, overtaken, now):
                grants.append(self.ledger.fulfil(app, demand.best_for(node), node))
        return grants

    def in_order(self, queues: Iterable[Queue]) -> Iterator[App]:
        """The hungry applications of `queues`, the most deserving first."""
        ledger = self.ledger

        def rank(queue: Queue) -> float:
            return ledger.policy.queue_rank(queue, queue.used, ledger.total)

        for _, equals in groupby(sorted(queues, key=rank), key=rank):
            yield from merge(*(queue.hungry for queue in equals), key=attrgetter("rank"))

    def within_limit(self, queue: Queue, used: Resources, demand: Demand) -> bool:
        """Whether a queue that holds `used` may grow. Its first task may, or none could run."""
        return (
            queue.max_capacity == 1
            or demand.is_master
            or (not queue.tasks and used == queue.used)
            or (used + demand.size).share_of(self.ledger.total) <= queue.max_capacity + 1e-9
        )

    def acceptable(self, app: App, demand: Demand) -> Callable[[Node], bool]:
        """A test for the nodes that `demand` may use at all."""
        if demand.is_master:
            return lambda node: self.masters.leaves_room(app, node)
        if demand.strict:
            return lambda node: node in demand.by_node
        # A bad node is better than none.
        choices = (demand.avoided | app.avoided, demand.avoided)
        avoided = next(
            (each for each in choices if self._can_avoid(each, demand.size)), frozenset()
        )
        return lambda node: node.name not in avoided

    def _can_avoid(self, names: frozenset[str], size: Resources) -> bool:
        others = (node for node in self.ledger.open_nodes if node.name not in names)
        return not names or any(node.can_hold(size) for node in others)

    def _choose(
        self, searches: dict[Demand, Iterator[Node]], now: float
    ) -> tuple[App, Demand, Node, list[tuple[App, Demand]]] | None:
        """The next grant, and the demands ahead of it that were too large for any vacancy."""
        has_room = self.ledger.vacancies.has_room
        queues = [queue for queue in self.ledger.queues.values() if queue.hungry]
        if not any(has_room(size) for queue in queues for size in queue.demanded_sizes):
            return None
        overtaken: list[tuple[App, Demand]] = []
        for app in self.in_order(queues):
            holding_out: int | None = None  # the priority that is waiting for a nearer node
            for demand in app.demands:
                if not self.within_limit(app.queue, app.queue.used, demand):
                    continue
                if not has_room(demand.size):
                    overtaken.append((app, demand))
                    continue
                if holding_out in (None, demand.priority):
                    if demand not in searches:
                        searches[demand] = self._search(app, demand, now)
                    if node := next(searches[demand], None):
                        return app, demand, node, overtaken
                    if not demand.anywhere and not demand.strict:
                        holding_out = demand.priority
                demand.start_waiting(now)
        return None

    def _search(self, app: App, demand: Demand, now: float) -> Iterator[Node]:
        settings, vacancies, size = self.ledger.settings, self.ledger.vacancies, demand.size
        # The larger the cluster, the more demands have no data on a node that comes free, so
        # passing one over must cost little.
        if vacancies.has_room_among(size, demand.by_node.keys()):
            yield from self._offer(app, demand, demand.by_node.__contains__, demand.by_node)
        if vacancies.has_room(size):
            demand.start_waiting(now)
        demand.widen_after_wait(now, settings.rack_wait_s, settings.anywhere_wait_s)
        if demand.by_rack:
            yield from self._offer(app, demand, lambda node: node.rack in demand.by_rack)
        if demand.anywhere:
            yield from self._offer(app, demand, lambda node: bool(demand.anywhere))

    def _offer(
        self,
        app: App,
        demand: Demand,
        is_near: Callable[[Node], bool],
        among: Collection[Node] | None = None,
    ) -> Iterator[Node]:
        usable = self.acceptable(app, demand)
        return self.ledger.vacancies.offer(demand.size, lambda n: is_near(n) and usable(n), among)

    # Large requests

    def _reserve_instead(
        self, node: Node, winner: Demand, overtaken: list[tuple[App, Demand]], now: float
    ) -> bool:
        """Keep `node` for a demand that smaller ones have been passing for too long."""
        if winner.is_master:
            return False  # they are few, and a tiny job should not wait for a large one's room
        for app, demand in overtaken:
            if demand.overtaken_at is None:
                demand.overtaken_at = now
            if (
                now >= demand.overtaken_at + self.ledger.settings.reserve_after_s
                and demand not in self.reservations
                and node.can_hold(demand.size)
                and self.acceptable(app, demand)(node)
            ):
                self.reserve(app, demand, node, now)
                return True
        return False

    def reserve(self, app: App, demand: Demand, node: Node, now: float) -> None:
        # The containers there may themselves be waiting for the small ones that this holds up.
        # So a reservation lapses, and each lasts twice as long as the one before.
        until = now + _FIRST_RESERVATION_S * 2**demand.lapsed_reservations
        self.reservations[demand] = Reservation(app, node, until)
        self.ledger.reserved.add(node)
        self.ledger.relist(node)

    def _settle_reservations(self, now: float) -> list[Allocation]:
        grants = []
        for demand, reservation in list(self.reservations.items()):
            app, node = reservation.app, reservation.node
            if demand and node.open and self.within_limit(app.queue, app.queue.used, demand):
                if demand.size.fits_in(node.free) and self.acceptable(app, demand)(node):
                    grants.append(self.ledger.fulfil(app, demand.best_for(node), node))
                elif now < reservation.until:
                    continue
                else:
                    demand.overtaken_at = None
                    demand.lapsed_reservations += 1
            del self.reservations[demand]
            self.ledger.reserved.remove(node)
            self.ledger.relist(node)
        return grants

    def why_waiting(self, app: App) -> str:
        """In words, what keeps the application's first request from being granted."""
        ledger, queue = self.ledger, app.queue
        if not ledger.open_nodes:
            return "No NodeManager is taking containers; `yarn node -list -all` shows them."
        if not app.demands:
            return (
                f"Masters already hold as much of queue {queue.name} as they may "
                f"({ledger.settings.max_master_share:.0%}, yarn.max_master_share). "
                "This application starts when others end."
            )
        demand = app.demands[0]
        wanted = f"{'its master' if demand.is_master else 'a container'} of {demand.size}"
        if not self.within_limit(queue, queue.used, demand):
            return f"Queue {queue.name} is at its maximum, {queue.max_capacity:.0%} of the cluster."
        if not any(demand.size.fits_in(node.capacity) for node in ledger.open_nodes):
            return f"No node that is running can hold {wanted}."
        if demand in self.reservations:
            return f"{self.reservations[demand].node.name} is being emptied for {wanted}."
        if not ledger.vacancies.has_room(demand.size):
            others = sum(bool(a.allocations) for q in ledger.queues.values() for a in q.apps)
            others -= bool(app.allocations)
            return f"No node has room for {wanted}; {others} other application(s) are running."
        if demand.is_master:
            return f"The room for {wanted} is needed by tasks."
        if demand.strict:
            names = ", ".join(node.name for node in islice(demand.by_node, 5))
            return f"It wants {wanted} on {names} only, and none of those can take it now."
        if demand.anywhere:
            return f"The only room for {wanted} is on nodes that it avoids."
        return f"Waiting briefly for room near its data, for {wanted}."

    def check_invariants(self) -> None:
        self.ledger.check_invariants()
        self.masters.check_invariants()
        assert self.ledger.reserved == {held.node for held in self.reservations.values()}
        assert len(self.ledger.reserved) == len(self.reservations)

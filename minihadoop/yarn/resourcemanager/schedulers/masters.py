"""Keeping masters from deadlocking the cluster.

A master holds its room until its tasks have run, so masters alone must never fill the cluster.
Three rules see to it. Masters get only a share of it. A master is not placed where it would take
the last room for some application's tasks. And if a request comes, undeclared, that fits beside
no node's masters, the youngest of them make way.
"""

from bisect import insort
from collections import Counter
from collections.abc import Iterable
from operator import attrgetter

from minihadoop.yarn.model import NOTHING, Request, Resources
from minihadoop.yarn.resourcemanager.schedulers.demand import Demand
from minihadoop.yarn.resourcemanager.schedulers.ledger import Ledger, decrement
from minihadoop.yarn.resourcemanager.schedulers.nodes import Node
from minihadoop.yarn.resourcemanager.schedulers.queues import Allocation, App, Queue

_REQUEST_ID = "master"


class Masters:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._task_sizes: Counter[Resources] = Counter()  # of the admitted applications

    def line_up(self, app: App) -> None:
        insort(app.queue.unadmitted.setdefault(app.user, []), app, key=attrgetter("arrival"))

    def is_in_line(self, app: App) -> bool:
        return app in app.queue.unadmitted.get(app.user, ())

    def withdraw(self, app: App) -> None:
        """Take the application out of line, or give up its admission."""
        queue = app.queue
        if app.admitted:
            app.admitted = False
            queue.admitted_masters -= app.master_size
            decrement(queue.admitted_users, app.user)
            for size in app.task_sizes:
                decrement(self._task_sizes, size)
        elif self.is_in_line(app):
            queue.unadmitted[app.user].remove(app)
            if not queue.unadmitted[app.user]:
                del queue.unadmitted[app.user]

    def admit(self, app: App) -> None:
        self.withdraw(app)
        app.admitted = True
        app.queue.admitted_masters += app.master_size
        app.queue.admitted_users[app.user] += 1
        self._task_sizes.update(app.task_sizes)

    def admit_waiting(self) -> None:
        """Turn as many waiting applications as the masters' share allows into requests."""
        ledger = self._ledger
        while ledger.open_nodes and (
            heads := [app for queue in ledger.queues.values() if (app := self._next_in(queue))]
        ):
            app = min(heads, key=self._turn)
            self.admit(app)
            others = [*ledger.nodes.keys() - {app.suspect_node}] if app.suspect_node else []
            request = Request(_REQUEST_ID, app.master_size, nodes=sorted(others))
            ledger.add_ask(app, request, is_master=True)

    def _turn(self, app: App) -> tuple[float, int, int]:
        ledger, queue = self._ledger, app.queue
        # Under Fair, one user's flood of applications must not keep another's waiting.
        own = queue.admitted_users[app.user] if ledger.settings.scheduler == "fair" else 0
        return (
            ledger.policy.queue_rank(queue, queue.admitted_masters, ledger.total),
            own,
            app.arrival,
        )

    def _next_in(self, queue: Queue) -> App | None:
        if not queue.unadmitted:
            return None
        app = min((line[0] for line in queue.unadmitted.values()), key=self._turn)
        if not queue.admitted_users:
            return app  # or a small queue could never run anything
        total, limit = self._ledger.total, self._ledger.settings.max_master_share
        everywhere = sum((q.admitted_masters for q in self._ledger.queues.values()), NOTHING)
        fits = (everywhere + app.master_size).share_of(total) <= limit and (
            queue.admitted_masters + app.master_size
        ).share_of(total) <= limit * queue.max_capacity
        return app if fits else None

    def note_task_size(self, app: App, size: Resources) -> None:
        if size not in app.task_sizes:
            app.task_sizes.add(size)
            if app.admitted:
                self._task_sizes[size] += 1

    def leaves_room(self, app: App, node: Node) -> bool:
        """Whether `app`'s master can go on `node` and leave every task size a home."""
        beside = node.capacity - node.used_by_masters - app.master_size
        return all(
            size.fits_in(beside)
            or self.has_home(size, but=node)
            or not (size in app.task_sizes or self._is_owed(size, node))
            for size in self._task_sizes
        )

    def _is_owed(self, size: Resources, node: Node) -> bool:
        """Whether `node` can hold `size`, and an application that is already running needs it."""
        return node.can_hold(size) and any(
            size in app.task_sizes and app.allocations
            for queue in self._ledger.queues.values()
            for app in queue.apps
        )

    def has_home(self, size: Resources, but: Node | None = None) -> bool:
        return any(node.can_hold(size) and node is not but for node in self._ledger.open_nodes)

    def in_the_way(self) -> list[Allocation]:
        """The masters that must restart elsewhere so that the oldest stuck application can run."""
        queues = self._ledger.queues.values()
        homeless = {size for q in queues for size in q.demanded_sizes if not self.has_home(size)}
        stuck = [
            (app, demand.size, nodes)
            for queue in queues
            for app in queue.hungry
            for demand in app.demands
            if not demand.is_master and (demand.strict or demand.size in homeless)
            for nodes in self._choices(demand)
            if not any(node.can_hold(demand.size) for node in nodes)
        ]
        for app, size, nodes in sorted(stuck, key=lambda each: each[0].arrival):
            ways = (self._clear(node, app, size) for node in nodes)
            if found := [way for way in ways if way is not None]:
                # Its own master moves only when no other's will do.
                return min(found, key=lambda way: (_holds(way, app), len(way)))
        return []

    def _choices(self, demand: Demand) -> list[list[Node]]:
        """The open nodes that could serve a demand or, if it is strict, each of its asks."""
        open_nodes = self._ledger.open_nodes
        if not demand.strict:
            return [list(open_nodes)]
        return [[node for node in ask.nodes if node in open_nodes] for ask in demand]

    def _clear(self, node: Node, app: App, size: Resources) -> list[Allocation] | None:
        """The fewest young masters whose leaving lets `node` hold `size`, if any will."""
        room = node.capacity - node.used_by_masters
        movable = [m for m in node.allocations if m.is_master and m.app.arrival >= app.arrival]
        leaving = []
        for master in sorted(movable, key=lambda m: (not m.leaving, -m.app.arrival)):
            leaving.append(master)
            room += master.size
            if size.fits_in(room):
                return leaving
        return None

    def check_invariants(self) -> None:
        admitted = [app for q in self._ledger.queues.values() for app in q.apps if app.admitted]
        assert self._task_sizes == Counter(size for app in admitted for size in app.task_sizes)
        for queue in self._ledger.queues.values():
            sizes = (app.master_size for app in queue.apps if app.admitted)
            assert queue.admitted_masters == sum(sizes, NOTHING)
            for line in queue.unadmitted.values():
                assert line and all(app in queue.apps and not app.admitted for app in line)


def _holds(allocations: Iterable[Allocation], app: App) -> bool:
    return any(allocation.app is app for allocation in allocations)

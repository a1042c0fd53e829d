"""An application's unmet requests, indexed by where they may run now."""

from collections import OrderedDict, deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, TypeAlias, TypeVar

from minihadoop.yarn.model import Resources
from minihadoop.yarn.resourcemanager.schedulers.nodes import Node

Key = TypeVar("Key", bound=Hashable)


class Reach(IntEnum):
    """How far from its data a request will go."""

    NODE = 0
    RACK = 1
    ANYWHERE = 2


@dataclass(eq=False, slots=True)
class Ask:
    """What remains of one request."""

    id: str
    count: int
    nodes: tuple[Node, ...]
    racks: tuple[str, ...]
    demand: "Demand"
    reach: Reach = Reach.NODE


Asks: TypeAlias = OrderedDict[Ask, None]


class Terms(NamedTuple):
    priority: int
    size: Resources
    strict: bool
    avoided: frozenset[str]


class Demand:
    """The asks of one application that have the same terms.

    An ask's wait for locality starts when a node with room is first passed over on its account.
    Time spent queueing for a full cluster does not count: no choice was being made then.
    """

    def __init__(self, terms: Terms, is_master: bool) -> None:
        self.terms = terms
        self.priority, self.size, self.strict, self.avoided = terms
        self.is_master = is_master
        self.by_node: dict[Node, Asks] = {}
        self.by_rack: dict[str, Asks] = {}
        self.anywhere: Asks = OrderedDict()
        # When a smaller request first took room that this one was ahead in line for.
        self.overtaken_at: float | None = None
        self.lapsed_reservations = 0
        self._asks: Asks = OrderedDict()
        self._never_passed: Asks = OrderedDict()
        self._waiting: dict[Reach, deque[tuple[float, Asks]]] = {
            Reach.RACK: deque(),
            Reach.ANYWHERE: deque(),
        }

    def __bool__(self) -> bool:
        return bool(self._asks)

    def __iter__(self) -> Iterator[Ask]:
        return iter(self._asks)

    def add(self, ask: Ask) -> None:
        self._asks[ask] = None
        for node in ask.nodes:
            self.by_node.setdefault(node, OrderedDict())[ask] = None
        if self.strict:
            return
        if not ask.nodes:
            self._widen(ask, Reach.RACK if ask.racks else Reach.ANYWHERE)
        if ask.reach < Reach.ANYWHERE:
            self._never_passed[ask] = None

    def remove(self, ask: Ask) -> None:
        ask.count = 0
        del self._asks[ask]
        self._never_passed.pop(ask, None)
        self.anywhere.pop(ask, None)
        for node in ask.nodes:
            _unindex(self.by_node, node, ask)
        if ask.reach >= Reach.RACK:
            for rack in ask.racks:
                _unindex(self.by_rack, rack, ask)

    def best_for(self, node: Node) -> Ask:
        """The oldest ask among those nearest to `node`."""
        near = self.by_node.get(node) or self.by_rack.get(node.rack) or self.anywhere
        return next(iter(near or self._asks))

    def start_waiting(self, now: float) -> None:
        if self._never_passed:
            for waiting in self._waiting.values():
                waiting.append((now, self._never_passed))
            self._never_passed = OrderedDict()

    def widen_after_wait(self, now: float, rack_wait_s: float, anywhere_wait_s: float) -> None:
        for reach, wait_s in ((Reach.RACK, rack_wait_s), (Reach.ANYWHERE, anywhere_wait_s)):
            waiting = self._waiting[reach]
            while waiting and waiting[0][0] + wait_s <= now:
                for ask in waiting.popleft()[1]:
                    if ask.count:
                        self._widen(ask, reach)

    def _widen(self, ask: Ask, reach: Reach) -> None:
        if ask.reach < Reach.RACK:
            for rack in ask.racks:
                self.by_rack.setdefault(rack, OrderedDict())[ask] = None
        if reach is Reach.ANYWHERE:
            self.anywhere[ask] = None
        ask.reach = max(ask.reach, reach)

    def check_invariants(self) -> None:
        assert all(ask.count > 0 and ask.demand is self for ask in self._asks)
        assert {(n, a) for n, asks in self.by_node.items() for a in asks} == {
            (node, ask) for ask in self._asks for node in ask.nodes
        }
        assert {(r, a) for r, asks in self.by_rack.items() for a in asks} == {
            (rack, ask) for ask in self._asks if ask.reach >= Reach.RACK for rack in ask.racks
        }
        assert set(self.anywhere) == {ask for ask in self._asks if ask.reach is Reach.ANYWHERE}


def _unindex(index: dict[Key, Asks], key: Key, ask: Ask) -> None:
    del index[key][ask]
    if not index[key]:
        del index[key]

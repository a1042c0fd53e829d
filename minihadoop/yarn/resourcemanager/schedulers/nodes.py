"""The scheduler's view of nodes, and an index that finds room without looking at them all."""

from collections.abc import Callable, Collection, Iterator, KeysView
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import TYPE_CHECKING

from minihadoop.yarn.model import NOTHING, Resources

if TYPE_CHECKING:
    from minihadoop.yarn.resourcemanager.schedulers.queues import Allocation


@dataclass(eq=False, slots=True)
class Node:
    name: str
    rack: str
    capacity: Resources
    free: Resources
    used_by_masters: Resources = NOTHING
    open: bool = False  # whether it takes new containers
    allocations: dict["Allocation", None] = field(default_factory=dict)  # oldest first

    def can_hold(self, size: Resources) -> bool:
        """Whether `size` fits once the tasks here have ended. Masters outstay their tasks."""
        return size.fits_in(self.capacity - self.used_by_masters)


class Vacancies:
    """Nodes grouped by what they have free. The number of groups does not grow with the cluster."""

    def __init__(self) -> None:
        self._groups: dict[Resources, dict[Node, None]] = {}
        self._listed_as: dict[Node, Resources] = {}
        self._fitting: dict[Resources, list[Resources]] = {}  # until a group comes or goes

    def __contains__(self, node: Node) -> bool:
        return node in self._listed_as

    def add(self, node: Node) -> None:
        """List the node, or list it anew after a change. It goes last among its equals."""
        self.discard(node)
        self._listed_as[node] = node.free
        if node.free not in self._groups:
            self._groups[node.free] = {}
            self._fitting.clear()
        self._groups[node.free][node] = None

    def discard(self, node: Node) -> None:
        if (free := self._listed_as.pop(node, None)) is not None:
            del self._groups[free][node]
            if not self._groups[free]:
                del self._groups[free]
                self._fitting.clear()

    def has_room(self, size: Resources) -> bool:
        return bool(self._groups_for(size))

    def has_room_among(self, size: Resources, nodes: KeysView[Node]) -> bool:
        return not all(nodes.isdisjoint(self._groups[f].keys()) for f in self._groups_for(size))

    def _groups_for(self, size: Resources) -> list[Resources]:
        """Roomiest first."""
        if size not in self._fitting:
            self._fitting[size] = sorted(filter(size.fits_in, self._groups), reverse=True)
        return self._fitting[size]

    def offer(
        self,
        size: Resources,
        wanted: Callable[[Node], bool],
        among: Collection[Node] | None = None,
    ) -> Iterator[Node]:
        """Wanted nodes with room for `size`, roomiest first, which spreads work evenly.

        The caller takes room on each before asking for the next, so a node may come up again.
        `among`, if given, holds every wanted node, and saves a search of the rest.
        """
        refused: set[Resources] = set()
        while free := next(filterfalse(refused.__contains__, self._groups_for(size)), None):
            group = self._groups[free]
            few = among if among is not None and len(among) < len(group) else group
            refused.add(free)
            for node in list(few):
                if node in group and wanted(node):
                    yield node
                    refused.clear()  # nodes have moved between groups

    def check_invariants(self) -> None:
        for node, free in self._listed_as.items():
            assert node.open and node.free == free and node in self._groups[free]
        assert sum(map(len, self._groups.values())) == len(self._listed_as)

"""Tasks that wait for a container: which one a free slot takes, and what is asked of YARN."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import count

from minihadoop.mapreduce.appmaster.model import Ask, Command, Task, Withdraw

# YARN serves lower numbers first.
_RETRY, _MAP, _REDUCE, _TWIN = 5, 10, 20, 30
_ANYWHERE = ""


class Backlog:
    """The waiting tasks of one kind. While it is open, each has one request at YARN."""

    def __init__(self, nodes: Mapping[str, str], emit: Callable[[Command], None]) -> None:
        self._nodes = nodes  # those that the job may use now, with their racks
        self._emit = emit
        self._is_open = False
        self._serial = count()
        self._requests: dict[Task, str | None] = {}
        self._tasks: dict[str, Task] = {}
        self._by_node: dict[str, dict[Task, None]] = defaultdict(dict)
        self.twins: set[Task] = set()

    def __len__(self) -> int:
        """The tasks that are not running at all."""
        return len(self._requests) - len(self.twins)

    def __contains__(self, task: Task) -> bool:
        return task in self._requests

    def add(self, task: Task) -> None:
        self.remove(task)
        self._requests[task] = None
        for node in _homes(task):
            self._by_node[node][task] = None
        if task.running:
            self.twins.add(task)
        if self._is_open:
            self._ask(task)

    def remove(self, task: Task) -> None:
        if task in self._requests:
            self._withdraw(task)
            del self._requests[task]
            self.twins.discard(task)
            for node in _homes(task):
                del self._by_node[node][task]

    def set_open(self, is_open: bool) -> None:
        if is_open != self._is_open:
            self._is_open = is_open
            for task in self._requests:
                self._ask(task) if is_open else self._withdraw(task)

    def granted(self, request: str) -> Task | None:
        """The task that a container was asked for, if it still waits."""
        if task := self._tasks.pop(request, None):
            self._requests[task] = None
        return task

    def suited_to(self, node: str) -> Task | None:
        """A task that loses nothing by running on `node`. Twins wait for YARN's spare room."""
        for home in (node, _ANYWHERE):
            for task in self._by_node[home]:
                if not task.running and node not in task.failed_on:
                    return task
        return None

    def any(self) -> Task | None:
        return next(iter(self._requests), None)

    def _ask(self, task: Task) -> None:
        request = f"{task.name}#{next(self._serial)}"
        self._requests[task], self._tasks[request] = request, task
        priority = _REDUCE if not task.is_map else _RETRY if task.attempts_made else _MAP
        priority = _TWIN if task.running else priority
        shunned = task.shunned_nodes
        nodes = tuple(node for node in _homes(task) if node in self._nodes and node not in shunned)
        racks = task.split.racks if task.split and not shunned else ()
        self._emit(Ask(request, priority, nodes, racks, tuple(sorted(shunned))))

    def _withdraw(self, task: Task) -> None:
        if request := self._requests[task]:
            del self._tasks[request]
            self._requests[task] = None
            self._emit(Withdraw(request))


def _homes(task: Task) -> Iterable[str]:
    return (task.split and task.split.nodes) or (_ANYWHERE,)

"""What a master has asked for and holds: all that it must restate after a reconnection."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from minihadoop.yarn.messages import (
    Avoid,
    Cancel,
    FromMaster,
    Launch,
    MasterHello,
    MasterWelcome,
    Progress,
    Stop,
)
from minihadoop.yarn.model import Container, Event, Finished, Granted, NodeInfo, NodeLost, Request


class Holdings:
    def __init__(self, application_id: str, attempt: int, nodes: Iterable[NodeInfo]) -> None:
        self._hello = MasterHello(application_id, attempt)
        self.nodes = {node.name: node for node in nodes}
        self._incarnations = {name: node.incarnation for name, node in self.nodes.items()}
        self._requests: dict[str, Request] = {}
        self._containers: dict[str, Container] = {}
        self._orders: dict[str, Launch | Stop] = {}
        self._avoided: dict[Avoid, None] = {}
        self._progress: list[Progress] = []

    def note(self, call: FromMaster) -> bool:
        """Returns whether the call changes anything, and so is worth sending."""
        match call:
            case Request():
                self._requests[call.id] = call
            case Cancel(request_id):
                return self._requests.pop(request_id, None) is not None
            case Launch(container):
                if container.id not in self._containers or container.id in self._orders:
                    return False
                self._orders[container.id] = call
            case Stop(container_id):
                if container_id not in self._containers:
                    return False
                self._orders[container_id] = call
            case Avoid():
                self._avoided[call] = None
            case Progress():
                self._progress = [call]
        return True

    def restate(self) -> list[FromMaster]:
        hello = replace(self._hello, containers=list(self._containers.values()))
        standing = (*self._orders.values(), *self._requests.values())
        return [hello, *self._avoided, *standing, *self._progress]

    def receive(self, message: MasterWelcome | Event) -> Iterator[Event]:
        """The events for the master's program: each once, even those missed while cut off."""
        match message:
            case MasterWelcome(nodes):
                self.nodes = {node.name: node for node in nodes}
                known = self._incarnations
                self._incarnations = {node.name: node.incarnation for node in nodes}
                yield from (NodeLost(n) for n in known if known[n] != self._incarnations.get(n))
                return
            case Granted(container, request_id):
                self._containers[container.id] = container
                self._incarnations[container.node] = container.incarnation
                request = self._requests.pop(request_id, None)
                if request and request.count > 1:
                    self._requests[request_id] = replace(request, count=request.count - 1)
            case Finished(container):
                self._orders.pop(container.id, None)
                if not self._containers.pop(container.id, None):
                    return
            case NodeLost(node):
                self.nodes.pop(node, None)
                self._incarnations.pop(node, None)
        yield message

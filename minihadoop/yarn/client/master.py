"""The library on which application masters are written."""

import threading
import time
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from typing import Any, Self

from minihadoop.common.errors import Retriable
from minihadoop.common.rpc import channel
from minihadoop.proto import yarn_pb2 as pb
from minihadoop.proto.yarn_pb2_grpc import SessionsStub
from minihadoop.yarn import checks, wire
from minihadoop.yarn.client.container import this_container
from minihadoop.yarn.client.holdings import Holdings
from minihadoop.yarn.errors import Deposed
from minihadoop.yarn.messages import Avoid, Cancel, Dismissal, FromMaster, Launch, Progress, Stop
from minihadoop.yarn.model import Container, ContainerSpec, Event, NodeInfo, Request

# A master that is done sooner, and asks for nothing, saves the cost of a session.
_SESSION_DELAY_S = 0.2
_RETRY_S = 0.1


class ApplicationMaster:
    """Thread-safe. Only `events`, `confirm` and `finish` wait.

    It reconnects by itself, so a master does not notice a restart of the ResourceManager.
    A master that exits without calling `finish` has failed, and gets another attempt.
    """

    def __init__(self) -> None:
        here = this_container()
        self._heartbeat_s = here.config.yarn.heartbeat_s
        self._attempt = pb.Attempt(application_id=here.application_id, number=here.attempt)
        self._channel = channel(
            here.config, here.config.addresses("resourcemanager"), "ResourceManager"
        )
        self._stub = SessionsStub(self._channel)
        self._events: SimpleQueue[Event | Exception | None] = SimpleQueue()
        self._changed = threading.Condition()  # guards all that follows
        self._holdings = Holdings(here.application_id, here.attempt, here.nodes)
        self._unsent: list[pb.Envelope] = []
        self._closed = False
        threading.Thread(target=self._keep_session, name="yarn", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._end(None)
        self._channel.close()

    @property
    def nodes(self) -> list[NodeInfo]:
        """The nodes as of this master's start or last reconnection, less those lost since."""
        with self._changed:
            return list(self._holdings.nodes.values())

    def request(self, request: Request) -> None:
        """Ask for containers, in place of any earlier request with the same id."""
        checks.check_request(request)
        self._send(request)

    def cancel(self, request_id: str) -> None:
        """A grant that is already on its way still arrives: use it, or stop it."""
        self._send(Cancel(request_id))

    def launch(self, container: Container, spec: ContainerSpec) -> None:
        checks.check_container(spec)
        self._send(Launch(container, spec))

    def stop(self, container: Container) -> None:
        """End a container's processes, or give back one that was never launched."""
        self._send(Stop(container.id))

    def avoid(self, node: str) -> None:
        """Take no more containers on this node, unless no other could hold them."""
        self._send(Avoid(node))

    def report(self, progress: float, detail: bytes = b"") -> None:
        checks.check_detail(detail)
        self._send(Progress(progress, detail))

    def events(self) -> Iterator[Event]:
        """Ends after `finish` or `close`. Raises Deposed when this master has been replaced."""
        while not isinstance(event := self._events.get(), Exception | None):
            yield event
        self._events.put(event)  # for any later reader
        if event:
            raise event

    def confirm(self) -> None:
        """Raises Deposed unless this master still leads the application."""
        self._insist(self._stub.Confirm, self._attempt)

    def finish(self, succeeded: bool, diagnostics: str = "", detail: bytes = b"") -> None:
        """End the application. Its other containers are stopped, and this one should exit."""
        checks.check_detail(detail)
        text = diagnostics[: checks.MAX_DIAGNOSTICS_CHARS].encode(errors="replace").decode()
        request = pb.FinishRequest(
            attempt=self._attempt, succeeded=succeeded, diagnostics=text, detail=detail
        )
        self._end(None)
        self._insist(self._stub.Finish, request)

    def _insist(self, call: Callable[[Any], object], request: Any) -> None:
        """However long the ResourceManager is away, so that no finished work is lost."""
        while True:
            try:
                call(request)
                return
            except Retriable:
                time.sleep(_RETRY_S)

    def _send(self, call: FromMaster) -> None:
        envelope = wire.envelope(call)  # here, so that a wrong value is raised at its caller
        with self._changed:
            if self._holdings.note(call):
                self._unsent.append(envelope)
                self._changed.notify_all()

    def _end(self, error: Exception | None) -> None:
        with self._changed:
            if not self._closed:
                self._closed = True
                self._events.put(error)
                self._changed.notify_all()

    def _keep_session(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._unsent or self._closed, _SESSION_DELAY_S)
        while not self._closed:
            try:
                self._converse()
            except Retriable:
                pass
            except Exception as error:
                self._end(error)
            time.sleep(_RETRY_S)

    def _converse(self) -> None:
        with self._changed:
            unsent = self._unsent = [wire.envelope(call) for call in self._holdings.restate()]
            self._changed.notify_all()
        for batch in self._stub.Master(self._outgoing(unsent)):
            for message in wire.unbatch(batch):
                if isinstance(message, Dismissal):
                    raise Deposed(message.reason)
                with self._changed:
                    for event in self._holdings.receive(message):
                        self._events.put(event)

    def _outgoing(self, unsent: list[pb.Envelope]) -> Iterator[pb.Batch]:
        """Batches of whatever has gathered, until a new session has a list of its own."""
        while True:
            with self._changed:
                if not unsent and not self._closed:
                    self._changed.wait(self._heartbeat_s)
                if self._closed or unsent is not self._unsent:
                    return
                taken, unsent[:] = unsent[:], []
            yield from wire.batches(taken)

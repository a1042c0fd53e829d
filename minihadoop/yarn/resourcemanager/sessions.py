"""The streams that NodeManagers and masters keep open, on which decisions are pushed at once."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any, ClassVar, TypeVar

from minihadoop.common.errors import InvalidRequest
from minihadoop.common.rpc import Context
from minihadoop.proto import yarn_pb2 as pb
from minihadoop.proto.common_pb2 import Empty
from minihadoop.yarn import wire
from minihadoop.yarn.errors import Deposed
from minihadoop.yarn.mailbox import Mailbox
from minihadoop.yarn.messages import Dismissal, MasterHello, NodeHello, ToMaster, ToNode
from minihadoop.yarn.resourcemanager.dispatch import NODES, Dispatcher

log = logging.getLogger(__name__)

T = TypeVar("T")


class SessionService:
    SERVICE: ClassVar[str] = "minihadoop.yarn.Sessions"

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._core = dispatcher.core

    async def Node(self, batches: AsyncIterator[pb.Batch], context: Context) -> None:
        dispatcher, workers = self._dispatcher, self._core.workers
        batches = aiter(batches)
        hello, rest = await _opening(batches, NodeHello)
        name, mailbox = hello.node.name, Mailbox[ToNode]()
        workers.check_name(hello.node)
        _replace(dispatcher.nodes, name, mailbox)
        worker = workers.join(hello)
        log.info("%s joined, with %s", name, worker.info.capacity)
        dispatcher.notify(NODES, name)

        def receive(messages: list[Any]) -> None:
            if worker.gone:
                mailbox.close()
                return
            workers.heard_from(worker)
            for message in messages:
                workers.receive(worker, message)

        try:
            await self._converse(rest, batches, receive, mailbox, context)
        finally:
            if dispatcher.nodes.get(name) is mailbox:
                log.info("%s left", name)
                del dispatcher.nodes[name]
                workers.disconnected(worker)
                dispatcher.settle()

    async def Master(self, batches: AsyncIterator[pb.Batch], context: Context) -> None:
        dispatcher, masters = self._dispatcher, self._core.masters
        batches = aiter(batches)
        hello, rest = await _opening(batches, MasterHello)
        key, mailbox = (hello.application_id, hello.attempt), Mailbox[ToMaster]()
        _replace(dispatcher.masters, key, mailbox)

        def receive(messages: list[Any]) -> None:
            try:
                application = masters.confirm(*key)
            except Deposed as error:
                mailbox.put(Dismissal(str(error)))
                mailbox.close()
                return
            for message in messages:
                masters.receive(application, message)

        try:
            await self._converse([hello, *rest], batches, receive, mailbox, context)
        finally:
            if dispatcher.masters.get(key) is mailbox:
                del dispatcher.masters[key]

    async def Confirm(self, request: pb.Attempt, context: Context) -> Empty:
        await self._dispatcher.durable()
        self._core.masters.confirm(request.application_id, request.number)
        return Empty()

    async def Finish(self, request: pb.FinishRequest, context: Context) -> Empty:
        id, attempt = request.attempt.application_id, request.attempt.number
        self._core.masters.finish(
            id, attempt, request.succeeded, request.diagnostics, request.detail
        )
        self._dispatcher.settle()
        await self._dispatcher.durable()
        return Empty()

    async def _converse(
        self,
        first: list[Any],
        batches: AsyncIterator[pb.Batch],
        receive: Callable[[list[Any]], None],
        mailbox: Mailbox[Any],
        context: Context,
    ) -> None:
        """Feed `receive` and send out the mailbox, until either side ends the session."""

        async def listen() -> None:
            try:
                async for batch in batches:
                    if mailbox.closed:
                        return
                    receive(list(wire.unbatch(batch)))
                    if batch.envelopes:
                        self._dispatcher.settle()
            finally:
                mailbox.close()

        receive(first)
        self._dispatcher.settle()
        listening = asyncio.create_task(listen())
        try:
            while messages := await mailbox.take():
                await self._dispatcher.durable()
                for batch in wire.batches(map(wire.envelope, messages)):
                    await context.write(batch)
        finally:
            mailbox.close()
            listening.cancel()
            with suppress(asyncio.CancelledError):
                await listening


async def _opening(batches: AsyncIterator[pb.Batch], kind: type[T]) -> tuple[T, list[Any]]:
    messages = list(wire.unbatch(await anext(batches, pb.Batch())))
    if not messages or not isinstance(messages[0], kind):
        raise InvalidRequest(f"A session opens with a {kind.__name__}.")
    return messages[0], messages[1:]


def _replace(sessions: dict[T, Mailbox[Any]], key: T, mailbox: Mailbox[Any]) -> None:
    if earlier := sessions.get(key):
        earlier.close()
    sessions[key] = mailbox

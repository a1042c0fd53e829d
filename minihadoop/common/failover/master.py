"""One life of a master: it stands by, wins the election, and serves until it is deposed.

Nothing is ever undone. A deposed master drops its listener, tasks and memory, and lives again.
"""

import asyncio
import gc
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, ClassVar, TypeVar, cast

from minihadoop.common.config.ha import MEMBERS
from minihadoop.common.daemon import Daemon
from minihadoop.common.errors import InvalidRequest, Standby
from minihadoop.common.failover import seeding
from minihadoop.common.failover.election import Election
from minihadoop.common.failover.errors import EtcdAway, EtcdFull, StartOver
from minihadoop.common.failover.etcd import Etcd
from minihadoop.common.failover.gate import Gate, as_standby
from minihadoop.common.failover.journal import EtcdJournal
from minihadoop.common.failover.store import Keys
from minihadoop.common.rpc import Context, Servicer
from minihadoop.proto.common_pb2 import Empty
from minihadoop.proto.failover_pb2 import MasterState

log = logging.getLogger(__name__)

T = TypeVar("T")

_FOLLOW_S = 0.2
_WATCH_S = 0.5
_RECLAIM_S = 2.0


class _HandedOver(StartOver):
    pass


def run_master(
    daemon: Daemon,
    services: Sequence[type[Servicer]],
    career: Callable[["Master"], Coroutine[Any, Any, None]],
) -> None:
    """Run `career` in each of the daemon's lives. Only `Master.serve` opens the `services`."""

    @asynccontextmanager
    async def live(last_end: BaseException | None) -> AsyncIterator[None]:
        if last_end:
            gc.collect()
        master = Master(daemon, last_end)
        try:
            gates = [cast(Servicer, Gate(kind, master.admit)) for kind in services]
            await daemon.listen(daemon.config.members(daemon.role)[master.name], master, *gates)
            daemon.spawn(career(master))
            yield
        finally:
            await master.retire()

    daemon.run_again_after(StartOver, live)


class Master:
    SERVICE: ClassVar[str] = "minihadoop.Failover"

    def __init__(self, daemon: Daemon, last_end: BaseException | None) -> None:
        assert daemon.config.ha
        self.daemon = daemon
        self.name = daemon.node.name
        self._lease_s = daemon.config.ha.lease_s
        self._etcd, self._keys = Etcd(daemon.config), Keys(daemon.role)
        self.journal = self._new_journal()
        self._election = Election(self._etcd, self._keys, self.name, self._lease_s)
        self._servicers: dict[str, Servicer] = {}
        self._is_first = self.name == MEMBERS[daemon.role][0]
        # Whether the other master is given a lease's time to take the lead.
        self._defers = isinstance(last_end, _HandedOver) if last_end else not self._is_first
        self._active = False
        self._problem = "It is starting."
        self._reclaimed_at = 0.0
        daemon.problem = lambda: self._problem
        daemon.metrics = lambda: {"ha_active": False}
        daemon.every(_WATCH_S, self._election.pulse)

    async def find_journal(self, first_pages: Callable[[], list[bytes]]) -> None:
        """The first master sees to it that there is one, and the second waits for that."""
        if self._is_first:
            folder = self.daemon.folder / "journal"
            await self.insist(lambda: seeding.seed(self._new_journal, folder, first_pages))
        view = await self.insist(self.journal.look)
        deadline = time.monotonic() + self._lease_s * self._defers
        while not view.checkpoint or (
            view.leader in ("", self.name) and time.monotonic() < deadline
        ):
            self._problem = f"It waits for {self._other} to start."
            await asyncio.sleep(_FOLLOW_S / 2)
            view = await self.insist(self.journal.look)

    async def stand_by(self, follow: Callable[[], Awaitable[object]]) -> None:
        """Call `follow`, which refreshes the journal's view, until this master has won.

        On return, it has run to the journal's end since the win.
        """
        journal, epoch = self.journal, 0
        self._election.enter()
        self.daemon.spawn(self._watch())
        while True:
            await self.insist(follow)
            if not journal.caught_up:
                continue
            if epoch:
                break
            if journal.view.leader in ("", self.name):
                epoch = await self.insist(lambda: asyncio.to_thread(self._election.campaign))
            else:
                self._problem = ""
                await asyncio.sleep(_FOLLOW_S)
        journal.lead(epoch)
        await journal.sync()
        log.info("%s takes over, in epoch %d", self.name, epoch)

    def open(self, *servicers: Servicer) -> None:
        self._servicers |= {servicer.SERVICE: servicer for servicer in servicers}

    def serve(self, metrics: Callable[[], dict[str, float]], *servicers: Servicer) -> None:
        self.open(*servicers)
        self._active, self._problem = True, ""
        self.daemon.metrics = lambda: {**metrics(), "ha_active": True}
        log.info("%s is active", self.name)

    async def insist(self, step: Callable[[], Awaitable[T]]) -> T:
        """Repeat `step` for as long as etcd is away or full, and say so to whoever asks."""
        while True:
            try:
                return await step()
            except EtcdAway as error:
                if self._problem[:20] != str(error)[:20]:
                    log.warning("%s", error)
                self._problem = str(error)
                if isinstance(error, EtcdFull):
                    await self._reclaim()
                await asyncio.sleep(_FOLLOW_S / 2)

    async def admit(self, service: str) -> Servicer:
        if service not in self._servicers:
            raise Standby(
                f"The {self.daemon.role} {self.name} is a standby. {self._problem}".strip()
            )
        if self.journal.epoch and time.monotonic() - self.journal.confirmed_at > self._lease_s:
            await self.journal.sync()  # it has been frozen, and may have been replaced meanwhile
        return self._servicers[service]

    async def retire(self) -> None:
        self.journal.close()
        self._etcd.lose_patience()
        await asyncio.to_thread(self._election.leave)
        self._etcd.close()

    async def State(self, request: Empty, context: Context) -> MasterState:
        if self._active:
            with as_standby():
                await self.journal.sync()
        return MasterState(active=self._active, problem=self._problem, epoch=self.journal.epoch)

    async def HandOver(self, request: Empty, context: Context) -> Empty:
        if self._active:
            with as_standby():
                await self.journal.look()
            if not self.journal.has_standby:
                raise InvalidRequest(f"{self._other} is not ready, so {self.name} stays active.")
            self.daemon.stop(_HandedOver(f"It hands over to {self._other}."))
        return Empty()

    @property
    def _other(self) -> str:
        return next(name for name in MEMBERS[self.daemon.role] if name != self.name)

    def _new_journal(self) -> EtcdJournal:
        return EtcdJournal(self._etcd, self._keys, self.name)

    async def _watch(self) -> None:
        """Keep up with etcd's size and, once active, notice being deposed even when idle."""
        while True:
            with suppress(EtcdAway):
                await self.journal.measure()
                if self.journal.epoch:
                    await self.journal.look()
            if self.journal.epoch and self.journal.low_on_space:
                await self._reclaim()  # changes are refused, so no failed write will prompt it
            if self.journal.epoch:
                await self.journal.sync()
            await asyncio.sleep(_WATCH_S)

    async def _reclaim(self) -> None:
        if time.monotonic() - self._reclaimed_at > _RECLAIM_S:
            with suppress(EtcdAway):
                await asyncio.to_thread(self._etcd.reclaim)
            self._reclaimed_at = time.monotonic()

"""Carrying out the core's decisions: the journal first, then nodes, masters and watchers."""

import errno
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from minihadoop.common.daemon import Daemon
from minihadoop.common.journal import Journal, JournalError
from minihadoop.yarn.mailbox import Mailbox
from minihadoop.yarn.messages import ToMaster, ToNode
from minihadoop.yarn.resourcemanager import housekeeping, records
from minihadoop.yarn.resourcemanager.core import Core
from minihadoop.yarn.resourcemanager.state import Application
from minihadoop.yarn.storage import Storage

log = logging.getLogger(__name__)

EVERY_APPLICATION = "*"
NODES = "nodes"


class Dispatcher:
    def __init__(self, daemon: Daemon, journal: Journal, storage: Storage) -> None:
        self._storage = storage
        self._daemon = daemon
        self._journal = journal
        recovered = map(records.decode, chain(*journal.recover()))
        self.core = Core(daemon.config.yarn, recovered, daemon.clock, _wall_ms)
        self.nodes: dict[str, Mailbox[ToNode]] = {}
        self.masters: dict[tuple[str, int], Mailbox[ToMaster]] = {}
        self._watchers: dict[str, set[Mailbox[str]]] = {}
        self._checkpointing = False

    def settle(self) -> None:
        """Call after each change to the core. Whoever then tells anyone awaits `durable` first."""
        outbox = self.core.settle()
        for record in outbox.records:
            self._journal.append(records.encode(record))
        for name, order in outbox.to_nodes:
            if node := self.nodes.get(name):
                node.put(order)
        for application_id, attempt, event in outbox.to_masters:
            if master := self.masters.get((application_id, attempt)):
                master.put(event)
        for application_id in outbox.changed:
            self.notify(application_id, application_id)
            self.notify(EVERY_APPLICATION, application_id)
        for application in outbox.cleanups:
            self._daemon.spawn(self._clean_up(application))

    async def durable(self) -> None:
        try:
            await self._journal.sync()
        except JournalError as error:
            self._daemon.stop(error)
            raise

    def check_disk(self) -> None:
        """What little is left must go to recording the ends of applications."""
        if self._journal.low_on_space:
            why = "The ResourceManager's disk is full. Free some of it, then submit again"
            raise OSError(errno.ENOSPC, why)

    def tick(self) -> None:
        self.core.tick()
        self.settle()
        for name, mailbox in self.nodes.items():
            if self.core.tables.workers[name].gone:
                mailbox.close()  # if it wakes, it must join anew
        if self._journal.wants_checkpoint and not self._checkpointing:
            self._checkpointing = True
            self._daemon.spawn(self._checkpoint())

    @contextmanager
    def watching(self, topic: str) -> Iterator[Mailbox[str]]:
        """Hear of changes to an application, to EVERY_APPLICATION or to the NODES."""
        mailbox = Mailbox[str]()
        watchers = self._watchers.setdefault(topic, set())
        watchers.add(mailbox)
        try:
            yield mailbox
        finally:
            watchers.remove(mailbox)
            if not watchers:
                del self._watchers[topic]

    def notify(self, topic: str, subject: str) -> None:
        for mailbox in self._watchers.get(topic, ()):
            mailbox.put(subject)

    async def _checkpoint(self) -> None:
        try:
            await self._journal.checkpoint([records.encode(each) for each in self.core.snapshot()])
        except OSError as error:
            log.warning("Could not write a checkpoint: %s", error)
        self._checkpointing = False

    async def _clean_up(self, application: Application) -> None:
        await self.durable()  # or a restart could run it again, without its files
        user, paths = application.report.user, application.spec.cleanup
        await housekeeping.delete_paths(self._storage, user, paths)
        self.core.applications.cleaned_up(application)
        self.settle()


def _wall_ms() -> int:
    return time.time_ns() // 1_000_000

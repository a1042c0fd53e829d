"""The ResourceManager's decisions, with no network, disk or clock of their own.

Call `applications`, `masters` and `workers` with what happened; then `settle` grants whatever has
become possible, and hands over all that is to be journaled and told.
"""

from collections.abc import Callable, Iterable, Iterator

from minihadoop.common.config.yarn import YarnConfig
from minihadoop.yarn.reports import State
from minihadoop.yarn.resourcemanager.applications import Applications
from minihadoop.yarn.resourcemanager.master_calls import MasterCalls
from minihadoop.yarn.resourcemanager.records import (
    ApplicationSaved,
    CleanedUp,
    Epoch,
    NodeSaved,
    Record,
    Submitted,
)
from minihadoop.yarn.resourcemanager.state import Application, Outbox, Tables
from minihadoop.yarn.resourcemanager.workers import Workers


class Core:
    def __init__(
        self,
        settings: YarnConfig,
        records: Iterable[Record],
        clock: Callable[[], float],
        wall_ms: Callable[[], int],
    ) -> None:
        self.tables = Tables(settings, clock, wall_ms)
        self.applications = Applications(self.tables)
        self.masters = MasterCalls(self.tables, self.applications)
        self.workers = Workers(self.tables, self.applications)
        self._recover(records)

    def _recover(self, records: Iterable[Record]) -> None:
        tables = self.tables
        nodes: dict[str, NodeSaved] = {}
        submitted: dict[str, Submitted] = {}
        applications: dict[str, Application] = {}
        for record in records:
            match record:
                case Epoch():
                    tables.epoch = record
                case NodeSaved(info):
                    nodes[info.name] = record
                case Submitted(id):
                    submitted[id] = record
                case ApplicationSaved(report, failures):
                    origin = submitted[report.id]
                    applications[report.id] = Application(
                        report, origin.spec, origin.call_id, failures
                    )
                case CleanedUp(id):
                    applications[id].update(cleaned_up=True)
        # Ids hold the start time, so it must differ from the last even if the clock went back.
        start_ms = max(tables.wall_ms(), tables.epoch.start_ms + 1)
        tables.epoch = Epoch(tables.epoch.number + 1, start_ms)
        tables.outbox.records.append(tables.epoch)
        for saved in nodes.values():
            self.workers.restore(saved)
        for application in applications.values():
            self.applications.restore(application)

    def snapshot(self) -> Iterator[Record]:
        yield self.tables.epoch
        for worker in self.tables.workers.values():
            yield worker.saved()
        for application in self.tables.applications.values():
            yield Submitted(application.id, application.call_id, application.spec)
            yield application.saved()

    def tick(self) -> None:
        self.workers.tick()
        self.applications.tick()
        self.applications.schedule()  # so that nothing is preempted for what is free
        self.applications.leases.preempt()

    def settle(self) -> Outbox:
        self.applications.schedule()
        outbox, self.tables.outbox = self.tables.outbox, Outbox()
        return outbox

    def check_invariants(self) -> None:
        tables = self.tables
        tables.scheduler.check_invariants()
        held = [each for worker in tables.workers.values() for each in worker.node.allocations]
        assert {each.container_id for each in held} == tables.leases.keys()
        assert tables.leases.keys() == {id for each in tables.active.values() for id in each.leases}
        shares = {app for queue in tables.scheduler.ledger.queues.values() for app in queue.apps}
        assert shares == {application.share for application in tables.active.values()}
        for worker in tables.workers.values():
            assert not worker.gone or not (worker.connected or worker.node.allocations)
        for application in tables.active.values():
            state, share = application.report.state, application.share
            assert share and (not state.is_final or not (share.asks or share.admitted))
            assert state.is_final or (state is State.RUNNING) == bool(application.master)

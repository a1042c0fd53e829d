"""An application's life: accepted, led by one master after another, ended, and cleaned up."""

from collections import deque
from itertools import count

from msgspec.structs import replace

from minihadoop.common.errors import InvalidRequest
from minihadoop.yarn import checks, ids
from minihadoop.yarn.messages import Dismissal, EndApplication
from minihadoop.yarn.model import ApplicationSpec, Finished, Granted, Reason
from minihadoop.yarn.reports import ApplicationReport, AttemptReport, FinalStatus, State
from minihadoop.yarn.resourcemanager.leases import Leases
from minihadoop.yarn.resourcemanager.records import CleanedUp, Submitted
from minihadoop.yarn.resourcemanager.state import NEVER, Application, Lease, Tables

# Losing a node or being preempted is not held against a master, up to this many attempts in all.
_MAX_ATTEMPTS_EVER = 100


class Applications:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self.leases = Leases(tables, self._lease_ended)
        self._numbers = count(1)
        self._by_call: dict[str, Application] = {}
        self._finished: deque[Application] = deque()

    def new_id(self) -> str:
        return ids.application_id(self._tables.epoch.start_ms, next(self._numbers))

    def submit(self, spec: ApplicationSpec, user: str, call_id: str, id: str = "") -> Application:
        tables = self._tables
        if known := self._by_call.get(call_id):
            return known
        checks.check_application(spec)
        if id and (ids.application_of(id) != id or id in tables.applications):
            raise InvalidRequest(f"The id {id} cannot be used for a new application.")
        queue = tables.scheduler.ledger.queue_name(spec.queue, user)
        tables.scheduler.check_possible(spec.resources, spec.container_resources)
        if len(tables.active) >= tables.settings.max_active_applications:
            raise InvalidRequest(
                f"The cluster already has {len(tables.active):,} applications waiting or running. "
                "Submit again when some have ended, or raise yarn.max_active_applications."
            )
        while not id or id in tables.applications:
            id = self.new_id()
        report = ApplicationReport(
            id=id,
            name=spec.name,
            user=user,
            queue=queue,
            type=spec.type,
            tags=spec.tags,
            start_ms=tables.wall_ms(),
        )
        application = Application(report, spec, call_id)
        tables.outbox.records.append(Submitted(id, call_id, spec))
        tables.save(application)
        self.restore(application)
        return application

    def restore(self, application: Application) -> None:
        """Enter an application, new or from the journal, in the tables."""
        tables, report, spec = self._tables, application.report, application.spec
        tables.applications[report.id] = self._by_call[application.call_id] = application
        if report.state.is_final:
            application.drop_payload()
        if report.cleaned_up:
            self._retire(application)
            return
        tables.active[report.id] = application
        share = application.share = tables.scheduler.add_app(
            report.id, report.user, report.queue, spec.resources, spec.container_resources
        )
        if report.state.is_final:
            return
        if report.attempts and report.attempts[-1].state is State.RUNNING:
            tables.scheduler.masters.admit(share)
            application.master = self.leases.adopt(application, report.attempts[-1].container, True)
            self.leases.launch(application.master, spec.master)
        else:
            tables.scheduler.masters.line_up(share)

    def move(self, application: Application, queue: str) -> None:
        if application.share and not application.report.state.is_final:
            scheduler = self._tables.scheduler
            queue = scheduler.ledger.queue_name(queue, application.report.user)
            scheduler.move(application.share, queue)
            application.update(queue=queue)
            self._tables.save(application)

    def schedule(self) -> None:
        tables = self._tables
        for allocation in tables.scheduler.schedule(tables.now()):
            application = tables.active[allocation.app.id]
            attempts = application.report.attempts
            if allocation.is_master:
                application.container_count = 0
                lease = self.leases.grant(application, len(attempts) + 1, allocation)
                attempt = AttemptReport(len(attempts) + 1, lease.container, lease.start_ms)
                application.master, application.master_registered = lease, False
                application.update(attempts=(*attempts, attempt), state=State.RUNNING)
                self.leases.launch(lease, application.spec.master)
                tables.save(application)
            else:
                lease = self.leases.grant(application, len(attempts), allocation)
                tables.tell_master(application, Granted(lease.container, allocation.request_id))
                if len(application.leases) == 2:  # it is no longer waiting
                    tables.outbox.changed[application.id] = None

    def started(self, lease: Lease, pid: int) -> None:
        lease.pid, lease.spec = pid, None
        application = lease.application
        # A plain command need never call us. An entry is written on our library, and must.
        if lease is application.master and application.spec.master.entry:
            self.heard_from(application)

    def heard_from(self, application: Application) -> None:
        if not application.report.state.is_final:
            expiry_s = self._tables.settings.master_expiry_s
            application.master_expires_at = self._tables.now() + expiry_s

    def end(
        self, application: Application, state: State, status: FinalStatus, diagnostics: str
    ) -> None:
        """A master that reported the end itself may run on for a while. All else stops now."""
        tables = self._tables
        if application.report.state.is_final:
            return
        diagnostics = diagnostics[: checks.MAX_DIAGNOSTICS_CHARS]
        self._end_attempt(application, state, diagnostics)
        application.update(
            state=state, final_status=status, diagnostics=diagnostics, finish_ms=tables.wall_ms()
        )
        if status is FinalStatus.SUCCEEDED:
            application.update(progress=1.0)
        application.drop_payload()
        tables.save(application)
        if state is State.FINISHED:
            application.master_expires_at = tables.now() + tables.settings.master_exit_s
        elif application.master:
            self.leases.stop(application.master, Reason.STOPPED, diagnostics)
        self._close_if_empty(application)

    def _end_attempt(self, application: Application, state: State, diagnostics: str) -> None:
        assert application.share
        tables, attempts = self._tables, application.report.attempts
        tables.scheduler.cancel_all(application.share)
        tables.scheduler.masters.withdraw(application.share)
        application.master_expires_at = NEVER
        if attempts and attempts[-1].state is State.RUNNING:
            last = replace(
                attempts[-1], state=state, diagnostics=diagnostics, finish_ms=tables.wall_ms()
            )
            application.update(attempts=(*attempts[:-1], last))
            if state is not State.FINISHED:
                tables.tell_master(application, Dismissal(diagnostics))
        for lease in list(application.leases.values()):
            if lease is not application.master:
                self.leases.stop(lease, Reason.STOPPED, "The application's attempt has ended.")

    def _lease_ended(self, lease: Lease) -> None:
        assert lease.finished
        application = lease.application
        if lease is application.master:
            application.master = None
            if not application.report.state.is_final:
                self._master_ended(application, lease.finished)
        elif application.is_led_by(ids.attempt_of(lease.container.id)):
            self._tables.tell_master(application, lease.finished)
        self._close_if_empty(application)

    def _master_ended(self, application: Application, finished: Finished) -> None:
        assert application.share
        spec, attempts = application.spec, len(application.report.attempts)
        if finished.succeeded and not spec.master.entry and not application.master_registered:
            self.end(application, State.FINISHED, FinalStatus.SUCCEEDED, "")
            return
        why = _describe(finished)
        # One attempt means at most once, whoever is to blame: the work may not be repeatable.
        if not finished.interrupted or spec.max_attempts == 1:
            application.failures += 1
        if application.failures >= spec.max_attempts or attempts >= _MAX_ATTEMPTS_EVER:
            tries = f"Each of its {attempts} masters failed. " if attempts > 1 else ""
            self.end(application, State.FAILED, FinalStatus.FAILED, tries + why)
            return
        self._end_attempt(application, State.FAILED, why)
        application.update(state=State.ACCEPTED, diagnostics=why)
        application.share.avoided.clear()
        application.share.suspect_node = finished.container.node
        self._tables.scheduler.masters.line_up(application.share)
        self._tables.save(application)

    def tick(self) -> None:
        tables = self._tables
        now = tables.now()
        for application in list(tables.active.values()):
            if application.master and now >= application.master_expires_at:
                application.master_expires_at = NEVER
                why = (
                    "It did not exit after reporting the end."
                    if application.report.state.is_final
                    else f"It was silent for {tables.settings.master_expiry_s:g} s "
                    "(yarn.master_expiry_s)."
                )
                self.leases.stop(application.master, Reason.STOPPED, why)
            self._close_if_empty(application)

    def _close_if_empty(self, application: Application) -> None:
        """Once nothing of an ended application can still be writing, clear up after it."""
        tables, report = self._tables, application.report
        if not report.state.is_final or application.leases or not application.share:
            return
        workers = [tables.workers[name] for name in report.nodes]
        if any(not worker.connected and not worker.gone for worker in workers):
            return
        tables.scheduler.ledger.dequeue(application.share)
        application.share = None
        application.ended.clear()
        del tables.active[report.id]
        for worker in workers:
            worker.applications.discard(report.id)
            tables.tell_node(worker.info.name, EndApplication(report.id, application.spec.cleanup))
        if application.spec.cleanup:
            tables.outbox.cleanups.append(application)
        else:
            self.cleaned_up(application)

    def cleaned_up(self, application: Application) -> None:
        application.update(cleaned_up=True)
        self._tables.outbox.records.append(CleanedUp(application.id))
        self._tables.outbox.changed[application.id] = None
        self._retire(application)

    def _retire(self, application: Application) -> None:
        self._finished.append(application)
        while len(self._finished) > self._tables.settings.max_finished_applications:
            oldest = self._finished.popleft()
            del self._tables.applications[oldest.id], self._by_call[oldest.call_id]


def _describe(finished: Finished) -> str:
    how = {
        Reason.EXITED: f"exited with code {finished.exit_code} before it reported the end",
        Reason.STOPPED: "was stopped",
        Reason.OUT_OF_MEMORY: "ran out of memory",
        Reason.PREEMPTED: "was preempted",
        Reason.NODE_LOST: "was lost",
        Reason.LAUNCH_FAILED: "could not be started",
    }[finished.reason]
    return f"The master on {finished.container.node} {how}.\n{finished.diagnostics}".strip()

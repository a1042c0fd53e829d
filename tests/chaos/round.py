"""One round, from an empty folder to a verdict. `campaign.play` runs it in new namespaces."""

import json
import logging
import os
import random
import sys
import threading
import time
from functools import partial
from pathlib import Path

from minihadoop.common.errors import MiniHadoopError
from tests.chaos import faults
from tests.chaos.inspection import Inspector
from tests.chaos.lab import Lab
from tests.chaos.ledger import Ledger
from tests.chaos.sabotage import SABOTAGES
from tests.chaos.workloads import Appender, Reader, Renamer, Submitter, Writer

log = logging.getLogger(__name__)

# Far more than anything takes, so that a slow machine is not taken for a broken cluster.
PATIENCE_S = 60


class Round:
    def __init__(self, home, seed, ha, sabotage):
        self.ledger, self.struck = Ledger(), {}
        self._seed = seed
        blows = sabotage and [faults.Blow(1, 1.1, *SABOTAGES[sabotage](self.ledger))]
        self._lab = Lab(home, ha)
        self._blows = blows or faults.schedule(self._lab, random.Random(seed))
        self._inspector, self._stopping = Inspector(self._lab), threading.Event()
        kinds = [Writer, Appender, Appender, Renamer, Reader, *[Submitter] * (not sabotage)]
        self._clients = [
            kind(f"{kind.__name__.lower()}{number}", seed, self.ledger, self._stopping)
            for number, kind in enumerate(kinds)
        ]
        self._submitters = [each for each in self._clients if isinstance(each, Submitter)]

    def stages(self, fault_count):
        """Yields between stages, for the caller to stop at the first objection."""
        lab, look, dice = self._lab, self._inspector, random.Random(self._seed)
        yield self._await(look.membership_troubles)
        for submitter in self._submitters:
            submitter.prepare()
        for client in self._clients:
            client.start()
        yield self._await(self._idleness)
        self.struck = faults.inflict(lab, dice, self._blows, fault_count)
        yield self._stopping.set()
        yield self._await(look.membership_troubles)
        yield self._read_back()
        yield self._await(self._hung_clients)
        yield self._await(look.job_troubles, look.replication_troubles, look.disk_troubles)
        yield self._audit()
        log.info("What has been seen must also be on the disks")
        with faults.cut_power(lab, dice, list(lab.hosts)):
            pass
        yield self._await(look.membership_troubles, look.replication_troubles)
        yield self._audit()
        self.ledger.objections += [f"left behind: {process}" for process in lab.stop()]
        self.ledger.objections += look.crashes()

    def _await(self, *looks):
        self.ledger.objections += self._inspector.lasting(PATIENCE_S, *looks)
        log.info("Waited for %s", ", ".join(look.__name__ for look in looks))

    def _idleness(self):
        return ["the clients make no progress"] * (self.ledger.counts["changes"] < 10)

    def _hung_clients(self):
        return [f"hangs: {client.name}" for client in self._clients if client.is_alive()]

    def _read_back(self):
        """Before the wait for repairs, which a cluster that has lost data would only sit out."""
        for path in self.ledger.paths():
            if not self.ledger.objections:
                self._judging(self.ledger.witness, path, partial(self._inspector.read, path))

    def _audit(self):
        self._judging(lambda: self.ledger.audit(self._inspector.files()))
        for submitter in self._submitters:
            for output in submitter.succeeded:
                self._judging(submitter.check, output)
            for output in submitter.failed:
                if submitter.fs.exists(f"{output}/_SUCCESS"):
                    self._judging(submitter.check, output)

    def _judging(self, check, *arguments):
        try:
            check(*arguments)
        except (MiniHadoopError, OSError) as error:
            self.ledger.object(f"lost: {error}")


def main(home, seed, ha, fault_count, sabotage):
    assert os.getppid() == 1, "a round needs namespaces of its own: use python -m tests.chaos"
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    started_at, this = time.monotonic(), Round(Path(home), seed, ha, sabotage)
    for _ in this.stages(fault_count):
        if this.ledger.objections:
            break
    verdict = {
        "objections": this.ledger.objections,
        "faults": this.struck,
        "counts": this.ledger.counts,
        "seconds": round(time.monotonic() - started_at),
    }
    Path(home, "verdict.json").write_text(json.dumps(verdict))


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
    os._exit(0)  # a client may hang

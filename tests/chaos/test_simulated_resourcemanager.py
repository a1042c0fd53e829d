"""The ResourceManager's core, with sessions that lag, repeat their messages and break."""

import random
from collections import deque

import pytest

from minihadoop.yarn.messages import Launch, MasterHello, Started, Stop
from minihadoop.yarn.model import NOTHING, Finished
from minihadoop.yarn.reports import State
from minihadoop.yarn.resourcemanager import reporting
from tests.chaos.seeds import SEEDS
from tests.yarn import simulation
from tests.yarn.test_core import random_job, random_mishap

# What peers say again after a break, when they cannot know whether it arrived.
REPEATABLE = (Launch, Stop, Started, Finished)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_resourcemanager_neither_overcommits_nor_leaks_nor_starves(seed, monkeypatch):
    dice, stormy = random.Random(seed), True

    class Lagging(deque):
        def __bool__(self):
            lags = len(self) > 0 and stormy and dice.random() < 0.4
            # A session begins only when its hello arrives, so nothing can overtake that.
            return len(self) > 0 and (not lags or isinstance(self[0], MasterHello))

        def popleft(self):
            repeats = stormy and isinstance(self[0], REPEATABLE) and dice.random() < 0.2
            return self[0] if repeats else super().popleft()

    monkeypatch.setattr(simulation, "deque", Lagging)
    sim = simulation.Simulation(
        nodes=dice.randint(2, 4),
        racks=2,
        scheduler=dice.choice(["fair", "capacity", "fifo"]),
        queues={"a": {"weight": 2, "capacity": 0.6}, "b": {}},
        preemption_grace_s=0.5,
    )
    jobs = []
    for _ in range(100):
        if dice.random() < 0.12:
            jobs.append(random_job(sim, dice))
        if dice.random() < 0.3:
            random_mishap(sim, dice)
        if dice.random() < 0.2:
            dice.choice([*sim.nodes.values(), *sim.masters.values()]).link = None
        sim.run(dice.choice([0.1, 0.1, 0.5]), rounds=1)

    stormy = False
    for node in sim.nodes.values():
        node.reachable = True
    sim.finish_all(600)
    sim.run(0.1)
    assert all(sim.report(job).succeeded or sim.report(job).state is State.KILLED for job in jobs)
    assert not any(
        each.running or each.finished or each.applications for each in sim.nodes.values()
    )
    assert reporting.cluster_report(sim.core.tables).used == NOTHING

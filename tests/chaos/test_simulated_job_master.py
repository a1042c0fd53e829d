"""The job master's core, whose news from YARN and its workers is late, repeated or lost."""

import random
from collections import defaultdict, deque
from functools import partial

import pytest

from minihadoop.mapreduce.appmaster.model import Ask, Withdraw
from minihadoop.proto.mapreduce_pb2 import RUNNING, SUCCEEDED, Progress, WorkerReport
from tests.chaos.seeds import SEEDS
from tests.mapreduce.appmaster.test_core import World


class Post:
    """Stands for the core, and queues what it is told: each sender's news stays in order."""

    def __init__(self, core):
        self.core, self.queues, self.now, self.successes = core, defaultdict(deque), 0, set()

    def __getattr__(self, name):
        return getattr(self.core, name)

    def granted(self, slot, request, now):
        self.queues["yarn"].append(partial(self.core.granted, slot, request))

    def node_lost(self, node, now):
        self.queues["yarn"].append(partial(self.core.node_lost, node))

    def container_ended(self, container, blameless):
        ended = partial(self.core.container_ended, container, "It ended.", blameless=blameless)
        self.queues["yarn"].append(ended)

    def reported(self, report, now):
        if report.HasField("success"):
            self.successes.add(report.attempt)
        self.queues[report.container].append(partial(self.core.reported, report))


class UnreliableWorld(World):
    def __init__(self, dice, maps, reducers):
        tuning = {"max_attempts": 99, "task_timeout_s": 30, "speculation_after_s": 2}
        super().__init__(dice.choices("abc", k=maps), reducers, dice.randint(1, 2), **tuning)
        self.dice, self.maps, self.core = dice, maps, Post(self.core)

    def obey(self):
        """A request may have been granted, and a container ended, before the core knows it."""
        commands = self.core.take_commands()
        for command in commands:
            if isinstance(command, Withdraw):
                self.asks.setdefault(command.request, Ask)
        self.core.take_commands, core = lambda: commands, self.core
        super().obey()
        del core.take_commands
        self.work = {each: work for each, work in self.work.items() if each in self.containers}

    def deliver(self, stormy):
        for sender, queue in list(self.core.queues.items()):
            while queue and not (stormy and self.dice.random() < 0.6):
                is_repeated = stormy and sender != "yarn" and self.dice.random() < 0.2
                (queue[0] if is_repeated else queue.popleft())(self.now)
                self.obey()

    def end(self, container, blameless):
        del self.containers[container]
        self.work.pop(container, None)
        self.core.queues.pop(container, None)
        self.core.container_ended(container, blameless)

    def act(self, container, fault):
        known = self.known[container]
        gone = [output.attempt for output in known.values() if output.node not in self.nodes]
        if fault < 0.08:
            self.fail(container)
        elif fault < 0.16:
            self.end(container, blameless=fault < 0.12)
        elif fault < 0.2:
            del self.work[container]  # its outcome is never heard
        elif fault < 0.23 and len(self.nodes) > 1 and not self.avoided:
            self.lose(node := self.containers[container])
            for each in [each for each, at in self.containers.items() if at == node]:
                self.end(each, blameless=True)
        elif gone:
            self.report(container, unfetchable=gone, progress=Progress(active=True))
        elif self.work[container].is_map or len(known) == self.maps:
            self.succeed(container)
        else:
            alive = {"attempt": self.work[container].attempt, "progress": Progress(active=True)}
            self.core.reported(WorkerReport(container=container, **alive), self.now)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_job_commits_each_task_once(seed):
    dice = random.Random(seed)
    maps, reducers = dice.randint(1, 12), dice.randint(0, 7)
    world = UnreliableWorld(dice, maps, reducers)
    for step in range(3000):
        if world.core.state != RUNNING:
            break
        world.grant()
        world.deliver(stormy=step < 150)
        world.wait(dice.choice([0.1, 0.1, 2]))
        if world.work:
            world.act(dice.choice(list(world.work)), dice.random() if step < 150 else 1)
    world.deliver(stormy=False)

    assert world.core.state == SUCCEEDED, world.core.error
    winners = [attempt for attempt, _ in world.core.files_to_commit()]
    assert len({attempt.rpartition("_")[0] for attempt in winners}) == maps + reducers
    assert world.core.successes.issuperset(winners)
    assert world.counters["g", "tasks"] == len(winners) == maps + reducers
    assert (world.containers, world.asks) == ({}, {})

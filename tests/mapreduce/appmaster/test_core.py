import random

import pytest

from minihadoop.common.config.mapreduce import MapReduceConfig
from minihadoop.mapreduce.appmaster.core import JobCore, Plan
from minihadoop.mapreduce.appmaster.model import Ask, Avoid, Launch, Send, Slot, Stop, Withdraw
from minihadoop.mapreduce.counters import Counters
from minihadoop.mapreduce.splits import Split
from minihadoop.proto.mapreduce_pb2 import (
    FAILED,
    RUNNING,
    SUCCEEDED,
    Counter,
    Failure,
    Piece,
    Progress,
    Success,
    WorkerReport,
)

RACKS = {"a": "/1", "b": "/1", "c": "/2"}


class World:
    """Plays YARN and the workers around a core."""

    def __init__(self, homes, reducers=1, slots=2, recovered=(), master=None, **tuning):
        splits = [Split([Piece(path="/f", length=1)], (home,), (RACKS[home],)) for home in homes]
        plan = Plan("job_1_0001", 1, splits, reducers, "/w", (), MapReduceConfig(**tuning))
        self.core = JobCore(plan, RACKS)
        self.slots, self.nodes, self.now, self.serial = slots, set(RACKS), 1.0, 0
        self.asks, self.containers, self.work, self.known = {}, {}, {}, {}
        self.launched, self.avoided = [], []
        if master:
            self.containers["master"] = master
            master = Slot("master", master, RACKS[master], in_master=True, launched=True)
        self.core.start(self.now, recovered, master)
        self.obey()

    def obey(self):
        self.core.check_invariants()
        for command in self.core.take_commands():
            match command:
                case Ask():
                    self.asks[command.request] = command
                case Withdraw():
                    del self.asks[command.request]
                case Launch():
                    self.launched.append(command.container)
                case Stop():
                    self.containers.pop(command.container, None)
                    self.work.pop(command.container, None)
                case Avoid():
                    self.avoided.append(command.node)
                case Send(container, order):
                    if order.HasField("assignment"):
                        self.work[container], self.known[container] = order.assignment, {}
                    self.known[container] |= {each.index: each for each in order.outputs}

    def grant(self):
        """Fill the free slots, locally where that can be done."""
        for relaxed in (False, True):
            for ask in sorted(self.asks.values(), key=lambda ask: ask.priority):
                wanted = ask.nodes if ask.nodes and not relaxed else RACKS
                busy = list(self.containers.values())
                choices = ({*ask.avoid, *self.avoided}, set(ask.avoid), set())
                usable = next(self.nodes - bad for bad in choices if self.nodes - bad)
                free = [n for n in wanted if n in usable and busy.count(n) < self.slots]
                if free and self.asks.pop(ask.request, None):
                    self.serial += 1
                    container = f"c{self.serial}"
                    self.containers[container] = free[0]
                    self.core.granted(
                        Slot(container, free[0], RACKS[free[0]]), ask.request, self.now
                    )
                    self.obey()

    def running(self, name):
        return [container for container, work in self.work.items() if f"_{name}" in work.attempt]

    def report(self, container, **fields):
        attempt = self.work[container].attempt
        if "success" in fields or "failure" in fields:
            del self.work[container]
        self.core.reported(WorkerReport(container=container, attempt=attempt, **fields), self.now)
        self.obey()

    def succeed(self, container):
        progress = Progress(counters=[Counter(group="g", name="tasks", value=1)])
        self.report(container, success=Success(files=["part"]), progress=progress)

    def fail(self, container, **fields):
        self.report(container, failure=Failure(message="boom", **fields))

    def finish_maps(self):
        while self.grant() or self.running("m"):
            self.succeed(self.running("m")[0])

    def lose(self, node):
        self.nodes.discard(node)
        self.core.node_lost(node, self.now)
        self.obey()

    def wait(self, seconds):
        self.now += seconds
        self.core.tick(self.now)
        self.obey()

    @property
    def counters(self):
        return Counters(self.core.status().counters)


def test_containers_are_reused_for_local_maps_and_reducers_wait_for_spare_slots():
    world = World("abc" * 10, reducers=2)
    world.grant()
    for _ in range(24):
        assert not world.running("r")
        assert all(ask.request.startswith("m") for ask in world.asks.values())
        world.succeed(world.running("m")[0])
    world.succeed(world.running("m")[0])
    assert world.running("r") and world.running("m"), "the shuffle begins while maps still run"
    world.finish_maps()
    assert [len(world.known[reducer]) for reducer in world.running("r")] == [30, 30]
    for reducer in world.running("r"):
        world.succeed(reducer)
    assert world.core.state == SUCCEEDED
    assert (len(world.launched), world.containers, world.asks) == (6, {}, {})
    assert world.counters["DATA_LOCAL_MAPS"] == 30


def test_an_idle_container_is_given_back_rather_than_run_a_remote_map():
    world = World("baaa", slots=1)
    world.nodes.discard("c")
    world.grant()
    (on_b,) = (container for container, node in world.containers.items() if node == "b")
    world.succeed(on_b)
    assert list(world.containers.values()) == ["a"]
    world.grant()
    assert world.counters["RACK_LOCAL_MAPS"] == 1


def test_a_task_is_retried_elsewhere_and_its_fourth_failure_fails_the_job():
    world, nodes = World("a"), []
    while world.core.state == RUNNING:
        world.grant()
        nodes.append(world.containers[world.running("m")[0]])
        world.fail(world.running("m")[0])
    assert nodes == ["a", "b", "c", "a"]
    assert world.core.error == "Map task 0 failed 4 times, last on a:\nboom"


def test_a_fatal_failure_is_not_retried():
    world = World("ab")
    world.grant()
    world.fail(world.running("m")[0], fatal=True)
    assert (world.core.state, world.containers, world.asks) == (FAILED, {}, {})


def test_a_bad_node_is_avoided_but_most_nodes_are_kept():
    world = World("aaabbbccc", slots=3)
    world.grant()
    for container in world.running("m"):
        world.fail(container)
    assert world.avoided == ["a"]


def test_a_silent_task_is_taken_as_hung():
    world = World("ab", task_timeout_s=10, speculation=False)
    world.grant()
    lively, _ = world.running("m")
    world.wait(8)
    world.report(lively, progress=Progress(active=True))
    world.wait(8)
    assert world.running("m") == [lively]
    assert "no progress for 10 s" in world.core.status().failed_attempts[0].error


def test_reducers_give_way_to_maps_whose_output_was_lost():
    world = World("abc", reducers=3, slots=1)
    world.finish_maps()
    world.lose("a")
    world.grant()
    assert not world.running("m")
    world.wait(4)
    world.finish_maps()
    assert all(world.known[reducer][0].node != "a" for reducer in world.running("r"))
    while world.grant() or world.running("r"):
        world.succeed(world.running("r")[0])
    assert (world.core.state, world.counters["g", "tasks"]) == (SUCCEEDED, 6)


def test_a_map_lost_after_the_last_fetch_is_still_committed():
    world = World("ab")
    world.finish_maps()
    (reducer,) = world.running("r")
    world.lose({"a": "b", "b": "a"}[world.containers[reducer]])
    world.succeed(reducer)
    world.finish_maps()
    assert (world.core.state, len(world.core.files_to_commit())) == (SUCCEEDED, 3)


def test_of_twins_that_finish_together_one_counts():
    world = World("ab", reducers=0)
    world.grant()
    world.wait(1)
    world.succeed(world.running("m_000000")[0])
    world.wait(20)
    world.grant()
    slow, twin = world.running("m_000001")
    assert world.containers[slow] != world.containers[twin]
    late = WorkerReport(container=slow, attempt=world.work[slow].attempt, success=Success())
    world.succeed(twin)
    world.core.reported(late, world.now)
    assert [attempt[-8:] for attempt, _ in world.core.files_to_commit()] == ["000000_0", "000001_1"]
    assert world.counters["g", "tasks"] == 2


def test_a_new_master_keeps_finished_tasks():
    first = World("abc")
    first.grant()
    first.succeed(first.running("m_000001")[0])
    winners = [record for record in first.core.ledger.take_changed() if record.state == SUCCEEDED]
    second = World("abc", recovered=winners)
    assert sorted(request[:8] for request in second.asks) == ["m_000000", "m_000002"]


def test_a_small_job_runs_in_its_master_until_it_proves_slow():
    quick = World("aa", master="a")
    while quick.work:
        quick.succeed("master")
    assert (quick.core.state, quick.launched) == (SUCCEEDED, [])
    slow = World("aaa", master="a")
    assert not slow.asks
    slow.wait(1)
    assert len(slow.asks) == 2


@pytest.mark.parametrize("seed", range(60))
def test_a_job_survives_any_schedule_of_faults(seed):
    dice = random.Random(seed)
    maps, reducers = dice.randint(1, 12), dice.randint(0, 7)
    world = World(dice.choices("abc", k=maps), reducers, dice.randint(1, 2), max_attempts=99)
    for step in range(3000):
        if world.core.state != RUNNING:
            break
        world.grant()
        world.wait(dice.choice([0.1, 0.1, 5]))
        if not world.work:
            continue
        container, fault = dice.choice(list(world.work)), dice.random() if step < 60 else 1
        known = world.known[container]
        gone = [output.attempt for output in known.values() if output.node not in world.nodes]
        if fault < 0.1:
            world.fail(container)
        elif fault < 0.15:
            del world.work[container], world.containers[container]
            world.core.container_ended(container, "preempted", world.now, blameless=True)
        elif fault < 0.18 and len(world.nodes) > 1:
            world.lose(dice.choice(sorted(world.nodes)))
        elif gone:
            world.report(container, unfetchable=gone, progress=Progress(active=True))
        elif world.work[container].is_map or len(known) == maps:
            world.succeed(container)
        world.obey()
    assert world.core.state == SUCCEEDED
    assert world.counters["g", "tasks"] == maps + reducers
    assert (world.containers, world.asks) == ({}, {})


def test_a_reducer_is_sent_only_to_the_maps_that_have_records_for_it():
    world = World("ab", reducers=2, reduce_slowstart=1)
    world.grant()
    for container in world.running("m"):
        empty = bytes([0b01 if world.work[container].index == 1 else 0])
        world.report(container, success=Success(empty_partitions=empty))
    world.grant()
    fetched = {world.work[each].index: set(world.known[each]) for each in world.running("r")}
    assert fetched == {0: {0}, 1: {0, 1}}

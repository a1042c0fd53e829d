"""The ResourceManager's core through failures: chosen ones, then seeded random ones."""

import os
import random

import pytest
from msgspec.structs import replace

from minihadoop.common.errors import InvalidRequest
from minihadoop.common.journal import JournalError
from minihadoop.yarn.errors import ApplicationNotFound, Deposed
from minihadoop.yarn.model import NOTHING, Finished, NodeLost, Reason, Resources
from minihadoop.yarn.reports import FinalStatus, NodeState, State
from minihadoop.yarn.resourcemanager import records, reporting
from tests.yarn.simulation import Simulation, Task

SEEDS = int(os.environ.get("MINIHADOOP_TEST_SEEDS", 6))


def master_of(sim, job):
    return next(master for master in sim.masters.values() if master.job is job)


def a_node_without_masters(sim):
    used = {master.container.node for master in sim.masters.values()}
    return next(node for name, node in sim.nodes.items() if name not in used)


def state_of(sim, name):
    return reporting.node_report(sim.core.tables.worker(name)).state


@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_restart_keeps_running_waiting_and_finished_applications(checkpoint):
    sim = Simulation(max_master_share=0.05)
    finished = sim.submit([Task(seconds=0.1)])
    sim.finish_all(1)
    running, waiting = sim.submit([Task(seconds=2)] * 8), sim.submit([Task(seconds=1)])
    sim.run(1)
    before = sim.report(finished)
    assert sim.report(waiting).state is State.ACCEPTED

    sim.restart(checkpoint)
    sim.finish_all(6)
    assert sim.report(finished).finish_ms == before.finish_ms
    for job in (finished, running, waiting):
        report = sim.report(job)
        assert (report.succeeded, len(report.attempts), len(job.grants)) == (
            True,
            1,
            len(job.tasks),
        )


def test_what_ends_while_the_resourcemanager_is_away_is_still_reported():
    sim = Simulation()
    job = sim.submit([Task()] * 2)
    sim.run(0.1)
    sim.restart()
    for node in sim.nodes.values():
        for id in [id for id in node.running if id not in sim.masters]:
            node.end(id, 0)
    sim.finish_all(1)
    assert len(job.grants) == 2


def test_a_repeated_submission_is_one_application_even_across_a_restart():
    sim = Simulation()
    job = sim.submit([Task()])
    sim.restart()
    spec = sim.core.tables.application(job.id).spec
    assert sim.core.applications.submit(spec, "ann", "call-0").id == job.id
    assert sim.submit([Task()]).id != job.id


@pytest.mark.parametrize("restart", [False, True])
def test_a_lost_node_is_reported_with_its_containers(restart):
    sim = Simulation()
    job = sim.submit([Task()] * 6)
    sim.run(0.1)
    node = a_node_without_masters(sim)
    sim.crash(node)
    if restart:
        sim.restart()
    sim.run(16)
    assert [event for event in job.events if isinstance(event, NodeLost)] == [
        NodeLost(node.info.name)
    ]
    assert [e.reason for e in job.events if isinstance(e, Finished)] == [Reason.NODE_LOST] * 2
    assert state_of(sim, node.info.name) is NodeState.LOST


def test_a_brief_disconnection_loses_nothing_and_a_long_one_kills_what_ran():
    sim = Simulation()
    job = sim.submit([Task()] * 6)
    sim.run(0.1)
    node = a_node_without_masters(sim)
    original = set(node.running)
    for seconds, survivors in ((2, original), (4, set())):
        sim.cut(node)
        sim.run(seconds)
        node.reachable = True
        sim.run(0.1)
        assert original & node.running.keys() == survivors
        assert sim.running(job) == 6


def test_a_failing_master_is_retried_elsewhere_and_then_given_up():
    sim = Simulation()
    job = sim.submit([Task()])
    for _ in range(2):
        sim.run(0.1)
        container = master_of(sim, job).container
        sim.nodes[container.node].end(container.id, 3)
    sim.finish_all(1)
    report = sim.report(job)
    assert (report.state, report.final_status) == (State.FAILED, FinalStatus.FAILED)
    assert "exited with code 3" in report.diagnostics
    assert len({attempt.container.node for attempt in report.attempts}) == 2


def test_a_silent_master_is_deposed_and_replaced():
    sim = Simulation(master_expiry_s=5)
    job = sim.submit([Task()])
    sim.run(0.1)
    frozen = sim.masters.pop(master_of(sim, job).container.id)
    sim.run(5.5)
    assert master_of(sim, job).key == (job.id, 2)
    with pytest.raises(Deposed, match="silent for 5 s"):
        sim.core.masters.finish(*frozen.key, True, "", b"")


@pytest.mark.parametrize(("max_attempts", "state"), [(1, State.FAILED), (2, State.RUNNING)])
def test_lost_nodes_do_not_count_against_a_master_that_may_be_repeated(max_attempts, state):
    sim = Simulation(nodes=4)
    job = sim.submit([Task()], max_attempts=max_attempts)
    for _ in range(3):
        sim.run(0.1)
        for master in list(sim.masters.values()):
            sim.crash(sim.nodes[master.container.node])
        sim.run(3.5)
    assert sim.report(job).state is state


def test_a_drained_node_is_decommissioned_once_its_applications_end():
    sim = Simulation()
    sim.submit([Task(seconds=1)] * 6 + [Task(seconds=2)])
    sim.run(0.1)
    name = a_node_without_masters(sim).info.name
    sim.core.workers.drain(sim.core.tables.worker(name), True)
    sim.run(1.5)
    assert not sim.nodes[name].running
    assert state_of(sim, name) is NodeState.DECOMMISSIONING  # what they left there may be needed
    sim.finish_all(3)
    sim.restart()
    sim.run(0.1)
    assert state_of(sim, name) is NodeState.DECOMMISSIONED


def test_the_number_of_applications_is_bounded():
    sim = Simulation(max_active_applications=3, max_finished_applications=2)
    jobs = [sim.submit([Task(seconds=0.1 * n)]) for n in (1, 3, 5)]
    with pytest.raises(InvalidRequest, match="max_active_applications"):
        sim.submit([])
    sim.finish_all(1)
    sim.restart()
    with pytest.raises(ApplicationNotFound):
        sim.report(jobs[0])
    assert sim.report(jobs[2]).succeeded


def test_a_second_nodemanager_of_one_name_is_refused_while_the_first_is_there():
    sim = Simulation()
    twin = replace(sim.nodes["node1"].info, address="elsewhere:1")
    with pytest.raises(InvalidRequest, match="is already node1"):
        sim.core.workers.check_name(twin)
    sim.cut(sim.nodes["node1"])
    sim.core.workers.check_name(twin)


def test_a_journal_from_a_later_release_is_refused():
    with pytest.raises(JournalError, match="format version 2"):
        records.decode(b"\x02" + records.encode(records.Epoch(1, 1))[1:])


def random_job(sim, dice):
    names = list(sim.nodes)
    sizes = [Resources(dice.randint(0, 2), dice.choice([256, 1024, 3000, 4096])) for _ in range(2)]
    tasks = [
        Task(
            seconds=dice.uniform(0.1, 2),
            size=dice.choice(sizes),
            nodes=(nodes := tuple(dice.sample(names, dice.randint(0, 2)))),
            avoid=tuple(dice.sample(names, dice.choice([0, 0, 1, 2]))),
            priority=dice.randint(0, 1),
            strict=len(nodes) == 2 and dice.random() < 0.2,
        )
        for _ in range(dice.randint(1, 8))
    ]
    return sim.submit(
        tasks,
        user=dice.choice(["ann", "bob", "cy"]),
        queue=dice.choice(["a", "b"]),
        declared=dice.random() < 0.7,
        gives_back=dice.random() < 0.5,
        resources=Resources(dice.choice([0, 0, 0, 1]), 512),
        max_attempts=50,
    )


def random_mishap(sim, dice):
    node, tables = dice.choice(list(sim.nodes.values())), sim.core.tables
    application = dice.choice([*tables.active.values(), None])
    match dice.choice(["restart", "cut", "crash", "mend", "mend", "drop", "die", "move", "kill"]):
        case "restart":
            sim.restart(checkpoint=dice.random() < 0.5)
        case "cut":
            sim.cut(node)
        case "crash":
            sim.crash(node)
        case "mend":
            for each in sim.nodes.values():
                each.reachable = True
        case "drop" if sim.masters:
            dice.choice(list(sim.masters.values())).link = None
        case "die" if node.running:
            node.end(dice.choice(list(node.running)), 1)
        case "move" if application:
            sim.core.applications.move(application, dice.choice(["a", "b"]))
        case "kill" if application and dice.random() < 0.3:
            sim.core.applications.end(application, State.KILLED, FinalStatus.KILLED, "killed")
    sim.settle()


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("scheduler", ["fair", "capacity", "fifo"])
def test_random_workloads_never_overcommit_leak_or_starve(scheduler, seed):
    dice = random.Random(seed)
    queues = {"a": {"weight": 2, "capacity": 0.6}, "b": {"max_capacity": dice.choice([0.4, 1])}}
    sim = Simulation(nodes=2, racks=2, scheduler=scheduler, queues=queues, preemption_grace_s=0.5)
    for _ in range(dice.randint(0, 3)):
        sim.add_node("/rack1", Resources(dice.randint(2, 6), dice.choice([4096, 6000])))
    sim.exchange()
    jobs = []
    for _ in range(60):
        if dice.random() < 0.25:
            jobs.append(random_job(sim, dice))
        if seed % 3 and dice.random() < 0.5:
            random_mishap(sim, dice)
        sim.run(dice.choice([0.1, 0.1, 0.5]), rounds=1)  # few rounds leave messages in flight
    for node in sim.nodes.values():
        node.reachable = True

    sim.finish_all(600)
    sim.run(0.1)
    for job in jobs:
        assert sim.report(job).succeeded or sim.report(job).state is State.KILLED
    assert not any(
        node.running or node.finished or node.applications for node in sim.nodes.values()
    )
    assert reporting.cluster_report(sim.core.tables).used == NOTHING

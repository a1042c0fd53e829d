"""Locality, spreading, and the rules against deadlock and starvation, under every scheduler."""

import random
from collections import Counter
from functools import partial

import pytest

from minihadoop.common.errors import InvalidRequest
from minihadoop.yarn.messages import Avoid, NodeStatus
from minihadoop.yarn.model import Resources
from minihadoop.yarn.reports import State
from tests.yarn.simulation import Simulation, Task


@pytest.fixture(params=["fair", "capacity", "fifo"])
def simulate(request):
    return partial(Simulation, scheduler=request.param)


def nodes_of(job):
    return Counter(node for _, _, node in job.grants)


def test_work_goes_to_the_node_then_its_rack_then_anywhere(simulate):
    sim = simulate(nodes=4, racks=2)
    job = sim.submit([Task(nodes=("node1",))] * 8)
    sim.run(3)
    waited_s = {node: round(at, 1) for at, _, node in job.grants}
    assert waited_s == pytest.approx({"node1": 0, "node3": 1, "node2": 1.5, "node4": 1.5}, abs=0.11)


def test_without_locality_only_strict_requests_get_their_nodes(simulate):
    sim = simulate(locality=False)
    job = sim.submit([Task(nodes=("node1",))] * 3)
    sim.run(0)
    assert nodes_of(job) == {"node1": 1, "node2": 1, "node3": 1}
    strict = sim.submit([Task(nodes=("node3",), strict=True)])
    sim.run(0)
    assert nodes_of(strict) == {"node3": 1}


def test_time_in_a_full_cluster_does_not_use_up_the_wait(simulate):
    sim = simulate(nodes=2, preemption=False)
    sim.submit([Task(10, nodes=("node1",))] * 2 + [Task(10.5, nodes=("node2",))] * 2)
    sim.run(1)
    job = sim.submit([Task(nodes=("node2",))] * 2)
    sim.run(11)
    assert nodes_of(job) == {"node2": 2}


@pytest.mark.parametrize("seed", range(3))
def test_nearly_all_maps_of_one_replica_blocks_run_local(simulate, seed):
    sim, dice = simulate(), random.Random(seed)
    job = sim.submit([Task(dice.uniform(0.1, 1), nodes=(f"node{n % 3 + 1}",)) for n in range(60)])
    sim.finish_all(20)
    assert sum(node in job.tasks[number].nodes for _, number, node in job.grants) >= 57


@pytest.mark.parametrize("nodes", [(), ("node1", "node2", "node3")])
def test_grants_are_spread_evenly(simulate, nodes):
    sim = simulate(capacity=Resources(8, 16_384))
    job = sim.submit([Task(nodes=nodes)] * 6)
    sim.run(0)
    assert nodes_of(job) == {"node1": 2, "node2": 2, "node3": 2}


def test_nothing_waits_for_a_node_that_is_not_there(simulate):
    sim = simulate()
    sim.crash(sim.nodes["node1"])
    job = sim.submit([Task(nodes=("node1",)), Task(nodes=("elsewhere",))])
    sim.run(0)
    assert sim.running(job) == 2


def test_a_strict_request_takes_only_its_nodes_and_holds_up_no_other(simulate):
    sim = simulate()
    job = sim.submit([Task(nodes=("node2",), strict=True)] * 3 + [Task(priority=1)])
    sim.run(10)
    assert [node for _, number, node in job.grants if number < 3] == ["node2", "node2"]
    assert sim.running(job) == 3


def test_avoided_nodes_are_used_only_when_there_is_no_other(simulate):
    sim = simulate(nodes=2)
    job = sim.submit([Task(seconds=1)] * 12)
    sim.run(0)
    (master,) = sim.masters.values()
    master.send(Avoid("node1"))
    sim.run(2.5)
    assert nodes_of(job) == {"node1": 2, "node2": 6}
    master.send(Avoid("node2"))
    sim.finish_all(2)


def test_a_request_avoids_a_node_for_as_long_as_another_takes_work(simulate):
    sim = simulate(nodes=2)
    job = sim.submit([Task(nodes=("node1",), avoid=("node1",))] * 3)
    sim.run(3)
    assert nodes_of(job) == {"node2": 2}
    sim.core.workers.drain(sim.core.tables.worker("node2"), True)
    sim.run(0.1)
    assert nodes_of(job) == {"node2": 2, "node1": 1}


def test_draining_and_unhealthy_nodes_take_nothing_new(simulate):
    sim = simulate()
    sim.core.workers.drain(sim.core.tables.worker("node1"), True)
    sim.nodes["node2"].send(NodeStatus(problem="Its disk is full."))
    sim.run(0.1)
    job = sim.submit([Task()] * 6)
    sim.run(3)
    assert nodes_of(job) == {"node3": 2}


def test_a_flood_of_masters_cannot_fill_the_cluster(simulate):
    sim = simulate(capacity=Resources(2, 2048))
    jobs = [sim.submit([Task(seconds=0.3)] * 2) for _ in range(40)]
    sim.run(0)
    assert len(sim.masters) == 6
    assert "yarn.max_master_share" in sim.report(jobs[-1]).waiting_reason
    sim.finish_all(20)


def test_one_users_flood_does_not_keep_another_out():
    sim = Simulation(capacity=Resources(2, 2048))
    for _ in range(60):
        sim.submit([Task(seconds=1)])
    job = sim.submit([Task(seconds=0.1)], user="bob")
    sim.run(4)
    assert sim.report(job).succeeded


@pytest.mark.parametrize("declared", [True, False])
def test_masters_leave_room_for_tasks_as_large_as_a_node(simulate, declared):
    sim = simulate(capacity=Resources(2, 4096))
    whole = [Task(seconds=0.5, size=Resources(1, 4096))] * 2
    jobs = [sim.submit(whole, declared=declared) for _ in range(6)]
    sim.finish_all(20)
    assert all(sim.report(job).succeeded for job in jobs)
    assert not declared or all(len(sim.report(job).attempts) == 1 for job in jobs)


def test_a_large_request_is_not_starved_by_small_ones(simulate):
    sim = simulate(nodes=1, capacity=Resources(4, 8192), preemption=False)
    large = sim.submit([Task(seconds=0.5, priority=-1), Task(seconds=1, size=Resources(4, 1024))])
    small = sim.submit([Task(seconds=1 + n % 7 / 10) for n in range(200)])
    sim.run(1.5)
    assert sim.running(small) == 4
    sim.run(5)
    assert sim.report(large).succeeded


def test_a_reservation_lapses_rather_than_deadlock(simulate):
    sim = simulate(nodes=1, capacity=Resources(4, 8192), preemption=False)
    sim.submit([Task()])
    sim.run(0.1)
    large = sim.submit([Task(size=Resources(4, 1024))])
    small = sim.submit([Task(seconds=1)] * 15)
    sim.run(4)
    assert "node1 is being emptied" in sim.report(large).waiting_reason
    sim.run(40, until=lambda: sim.report(small).succeeded)
    assert sim.report(small).succeeded


def test_fair_empties_a_node_for_a_large_request_that_is_owed():
    sim = Simulation(capacity=Resources(4, 8192))
    small = sim.submit([Task()] * 30, gives_back=True)
    sim.run(0.1)
    large = sim.submit([Task(size=Resources(4, 1024))])
    sim.run(1)
    assert (sim.running(small), sim.running(large)) == (8, 1)


def test_what_no_node_can_hold_is_refused_at_submission():
    sim = Simulation(nodes=1)
    with pytest.raises(InvalidRequest, match="4097 MB and 1 core: the largest has 4096 MB"):
        sim.submit([Task(size=Resources(1, 4097))])
    with pytest.raises(InvalidRequest, match="beside the application's master"):
        sim.submit([Task(size=Resources(1, 4096))])
    assert not sim.core.tables.applications


def test_an_undeclared_impossible_request_fails_its_application_at_once():
    sim = Simulation()
    job = sim.submit([Task(size=Resources(3, 1))], declared=False)
    sim.run(0)
    report = sim.report(job)
    assert (report.state, len(report.attempts)) == (State.FAILED, 1)
    assert "No node can ever hold" in report.diagnostics


def test_masters_make_way_for_a_strict_request(simulate):
    sim = simulate()
    whole = Task(seconds=1, size=Resources(0, 4096), nodes=("node1", "node2"), strict=True)
    jobs = [sim.submit([whole], max_attempts=5) for _ in range(3)]
    sim.finish_all(60)
    assert all(sim.report(job).succeeded for job in jobs)

"""How each scheduler divides three nodes of two slots."""

import pytest
from msgspec.structs import replace

from minihadoop.common.config.yarn import QueueConfig
from minihadoop.common.errors import InvalidRequest
from minihadoop.yarn.model import Finished, Reason, Reclaim, Resources
from tests.yarn.simulation import Simulation, Task

TWO_QUEUES = {"big": {"capacity": 2 / 3}, "small": {"capacity": 1 / 3}}


def busy(sim, **options):
    """A job that has filled all that it may, and wants more."""
    job = sim.submit([Task()] * 20, **options)
    sim.run(0.2)
    return job


def test_under_fifo_a_small_job_waits_for_a_large_one():
    sim = Simulation(scheduler="fifo")
    large = sim.submit([Task(seconds=10)] * 18)
    sim.run(1)
    small = sim.submit([Task(seconds=1)] * 2, user="bob")
    sim.run(28)
    assert not small.grants
    assert "No node has room" in sim.report(small).waiting_reason
    sim.finish_all(10)
    assert sim.report(large).preempted_containers == 0


def test_under_capacity_a_small_job_runs_at_once_in_its_own_queue():
    queues = {"big": {"capacity": 2 / 3, "max_capacity": 2 / 3}, "small": {}}
    sim = Simulation(scheduler="capacity", queues=queues)
    large = busy(sim, queue="big")
    small = sim.submit([Task()] * 2, queue="small")
    sim.run(0)
    assert (sim.running(large), sim.running(small)) == (4, 2)


def test_capacity_lends_what_is_idle_and_takes_back_only_the_guarantee():
    sim = Simulation(scheduler="capacity", queues=TWO_QUEUES)
    large = busy(sim, queue="big", gives_back=True)
    assert sim.running(large) == 6
    small = busy(sim, queue="small")
    sim.run(30)
    assert (sim.running(large), sim.running(small)) == (4, 2)


def test_capacity_serves_one_queue_in_order_of_arrival():
    sim = Simulation(scheduler="capacity", queues=TWO_QUEUES)
    first, second = busy(sim, queue="big", gives_back=True), busy(sim, queue="big")
    sim.run(30)
    assert (sim.running(first), sim.running(second)) == (6, 0)


def test_under_fair_a_small_job_gets_half():
    sim = Simulation()
    large = busy(sim, gives_back=True)
    small = busy(sim, user="bob")
    assert (sim.running(large), sim.running(small)) == (3, 3)
    sim.run(60)
    assert sum(isinstance(event, Reclaim) for event in large.events + small.events) == 3


def test_a_master_that_keeps_a_reclaimed_container_loses_it_after_the_grace():
    sim = Simulation(preemption_grace_s=5)
    large, small = busy(sim), busy(sim)
    sim.run(4)
    assert sim.running(small) == 0
    sim.run(1.5)
    assert (sim.running(large), sim.running(small)) == (3, 3)
    assert [e.reason for e in large.events if isinstance(e, Finished)] == [Reason.PREEMPTED] * 3


def test_nothing_is_preempted_once_the_need_has_passed():
    sim = Simulation(preemption_grace_s=5)
    large = sim.submit([Task(seconds=2)] + [Task()] * 5)
    sim.run(0.5)
    small = sim.submit([Task(seconds=1)])
    sim.run(10)
    assert sim.report(small).succeeded
    assert sim.report(large).preempted_containers == 0


def test_without_preemption_shares_even_out_as_tasks_end():
    sim = Simulation(preemption=False)
    large = sim.submit([Task(seconds=20)] * 50)
    sim.run(1)
    small = busy(sim)
    sim.run(18)
    assert sim.running(small) == 0
    sim.run(2)
    assert (sim.running(large), sim.running(small)) == (3, 3)


def test_fair_queues_share_by_weight():
    sim = Simulation(queues={"heavy": {"weight": 2}, "light": {}})
    light, heavy = (busy(sim, queue=name, gives_back=True) for name in ("light", "root.heavy"))
    sim.run(2)
    assert (sim.running(heavy), sim.running(light)) == (4, 2)


def test_with_user_queues_many_jobs_earn_a_user_no_more():
    sim = Simulation(user_queues=True)
    anns = [busy(sim, gives_back=True) for _ in range(3)]
    bobs = busy(sim, user="bob")
    sim.run(2)
    assert ([sim.running(job) for job in anns], sim.running(bobs)) == ([1, 1, 1], 3)
    assert sim.report(bobs).queue == "bob"


@pytest.mark.parametrize(("fair_by", "expected"), [("dominant", [4, 4]), ("memory", [2, 6])])
def test_fair_by_dominant_resource_or_by_memory(fair_by, expected):
    sim = Simulation(nodes=1, capacity=Resources(8, 16_000), fair_by=fair_by)
    tasks = [Task(size=Resources(1, memory_mb)) for memory_mb in (1500, 500)]
    jobs = [sim.submit([task] * 9, gives_back=True) for task in tasks]
    sim.run(1)
    assert [sim.running(job) for job in jobs] == expected


def test_priority_counts_only_within_an_application():
    sim = Simulation(nodes=0)
    modest = sim.submit([Task(priority=9)] * 3 + [Task(priority=5)] * 3, gives_back=True)
    pushy = sim.submit([Task(priority=-100)] * 6, gives_back=True)
    sim.add_node("/rack1", Resources(6, 16_384))
    sim.run(1)
    assert (sim.running(modest), sim.running(pushy)) == (3, 3)
    assert [number for _, number, _ in modest.grants[:3]] == [3, 4, 5]


def test_a_queue_at_its_maximum_says_so_until_the_job_is_moved():
    sim = Simulation(queues={"default": {}, "narrow": {"max_capacity": 1 / 3}})
    busy(sim, queue="narrow")
    sim.core.tables.scheduler.ledger.configure(replace(sim.settings, preemption=False))
    second = busy(sim, queue="narrow")
    assert (
        sim.report(second).waiting_reason == "Queue narrow is at its maximum, 33% of the cluster."
    )
    sim.core.applications.move(sim.core.tables.application(second.id), "default")
    sim.run(0.1)
    assert sim.running(second) == 4


def test_a_capped_queue_is_shared_fairly_too():
    sim = Simulation(queues={"default": {"max_capacity": 2 / 3}})
    first, second = busy(sim, gives_back=True), busy(sim)
    sim.run(1)
    assert (sim.running(first), sim.running(second)) == (2, 2)


def test_a_queue_too_small_for_one_task_still_runs_them_in_turn():
    sim = Simulation(queues={"default": {"max_capacity": 0.01}})
    sim.submit([Task(seconds=1)] * 3)
    sim.finish_all(4)


def test_a_queue_that_is_taken_out_of_the_config_drains():
    sim = Simulation(queues={"default": {}, "old": {}})
    sim.submit([Task(seconds=1)], queue="old")
    ledger = sim.core.tables.scheduler.ledger
    ledger.configure(replace(sim.settings, queues={"default": QueueConfig()}))
    with pytest.raises(InvalidRequest, match="no queue 'old'"):
        sim.submit([Task()], queue="old")
    sim.finish_all(2)
    assert list(ledger.queues) == ["default"]

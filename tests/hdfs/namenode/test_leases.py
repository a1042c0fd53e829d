import pytest

from minihadoop.hdfs.errors import FileBusy, LeaseLost, Recovering, ReservationLost
from minihadoop.proto.namenode_pb2 import Writer
from tests.hdfs.namenode.simulation import Simulation, options


@pytest.fixture
def sim():
    return Simulation("aaa", lease_soft_s=5, lease_hard_s=20)


def begin(sim, synced, flushed, atomic=False):
    opened = sim.core.writes.create(sim.root, "/f", options(), "first", atomic)
    sim.fill(opened, 90)
    sim.core.writes.flush(opened, synced, durable=True)
    sim.core.writes.flush(opened, flushed, durable=False)
    sim.commit()
    return opened


def test_a_renewed_lease_keeps_others_out_and_a_silent_one_does_not(sim):
    opened = begin(sim, 0, 10)
    for _ in range(10):
        sim.run(4)
        sim.core.leases.renew(["first"])
    with pytest.raises(FileBusy, match="first"):
        sim.core.writes.append(sim.root, "/f", "second")
    sim.run(6)
    with pytest.raises(Recovering):
        sim.core.writes.append(sim.root, "/f", "second")
    with pytest.raises(LeaseLost):
        sim.core.leases.held(opened.file.id, "first")


def test_leases_start_afresh_after_a_restart(sim):
    opened = begin(sim, 0, 10)
    sim.run(19)
    sim.checkpoint()
    sim.restart()
    assert not sim.run(19)
    assert sim.core.leases.held(opened.file.id, "first").file.size == 10


@pytest.mark.parametrize(
    ("answers", "agreed"),
    [
        ({"n1": 90, "n2": 70, "n3": 90}, 50),
        ({"n1": 90}, 50),
        ({"n1": 0, "n2": 50}, 50),
        ({}, None),
        ({"n1": 30, "n2": 20}, None),  # the third may have them all
        ({"n1": 30, "n2": 20, "n3": 0}, 30),  # a power loss
        ({"n1": 10, "n2": 0, "n3": 0}, None),  # synced bytes are never given up
    ],
)
def test_recovery_keeps_flushed_bytes(sim, answers, agreed):
    begin(sim, synced=20, flushed=50)
    sim.restart()
    (recovery,) = sim.run(22)
    assert sim.core.leases.agree(recovery, answers) == agreed


def test_a_failed_recovery_is_tried_again_with_a_higher_stamp(sim):
    begin(sim, 0, 50)
    (first,) = sim.run(22)
    assert not sim.run(5)
    sim.core.leases.conclude(first, None, [])
    (second,) = sim.run(4)
    sim.core.leases.conclude(second, 50, ["n2"])
    (block,) = sim.find("/f").blocks
    assert first.stamp < second.stamp == block.stamp
    assert sim.believed(block) == ["n2"] and not sim.core.namespace.open_files


def test_a_lost_atomic_write_leaves_nothing(sim):
    begin(sim, 0, 50, atomic=True)
    sim.run(24)
    assert not sim.find("/").children
    assert not any(node.replicas for node in sim.nodes.values())


def test_deleting_an_ancestor_ends_the_lease_and_renaming_it_does_not(sim):
    opened = sim.core.writes.create(sim.root, "/a/b/f", options(), "first", atomic=False)
    sim.core.tree.rename(sim.root, "/a", "/z", overwrite=False)
    sim.core.leases.held(opened.file.id, "first")
    sim.core.tree.delete(sim.root, "/z", recursive=True, missing_ok=False)
    with pytest.raises(LeaseLost):
        sim.core.leases.held(opened.file.id, "first")


def test_a_reservation_that_is_never_published_is_cleared_away(sim):
    (block,) = sim.core.writes.reserve([10], 3, Writer())
    for name in sim.pipeline(block):
        sim.nodes[name].put(block.id, block.stamp, 10)
    sim.run(15)
    assert len(sim.holders(block)) == 3
    sim.run(8)
    assert not sim.holders(block)
    with pytest.raises(ReservationLost):
        sim.core.writes.publish(sim.root, [("/f", block.id)], options(), ())

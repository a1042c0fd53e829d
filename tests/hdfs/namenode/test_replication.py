import random
from collections import Counter

import pytest

from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs.errors import AwaitingDataNodes, MissingBlock, NoDataNodes, SessionOver
from minihadoop.hdfs.namenode import replication, views
from minihadoop.hdfs.namenode.balancer import balance
from minihadoop.proto.namenode_admin_pb2 import NodeMessage, Replicas
from tests.hdfs.namenode.simulation import BLOCK_SIZE, FakeNode, Simulation, options

DEATH_S = 12


def racks(sim, block):
    return {sim.nodes[name].rack for name in sim.holders(block)}


@pytest.mark.parametrize("replicas", [1, 2, 3])
def test_replicas_are_spread_evenly_and_across_racks(replicas):
    sim = Simulation("aaabbb")
    blocks = sim.write("/f", 60 * BLOCK_SIZE, replication=replicas).blocks
    assert {len(racks(sim, block)) for block in blocks} == {min(replicas, 2)}
    assert {len(node.replicas) for node in sim.nodes.values()} == {10 * replicas}


def test_the_first_replica_goes_to_the_writers_node():
    sim = Simulation("aabb")
    blocks = sim.write("/f", 5 * BLOCK_SIZE, node="n3", replication=1).blocks
    assert [sim.holders(block) for block in blocks] == [["n3"]] * 5


def test_a_node_without_room_for_a_whole_block_is_the_last_choice():
    sim = Simulation("aa")
    sim.nodes["n1"].capacity = BLOCK_SIZE - 1
    sim.run(1)
    assert sim.holders(sim.write("/one", 10, node="n1", replication=1).blocks[0]) == ["n2"]
    assert sim.holders(sim.write("/two", 10, replication=2).blocks[0]) == ["n1", "n2"]


def test_a_small_cluster_has_as_many_replicas_as_nodes_and_is_healthy():
    sim = Simulation("a")
    (block,) = sim.write("/f").blocks
    sim.run()
    assert views.cluster_report(sim.core).under_replicated_blocks == 0
    sim.nodes["n2"] = FakeNode("n2", "/a")
    sim.start("n2")
    sim.run()
    assert sim.holders(block) == ["n1", "n2"]


def test_writes_wait_for_silent_nodes_and_fail_once_all_are_dead():
    sim = Simulation("a")
    sim.stop("n1")
    with pytest.raises(AwaitingDataNodes):
        sim.write("/f")
    sim.run(DEATH_S)
    with pytest.raises(NoDataNodes):
        sim.write("/g")


def test_an_append_waits_for_silent_holders_and_fails_once_they_are_dead():
    sim = Simulation()
    sim.write("/f", 50)
    for name in sim.nodes:
        sim.stop(name)
    with pytest.raises(AwaitingDataNodes):
        sim.append("/f", 1)
    sim.run(15)
    with pytest.raises(MissingBlock):
        sim.append("/f", 1)


def test_a_dead_nodes_blocks_are_copied_and_trimmed_again_on_its_return():
    sim = Simulation("aabb")
    blocks = sim.write("/f", 8 * BLOCK_SIZE).blocks
    sim.stop("n1")
    sim.run(8)
    assert not sim.copied
    sim.run()
    assert all(set(sim.holders(block)) >= {"n2", "n3", "n4"} for block in blocks)
    with pytest.raises(SessionOver):
        sim.say("n1", NodeMessage())
    sim.start("n1")
    sim.run()
    assert all(len(sim.holders(block)) == 3 and len(racks(sim, block)) == 2 for block in blocks)


def test_the_most_endangered_are_copied_first(monkeypatch):
    monkeypatch.setattr(replication, "COPIES_PER_NODE", 1)
    sim = Simulation("aaaa")
    safer = sim.write("/safer", 9 * BLOCK_SIZE, node="n1", replication=3).blocks
    last_copy = sim.write("/last", 3 * BLOCK_SIZE, node="n1", replication=2).blocks
    sim.stop("n1")
    sim.run(DEATH_S + 6)
    assert set(sim.copied[:3]) == {block.id for block in last_copy}
    assert set(sim.copied[3:]) == {block.id for block in safer}


def test_blocks_in_one_rack_spread_to_a_new_rack():
    sim = Simulation("aaa")
    (block,) = sim.write("/f", replication=2).blocks
    sim.nodes["n4"] = FakeNode("n4", "/b")
    sim.start("n4")
    sim.run()
    assert len(sim.holders(block)) == 2 and racks(sim, block) == {"/a", "/b"}


def test_nothing_is_trimmed_while_a_holder_is_in_doubt():
    sim = Simulation("aaa")
    (block,) = sim.write("/f").blocks
    sim.stop("n3")
    sim.core.tree.set_replication(sim.root, "/f", 1)
    sim.run(8)
    assert len(sim.holders(block)) == 3
    sim.run(8)
    assert len(set(sim.holders(block)) - {"n3"}) == 1


def test_corrupt_replicas_are_kept_until_good_ones_exist():
    sim = Simulation("aaa")
    (block,) = sim.write("/f", replication=2).blocks
    first, second = sim.holders(block)
    sim.stop(second)
    sim.nodes[first].put(block.id, block.stamp, block.size, Replicas.CORRUPT)
    sim.run(DEATH_S)
    assert block.id in sim.nodes[first].replicas
    assert views.cluster_report(sim.core).missing_blocks == 1
    sim.start(second)
    sim.run()
    assert len(sim.holders(block)) == 2
    assert sum(block.id in node.replicas for node in sim.nodes.values()) == 2


def test_a_late_word_of_an_old_stamp_does_not_condemn_a_good_replica():
    sim = Simulation("aaa")
    (block,) = sim.write("/f", 10).blocks
    late = sim.nodes["n1"].heartbeat()
    sim.append("/f", 10)
    sim.say("n1", late)
    assert sim.believed(block) == ["n1", "n2", "n3"]


def test_a_report_older_than_a_write_does_not_undo_it():
    sim = Simulation("aaa")
    (old,) = sim.write("/old", 10).blocks
    report = sim.greet("n1")
    sim.append("/old", 10)
    (new,) = sim.write("/new").blocks
    sim.say("n1", report)
    sim.say("n1", NodeMessage(report_done=True))
    assert sim.believed(old) == sim.believed(new) == ["n1", "n2", "n3"]


def test_a_node_wiped_before_the_writer_closes_is_not_believed():
    sim = Simulation("aaa")
    opened = sim.core.writes.create(sim.root, "/f", options(), "writer", atomic=False)
    last_size = sim.fill(opened, 10)
    sim.nodes["n1"].replicas.clear()
    sim.start("n1")
    (block,) = sim.close(opened, last_size).blocks
    sim.run()
    assert sim.copied == [block.id] and len(sim.holders(block)) == 3


def test_blocks_deleted_in_a_nodes_absence_go_on_its_return_but_unknown_ones_stay():
    sim = Simulation("aaa")
    (block,) = sim.write("/d/f").blocks
    sim.stop("n1")
    sim.core.tree.delete(sim.root, "/d", recursive=True, missing_ok=False)
    sim.run()
    sim.nodes["n1"].put(block.id + 10**9, 1, 5)
    sim.start("n1")
    sim.run()
    assert [list(node.replicas) for node in sim.nodes.values()] == [[block.id + 10**9], [], []]
    assert views.cluster_report(sim.core).orphan_replicas == 1


def test_safe_mode_ends_with_the_last_report_and_copies_nothing_before():
    sim = Simulation("aaaa")
    sim.write("/f", 4 * BLOCK_SIZE)
    sim.restart(connect=["n1", "n2", "n3"])
    sim.run(3)
    assert "n4" in sim.core.safety.reason() and not sim.copied
    sim.start("n4")
    assert not sim.core.safety.on


def test_safe_mode_gives_an_absent_node_up_only_if_its_blocks_are_elsewhere():
    sim = Simulation("aaa")
    sim.write("/safe")
    sim.restart(connect=["n1", "n2"])
    sim.run(6)
    assert not sim.core.safety.on
    sim.write("/single", node="n2", replication=1)
    sim.restart(connect=["n1", "n3"])
    sim.run(60)
    assert "n2; 1 of 2 blocks" in sim.core.safety.reason()


def test_decommissioning_copies_first_and_survives_a_restart():
    sim = Simulation("aaa")
    blocks = sim.write("/f", 4 * BLOCK_SIZE, node="n1", replication=1).blocks
    sim.core.membership.set_service("n1", False)
    sim.commit()
    sim.restart()
    sim.run(1)
    assert not sim.known("n1").retired
    sim.run()
    assert sim.known("n1").retired
    assert all(len(set(sim.holders(block)) - {"n1"}) == 1 for block in blocks)
    assert "n1" not in sim.holders(sim.write("/g", node="n1").blocks[0])
    sim.core.membership.set_service("n2", False)
    with pytest.raises(InvalidRequest, match="last node"):
        sim.core.membership.set_service("n3", False)
    with pytest.raises(InvalidRequest, match="No DataNode is called"):
        sim.core.membership.set_service("n33", False)


def test_the_balancer_evens_nodes_out_and_keeps_two_racks():
    sim = Simulation("ab")
    blocks = sim.write("/f", 40 * BLOCK_SIZE, replication=2).blocks
    for name, rack in (("n3", "/a"), ("n4", "/b")):
        sim.nodes[name] = FakeNode(name, rack)
        sim.start(name)
    core = sim.core
    for _ in range(5):
        sim.run()
        last_round = balance(core.namespace, core.placer, core.replicator, 0.1)
    assert last_round.balanced
    assert all(18 <= len(node.replicas) <= 22 for node in sim.nodes.values())
    assert all(len(sim.holders(block)) == len(racks(sim, block)) == 2 for block in blocks)


@pytest.mark.parametrize("seed", range(15))
def test_no_schedule_makes_the_namenode_delete_a_last_good_replica(seed):
    chance, sim = random.Random(seed), Simulation("aabbc")
    sim.write("/0", 150)
    paths = ["/0"]
    for step in range(1, 120):
        name, path, core = chance.choice(list(sim.nodes)), chance.choice(paths), sim.core
        action = chance.choice(["write", "append", "cut", "setrep", "switch", "rot", "restart"])
        last = sim.find(path).blocks[-1]
        reachable = [each for each in sim.believed(last) if sim.nodes[each].running]
        if action == "switch":
            if not sim.nodes[name].running:
                sim.start(name)
            elif sum(node.running for node in sim.nodes.values()) > 1:
                sim.stop(name)
        elif action == "restart":
            sim.restart()
        elif core.safety.on:
            pass
        elif action == "write":
            paths.append(f"/{step}")
            sim.write(paths[-1], chance.randint(1, 250), replication=chance.randint(1, 3))
        elif action == "append" and reachable:
            sim.append(path, chance.randint(1, 120))
        elif action == "cut":
            core.writes.truncate(sim.root, path, chance.randint(1, sim.find(path).size))
        elif action == "setrep":
            core.tree.set_replication(sim.root, path, chance.randint(1, 4))
        elif action == "rot" and name in reachable and len(sim.holders(last)) > 1:
            sim.obey()
            if len(sim.holders(last)) > 1:
                sim.nodes[name].put(last.id, last.stamp, last.size, Replicas.CORRUPT)
                sim.say(name, sim.nodes[name].heartbeat())
        sim.commit()
        sim.run(chance.choice([0, 0, 1, 4]))
        assert all(sim.holders(block) for each in paths for block in sim.find(each).blocks)

    for name, node in sim.nodes.items():
        if not node.running:
            sim.start(name)
    sim.run(15)
    wanted = {block.id: block.replication for each in paths for block in sim.find(each).blocks}
    assert Counter(block_id for node in sim.nodes.values() for block_id in node.replicas) == wanted
    assert not sim.core.replicator.ailing

import errno

import pytest

from minihadoop.hdfs.namenode import trash
from minihadoop.hdfs.namenode.edits import Outcome
from tests.hdfs.namenode.simulation import Simulation

DAY_S = 86400


@pytest.fixture
def sim():
    return Simulation("aaa", groups={"lab": ("ann", "bob"), "supergroup": ("sam",)})


def act(sim, user, operation, *arguments):
    core, who = sim.core, sim.core.users.named(user)
    return {
        "write": lambda path: sim.write(path, 1, user=who, overwrite=True),
        "append": lambda path: core.writes.append(who, path, "holder"),
        "stat": lambda path: core.tree.find(who, path),
        "mkdir": lambda path: core.tree.make_folder(who, path, 0o755, False, False),
        "rm": lambda path: core.tree.delete(who, path, True, False),
        "mv": lambda path, target: core.tree.rename(who, path, target, True),
        "chmod": lambda path, mode: core.tree.set_access(who, path, None, None, mode),
        "chown": lambda path, owner, group: core.tree.set_access(who, path, owner, group, None),
        "quota": lambda path, names, space: core.tree.set_quota(who, path, names, space),
    }[operation](*arguments)


@pytest.mark.parametrize(
    ("user", "allowed", "operation"),
    [
        ("eve", False, ("write", "/top")),
        ("eve", False, ("write", "/user/ann/new")),
        ("eve", False, ("mkdir", "/user/zoe")),
        ("eve", False, ("write", "/user/eve")),
        ("eve", True, ("mkdir", "/user/eve/first")),
        ("eve", True, ("stat", "/user/ann/f")),
        ("eve", False, ("stat", "/user/ann/lab/f")),
        ("eve", False, ("append", "/user/ann/f")),
        ("bob", True, ("write", "/user/ann/lab/new")),
        ("bob", False, ("write", "/user/ann/lab/f")),
        ("bob", True, ("rm", "/user/ann/lab/f")),
        ("bob", False, ("rm", "/user/ann/lab/sub")),
        ("bob", False, ("mv", "/user/ann/lab/f", "/user/ann/g")),
        ("bob", False, ("rm", "/tmp/anns")),
        ("bob", False, ("mv", "/user/ann/lab/f", "/tmp/anns")),
        ("ann", True, ("rm", "/tmp/anns")),
        ("bob", False, ("chmod", "/user/ann/f", 0o777)),
        ("ann", False, ("chown", "/user/ann/f", "bob", None)),
        ("ann", False, ("chown", "/user/ann/f", None, "other")),
        ("ann", True, ("chown", "/user/ann/f", "ann", "lab")),
        ("ann", False, ("quota", "/user/ann", 5, None)),
        ("sam", True, ("chown", "/user/ann/f", "bob", "other")),
    ],
)
def test_permissions(sim, user, allowed, operation):
    for path in ("/user/ann/f", "/user/ann/lab/f", "/user/ann/lab/sub/f", "/tmp/anns"):
        act(sim, "ann", "write", path)
    act(sim, "ann", "chown", "/user/ann/lab", None, "lab")
    act(sim, "ann", "chmod", "/user/ann/lab", 0o770)
    sim.commit()
    if allowed:
        act(sim, user, *operation)
        return
    with pytest.raises(PermissionError, match=f"user={user}"):
        act(sim, user, *operation)
    assert not sim.core.namespace.unjournaled


def test_permissions_can_be_turned_off():
    act(sim := Simulation("a", permissions=False), "eve", "write", "/top")
    assert sim.find("/top").access.owner == "eve"


def test_homes_belong_to_their_users_and_their_parent_does_not(sim):
    act(sim, "ann", "write", "/user/ann/f")
    assert [sim.find(path).access.owner for path in ("/user", "/user/ann")] == ["root", "ann"]


def over_quota(match):
    return pytest.raises(OSError, match=match, check=lambda error: error.errno == errno.EDQUOT)


def test_a_name_quota_counts_what_is_made_and_what_is_moved_in(sim):
    sim.write("/q/a")
    sim.write("/out/b")
    act(sim, "root", "quota", "/q", 3, None)
    with over_quota("NameSpace quota"):
        sim.write("/q/deep/er")
    with over_quota("quota=3 file count=4"):
        act(sim, "root", "mv", "/out", "/q/out")
    act(sim, "root", "mv", "/out/b", "/q/b")
    act(sim, "root", "mv", "/q/b", "/q/c")
    sim.write("/q/a", overwrite=True)
    assert sorted(sim.find("/q").children) == ["a", "c"]


def test_a_space_quota_counts_every_replica_to_the_byte(sim):
    sim.write("/q/a", 110, replication=2)
    act(sim, "root", "quota", "/q", None, 250)
    with over_quota("DiskSpace quota of /q"):
        sim.core.tree.set_replication(sim.root, "/q/a", 3)
    sim.append("/q/a", 15)
    with over_quota("252 B"):
        sim.append("/q/a", 1)
    act(sim, "root", "quota", "/q", None, -1)
    sim.write("/q/b", 500)


def test_a_folder_has_a_limit_on_its_entries():
    sim = Simulation("a", max_folder_entries=2)
    for path in ("/d/a", "/d/b", "/c"):
        sim.write(path)
    with over_quota("max_folder_entries"):
        sim.write("/d/c")
    with over_quota("max_folder_entries"):
        act(sim, "root", "mv", "/c", "/d/c")
    act(sim, "root", "mv", "/d/a", "/d/z")


def test_the_deepest_tree_is_saved_loaded_and_deleted(sim):
    sim.write(path := "/d" * 1000)
    sim.checkpoint()
    sim.restart()
    assert sim.find(path).size == sim.find("/").size == 100
    act(sim, "root", "rm", "/d")
    sim.run()
    assert not sim.core.namespace.blocks.by_id


def test_the_trash_keeps_things_for_its_interval_and_no_longer(sim):
    namespace = sim.core.namespace
    for name in ("Current/old/f", "keepsake", "999999999999"):
        sim.write(f"/user/ann/.Trash/{name}")

    def names_after(seconds):
        namespace.time_ms += seconds * 1000
        trash.empty(namespace, DAY_S)
        return set(sim.find("/user/ann/.Trash").children) - {"keepsake", "999999999999"}

    assert names_after(3000) == {"Current"}
    assert names_after(1000) == {"270115090640"}
    assert names_after(DAY_S - 5) == {"270115090640"}
    assert names_after(10) == set()
    assert len(sim.find("/user/ann/.Trash").children) == 2


def test_a_call_that_changed_nothing_is_remembered_for_its_late_copies():
    core = Simulation().core
    assert core.commit(b"call", outcome := Outcome(0, b"reply")) is None
    assert core.calls[b"call"] == outcome

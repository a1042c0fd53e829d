import pytest

from minihadoop.cluster.machine import cgroup_memory_limits, memory_share_mb, with_resources
from minihadoop.common.config import Node


@pytest.mark.parametrize(
    ("machine_mb", "nodes", "share_mb"),
    [(24000, 3, 6000), (8000, 3, 2560), (6000, 3, 2000), (8000, 20, 1024), (700, 3, 700)],
)
def test_nodes_divide_the_memory(machine_mb, nodes, share_mb):
    assert memory_share_mb(machine_mb, nodes) == share_mb


def test_stated_resources_win_and_a_node_has_two_cores_at_least():
    stated = Node("a", cores=1, memory_mb=300)
    assert with_resources(stated, 3) == stated
    assert with_resources(Node("a"), 10_000).cores == 2


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/a/b\n", {"a/b/memory.max": "max", "a/memory.max": "4096"}),
        # A container sees its own group at the root.
        ("5:cpu:/x\n4:memory:/docker/1\n", {"memory/memory.limit_in_bytes": "4096\n"}),
    ],
)
def test_cgroup_limits_are_found(tmp_path, membership, files):
    for name, text in (files | {"cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cgroup_memory_limits(tmp_path / "cgroup", tmp_path)) == [4096]

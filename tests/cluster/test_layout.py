import socket
import stat
import sys
from contextlib import closing

import pytest

from minihadoop.cluster.layout import lay_out
from minihadoop.cluster.ports import PortClaims
from minihadoop.common.config import load_config
from minihadoop.common.errors import ConfigError
from minihadoop.common.rpc.transport import split_address


@pytest.fixture
def configure(tmp_path):
    def configure(nodes=None, racks=None, overrides=None, running=False):
        with closing(PortClaims()) as ports:
            options = {"source": "mine.yaml", "running": running, "usual_ports": False}
            return lay_out(
                tmp_path, ports, nodes=nodes, racks=racks, overrides=overrides, **options
            )

    return configure


def test_a_new_cluster_has_three_nodes_and_a_private_token(configure, tmp_path):
    config = configure()
    assert [node.name for node in config.nodes] == ["node1", "node2", "node3"]
    assert len({node.host for node in config.nodes}) == (3 if sys.platform == "linux" else 1)
    assert stat.S_IMODE((tmp_path / "token").stat().st_mode) == 0o600
    assert load_config(tmp_path / "cluster.yaml") == config


def test_a_second_time_changes_nothing_not_even_comments(configure, tmp_path):
    first = configure(nodes=4, racks=2, overrides={"hdfs": {"block_size": "1MB"}})
    file = tmp_path / "cluster.yaml"
    file.write_text(text := "# mine\n" + file.read_text())
    token = first.read_token()
    assert configure() == first
    assert (file.read_text(), first.read_token()) == (text, token)


def test_new_settings_replace_the_old_but_keep_nodes_and_ports(configure):
    first = configure(nodes=2, overrides={"hdfs": {"replication": 1}})
    second = configure(overrides={"hdfs": {"block_size": 4096}})
    assert (second.hdfs.replication, second.hdfs.block_size) == (3, 4096)
    assert (second.nodes, second.namenode, second.web) == (first.nodes, first.namenode, first.web)


def test_a_running_cluster_can_grow_but_not_change(configure):
    configure(nodes=2, racks=2)
    grown = configure(nodes=4, running=True)
    assert [node.rack for node in grown.nodes] == ["/rack1", "/rack2", "/rack1", "/rack2"]
    with pytest.raises(ConfigError, match="minihadoop down"):
        configure(overrides={"hdfs": {"replication": 1}}, running=True)
    assert configure() == grown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"nodes": 0}, "1 to 100 nodes"),
        ({"nodes": 10**9}, "1 to 100 nodes"),
        ({"nodes": 2}, "decommission"),
        ({"overrides": {"nodes": [{"name": "node1"}]}}, "decommission"),
        ({"racks": 4}, "1 to 3 racks"),
        ({"overrides": {"hdfs": {"block_sise": 1}}}, "mine.yaml.*block_sise.*block_size"),
        ({"overrides": {"nodes": [{"name": "a"}] * 3}}, "two nodes are named a"),
    ],
)
def test_bad_requests_are_explained_and_change_nothing(configure, arguments, message):
    before = configure()
    with pytest.raises(ConfigError, match=message):
        configure(**arguments)
    assert configure() == before


def test_a_port_that_another_program_took_is_replaced_unless_asked_for(configure):
    first = configure()
    with socket.create_server(split_address(first.namenode)):
        moved = configure()
        assert moved.namenode != first.namenode
        assert moved.resourcemanager == first.resourcemanager
        assert configure(overrides={"namenode": first.namenode}).namenode == first.namenode


def test_a_claimed_port_goes_to_no_other_cluster():
    with closing(PortClaims()) as mine, closing(PortClaims()) as theirs:
        port = mine.pick()
        assert theirs.pick(preferred=port) != port
        mine.close()
        assert theirs.pick(preferred=port) == port

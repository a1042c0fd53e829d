"""What failover promises that needs no etcd to show."""

import asyncio
import os
import sys

import pytest

from minihadoop.cluster.deployment import write_deployment
from minihadoop.common.config import config_from
from minihadoop.common.errors import ConfigError, Standby
from minihadoop.hdfs.datanode.fence import Fence
from minihadoop.proto.namenode_admin_pb2 import Term
from tests.support import minihadoop, run


def test_a_datanode_refuses_an_older_epoch_even_after_a_restart(tmp_path):
    old, new = Term(journal="a", epoch=7), Term(journal="a", epoch=9)
    fence = Fence(tmp_path / "epoch")
    asyncio.run(fence.admit(old))
    asyncio.run(fence.admit(new))
    for each in (fence, Fence(tmp_path / "epoch")):
        each.check(new)
        each.check(Term())  # a standby's session
        with pytest.raises(Standby):
            each.check(old)
        with pytest.raises(Standby):
            asyncio.run(each.admit(old))
    asyncio.run(fence.admit(Term(journal="restored", epoch=2)))


def test_the_plain_daemons_import_nothing_of_etcd():
    script = (
        "import sys, importlib, minihadoop.cluster.supervisor, minihadoop.cluster.roles as roles\n"
        "for name in ('namenode', 'resourcemanager', 'datanode'):\n"
        "    importlib.import_module(roles.ROLES[name].module)\n"
        "print([m for m in sys.modules if 'etcd' in m or 'failover' in m])"
    )
    assert run(sys.executable, "-c", script).stdout == "[]\n"


def test_up_says_how_to_get_etcd_and_changes_nothing(tmp_path):
    env = os.environ | {"MINIHADOOP_HOME": str(tmp_path), "PATH": str(tmp_path)}
    result = minihadoop("up", "--ha", env=env, check=False)
    assert result.returncode and "apt-get install etcd-server" in result.stderr
    assert not (tmp_path / "cluster.yaml").exists()


@pytest.mark.parametrize(
    "command",
    [
        "hdfs haadmin -getAllServiceState",
        "yarn rmadmin -getServiceState rm1",
        "daemon secondarynamenode",
    ],
)
def test_a_plain_cluster_says_how_to_get_standbys(plain_env, command):
    result = minihadoop(*command.split(), env=plain_env, check=False)
    assert result.returncode and "minihadoop up --ha" in result.stderr


@pytest.fixture
def plain_env(tmp_path):
    (tmp_path / "cluster.yaml").write_text("{}")
    (tmp_path / "token").write_text("token")
    return os.environ | {"MINIHADOOP_HOME": str(tmp_path)}


@pytest.mark.parametrize(
    "ha", [{"lease_s": 1}, {"etcd": ["a:1", "b:1"]}, {"etcd": ["a:1"] * 3}, {"etcd_quota": "9GB"}]
)
def test_settings_that_etcd_cannot_work_with_are_refused(tmp_path, ha):
    with pytest.raises(ConfigError, match=next(iter(ha))):
        config_from({"ha": ha}, folder=tmp_path)


def test_init_gives_the_etcd_key_only_to_the_hosts_that_need_it(tmp_path):
    options = {"master": None, "overrides": {}, "source": "hosts", "ha": True}
    config = write_deployment(tmp_path, ["a", "b", "c", "d"], **options)
    assert config.members("namenode") == {"nn1": "a:18020", "nn2": "b:18020"}
    holders = {key.parent.name for key in tmp_path.glob("*/**/etcd.key")}
    assert holders == {"a", "b", "c"}
    with pytest.raises(ConfigError, match="three hosts"):
        write_deployment(tmp_path, ["a", "b"], **options)

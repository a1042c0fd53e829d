"""YARN's daemons and containers under faults, as real processes."""

import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import yaml
from click.testing import CliRunner

from minihadoop.cli.yarn import yarn as yarn_command
from minihadoop.cluster.mini import MiniCluster
from minihadoop.common.errors import ConfigError, InvalidRequest
from minihadoop.yarn.client import (
    ApplicationSpec,
    NodeState,
    Reason,
    Resources,
    State,
    YarnClient,
)
from minihadoop.yarn.model import NOTHING
from tests.support import wait_until
from tests.yarn.programs import is_alive, outcome, printed_pids, shell, start, text_of

NODES = ["node1", "node2", "node3"]
SETTINGS = {
    "heartbeat_s": 0.2,
    "node_expiry_s": 3,
    "node_reconnect_s": 1,
    "master_expiry_s": 3,
    "preemption_grace_s": 0.2,
    "max_log_size": "1MB",
    "preload": [],
    "services": [],
    "queues": {"default": {}, "narrow": {"max_capacity": 0.001}},
}
# A shell with a child that has left its session, and another that ignores SIGTERM.
TREE = """
(python -c 'import os, time; os.setsid(); time.sleep(99)' & echo $!)
trap '' TERM; echo $$; sleep 99
"""


@pytest.fixture(scope="module")
def own_cluster():
    roles = ["namenode", "datanode", "resourcemanager", "nodemanager"]
    with MiniCluster(nodes=3, roles=roles, config={"yarn": SETTINGS}) as cluster:
        yield cluster


@pytest.fixture
def cluster(own_cluster):
    return own_cluster.start()


@pytest.fixture
def yarn(cluster):
    with YarnClient(cluster.config) as client:
        client.wait_ready(NODES)
        yield client
        wait_until(lambda: client.cluster().used == NOTHING, message="resources leaked")


def gated(gate, script="echo $$"):
    return shell(f"{script}; until [ -e {gate} ]; do sleep .05; done")


def start_tree_apart_from_its_master(yarn):
    """A master on node1 whose only container is on node2."""
    for name in NODES[1:]:
        yarn.drain(name)
    application = start(yarn, shell(TREE), ["node2"])
    for name in NODES[1:]:
        yarn.drain(name, undo=True)
    return application, wait_until(lambda: printed_pids(application, 2))


def test_a_restarted_resourcemanager_loses_nothing_and_repeats_nothing(cluster, yarn, tmp_path):
    runs, gate = tmp_path / "runs", tmp_path / "gate"
    finished = start(yarn, shell(f"echo finished >> {runs}"))
    before = finished.wait()
    running = start(yarn, gated(gate, f"echo running >> {runs}; echo $$"), NODES)
    first, waiting = (
        yarn.submit(ApplicationSpec(name, gated(gate, f"echo {name} >> {runs}"), queue="narrow"))
        for name in ("first", "waiting")
    )
    processes = wait_until(lambda: printed_pids(running, 3))
    known = [report.id for report in yarn.applications()]

    with ThreadPoolExecutor() as pool:
        watcher = pool.submit(outcome, running)
        try:
            cluster.kill("resourcemanager")
            cluster.start()
            yarn.wait_ready(NODES)
            assert all(map(is_alive, processes))
            assert {p.pid for p in processes} < {each.pid for each in running.containers()}
            assert waiting.report().state is State.ACCEPTED
            cluster.kill("resourcemanager")
        finally:
            gate.touch()  # so they end while nobody is there to hear of it
        wait_until(lambda: not any(map(is_alive, processes)))
        cluster.start()
        assert [each.succeeded for each in watcher.result().finished] == [True] * 3

    assert first.wait().succeeded and waiting.wait().succeeded
    assert (finished.report().finish_ms, finished.report().detail) == (
        before.finish_ms,
        before.detail,
    )
    assert [report.id for report in yarn.applications()] == known
    assert sorted(runs.read_text().split()) == ["finished", "first", *["running"] * 3, "waiting"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_the_end_of_a_nodemanager_is_reported_and_leaves_no_orphan(cluster, yarn, how):
    application, processes = start_tree_apart_from_its_master(yarn)
    cluster.kill("nodemanager", "node2", how)
    wait_until(lambda: not any(map(is_alive, processes)))
    seen = outcome(application)
    assert (seen.lost, seen.finished[0].reason) == (["node2"], Reason.NODE_LOST)
    assert yarn.nodes()[1].state is (
        NodeState.LOST if how == signal.SIGKILL else NodeState.SHUTDOWN
    )

    said = CliRunner().invoke(
        yarn_command, ["logs", "-applicationId", application.id], env=cluster.env
    )
    assert "node2 is down" in said.stderr
    cluster.start()  # and it gathers the logs that it was left with
    wait_until(lambda: [file for file in application.log_files() if file.gathered])


def test_a_frozen_nodemanager_is_lost_and_kills_what_it_ran_when_it_wakes(cluster, yarn):
    application, processes = start_tree_apart_from_its_master(yarn)
    cluster.kill("nodemanager", "node2", signal.SIGSTOP)
    try:
        assert outcome(application).lost == ["node2"]
    finally:
        cluster.kill("nodemanager", "node2", signal.SIGCONT)
    wait_until(lambda: not any(map(is_alive, processes)))
    yarn.wait_ready(NODES)


@pytest.mark.parametrize("with_nodemanager", [False, True])
def test_the_death_of_the_warm_helper_is_mended(cluster, yarn, with_nodemanager):
    application, processes = start_tree_apart_from_its_master(yarn)
    (helper,) = psutil.Process(cluster.pid("nodemanager", "node2")).children()
    if with_nodemanager:
        helper.suspend()
        cluster.kill("nodemanager", "node2")
    helper.kill()
    cluster.start()
    wait_until(lambda: not any(map(is_alive, processes)))
    assert outcome(application).finished[0].reason is Reason.NODE_LOST
    assert outcome(start(yarn, shell("true"), ["node2"])).finished[0].succeeded


def test_a_frozen_master_is_killed_and_replaced(yarn, tmp_path):
    application = start(yarn, gated(tmp_path / "gate"))
    (task,) = wait_until(lambda: printed_pids(application, 1))
    master = psutil.Process(next(c.pid for c in application.containers() if c.is_master))
    master.suspend()
    wait_until(lambda: not is_alive(master) and not is_alive(task))
    (tmp_path / "gate").touch()
    report = application.wait()
    assert report.succeeded
    assert "silent for 3 s" in report.attempts[0].diagnostics


def test_an_oversized_request_is_rejected_at_once(yarn):
    huge, count = Resources(1, 1 << 30), len(yarn.applications())
    with pytest.raises(InvalidRequest, match="No node can ever hold"):
        start(yarn, shell("true"), resources=huge, container_resources=[huge])
    assert len(yarn.applications()) == count
    report = start(yarn, shell("true"), resources=huge).wait()
    assert report.state is State.FAILED
    assert "No node can ever hold" in report.diagnostics


def test_a_flood_of_applications_drains(yarn):
    master = Resources(0, yarn.cluster().capacity.memory_mb // 12)  # six at a time
    with ThreadPoolExecutor(8) as pool:
        flood = list(
            pool.map(lambda _: start(yarn, shell("true"), ["", ""], master=master), range(60))
        )
    assert all(end.succeeded for each in flood for end in outcome(each).finished)


def test_a_starving_application_gets_a_container_by_preemption(yarn):
    slots = yarn.cluster().capacity.cores
    hog = start(yarn, shell("echo $$; sleep 99"), [""] * slots)
    wait_until(lambda: printed_pids(hog, slots))
    assert outcome(start(yarn.as_user("bob"), shell("true"))).finished[0].succeeded
    assert hog.kill().preempted_containers == 1


def test_a_container_that_floods_its_log_is_killed(yarn):
    application = start(yarn, shell("seq 500000; sleep 99"))
    assert "yarn.max_log_size" in outcome(application).finished[0].diagnostics
    assert text_of(application, limit=2) == "1\n"


def test_queues_are_refreshed_from_the_file_and_a_bad_file_changes_nothing(cluster, yarn):
    file = cluster.home / "cluster.yaml"
    original = file.read_text()
    settings = yaml.safe_load(original)
    try:
        settings["yarn"]["queues"]["new"] = {"weight": 2}
        file.write_text(yaml.safe_dump(settings))
        yarn.refresh_queues()
        settings["yarn"]["queues"]["new"] = {"wieght": 3}
        file.write_text(yaml.safe_dump(settings))
        with pytest.raises(ConfigError, match="Did you mean `weight`"):
            yarn.refresh_queues()
    finally:
        file.write_text(original)
    assert {queue.name: queue.weight for queue in yarn.queues()}["new"] == 2
    application = yarn.submit(ApplicationSpec("moved", shell("sleep 99")))
    application.move("new")
    assert application.kill().queue == "new"

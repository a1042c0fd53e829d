"""Jobs on real processes that crash, hang, vanish and come back. The output never changes."""

import os
import signal
import sys
import time
from pathlib import Path

import cloudpickle
import psutil
import pytest

from minihadoop import Job, JobFailed, MiniCluster, batch, task_context
from minihadoop.mapreduce.containers import MASTER_ADDRESS
from minihadoop.mapreduce.history.client import HistoryClient
from minihadoop.proto.mapreduce_pb2 import SUCCEEDED
from minihadoop.yarn.client import YarnClient, this_container
from tests.support import find, wait_until
from tests.support.jobs import Workbench

cloudpickle.register_pickle_by_value(sys.modules[__name__])

MAPS = 6
EXPECTED = sorted(f"w{word}\t{MAPS}" for word in range(20))


@pytest.fixture(scope="module")
def cluster():
    settings = {"yarn": {"heartbeat_s": 0.2, "node_expiry_s": 3, "master_expiry_s": 3}}
    with MiniCluster(nodes=3, config=settings) as cluster:
        yield cluster


@pytest.fixture
def bench(cluster, fs, folder):
    cluster.start()
    bench = Workbench(fs, folder)
    for index in range(MAPS):
        bench.put(" ".join(f"w{word}" for word in range(20)), str(index))
    return bench


class Stage:
    """Lets a test see each attempt arrive, and hold it there. Tasks share this machine's disk."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def arrive(self):
        context = task_context()
        *_, kind, index, number = context.attempt_id.split("_")
        note = self.folder / f"{kind}-{int(index)}-{number}"
        if not note.exists():
            draft = note.with_name(f".{note.name}")
            draft.write_text(f"{this_container().node} {os.getpid()} {os.environ[MASTER_ADDRESS]}")
            draft.rename(note)
        return kind, int(index), int(number)

    def hold(self):
        while not (self.folder / "go").exists():
            task_context().progress()
            time.sleep(0.01)

    def release(self):
        (self.folder / "go").touch()

    def arrived(self, pattern):
        return {note.name: note.read_text().split() for note in self.folder.glob(pattern)}


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)


def word_count(stage, act, reducers=2, memory_mb=None, **tuning):
    """`act(kind, index, attempt_number)` runs in every attempt, before its records."""

    def mapper(offset, line):
        act(*stage.arrive())
        return [(word, 1) for word in line.split()]

    def reducer(word, counts):
        act(*stage.arrive())
        yield word, sum(counts)

    tuning = {"uber_max_size": 0} | tuning
    return Job(mapper, reducer, reducers=reducers, memory_mb=memory_mb, tuning=tuning)


def assert_exact(bench, result):
    assert sorted(bench.lines()) == EXPECTED
    assert [name for name in bench.names() if not name.startswith("part-")] == ["_SUCCESS"]
    assert result.counters["MAP_INPUT_RECORDS"] == MAPS
    assert result.counters["REDUCE_OUTPUT_RECORDS"] == len(EXPECTED)


def map_outputs(cluster, job, attempt="*"):
    return find(cluster.home, f"nodes/*/nodemanager/apps/{job.application.id}/{attempt}.out")


def master_of(stage):
    """The process that listens where the latest task was told its master is."""
    note = max(stage.folder.glob("[mr]-*"), key=lambda path: path.stat().st_mtime_ns)
    port = int(note.read_text().rpartition(":")[2])
    (pid,) = {
        each.pid
        for each in psutil.net_connections("tcp")
        if each.status == psutil.CONN_LISTEN and each.laddr.port == port
    }
    return psutil.Process(pid)


def crash():
    os.kill(os.getpid(), signal.SIGKILL)


def hang():
    time.sleep(600)


def hog():
    kept = b"x" * (700 << 20)
    time.sleep(600)
    return kept


@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: sys.exit(3), crash, hang, hog])
def test_a_task_that_goes_wrong_is_retried_elsewhere(bench, stage, fault):
    def act(kind, index, number):
        if (index, number) == (1, 0):
            fault()

    job = word_count(
        stage, act, memory_mb=400, speculation=False, task_timeout_s=2 if fault is hang else 60
    )
    result = bench.submit(job).wait()
    assert_exact(bench, result)
    assert (result.counters["NUM_FAILED_MAPS"], result.counters["NUM_FAILED_REDUCES"]) == (1, 1)
    assert len({node for node, *_ in stage.arrived("m-1-*").values()}) == 2


def test_a_task_that_outgrows_its_memory_names_the_setting(bench, stage):
    job = word_count(
        stage, lambda kind, index, number: index or hog(), memory_mb=400, max_attempts=1
    )
    with pytest.raises(JobFailed, match=r"(?s)400 MB.*memory_mb"):
        bench.submit(job).wait()


def test_a_small_job_that_kills_its_master_is_run_again_in_containers(bench, tmp_path):
    def mapper(offset, line):
        if not (tmp_path / "once").exists():
            (tmp_path / "once").touch()
            crash()
        return [(word, 1) for word in line.split()]

    assert_exact(bench, bench.submit(Job(mapper, sum)).wait())


def test_maps_lost_with_their_node_run_again_though_reducers_fill_the_cluster(
    cluster, bench, stage
):
    def act(kind, index, number):
        if (kind, index, number) == ("m", 0, 0):
            stage.hold()

    slots = YarnClient(cluster.config).cluster().capacity.cores
    job = bench.submit(word_count(stage, act, reducers=slots + 2, speculation=False))
    wait_until(
        lambda: (job.status().maps.done, job.status().reduces.running) == (MAPS - 1, slots - 1)
    )
    victim = stage.arrived("m-0-0")["m-0-0"][0]
    cluster.kill("nodemanager", victim)
    result = job.wait()
    assert_exact(bench, result)
    assert victim not in {node for node, *_ in stage.arrived("r-*").values()}


def test_damaged_map_output_is_made_again(cluster, bench, stage):
    job = bench.submit(
        word_count(
            stage, lambda *attempt: attempt == ("m", 0, 0) and stage.hold(), reduce_slowstart=1
        )
    )
    wait_until(lambda: job.status().maps.done == MAPS - 1)
    [flipped], [removed] = (map_outputs(cluster, job, f"*_m_00000{n}_0") for n in (1, 2))
    flipped.write_bytes(flipped.read_bytes().replace(b"w1", b"w2"))
    removed.unlink()
    stage.release()
    result = job.wait()
    assert_exact(bench, result)
    assert set(stage.arrived("m-*-1")) == {"m-1-1", "m-2-1"}
    assert result.counters["NUM_FAILED_REDUCES"] == 0


def test_a_straggler_gets_a_twin_and_one_of_them_counts(bench, stage):
    def act(kind, index, number):
        if (kind, index) == ("r", 1):
            stage.hold()

    job = bench.submit(word_count(stage, act, speculation_after_s=0.3))
    twins = wait_until(lambda: len(found := stage.arrived("r-1-*")) == 2 and found)
    stage.release()
    assert_exact(bench, job.wait())
    assert len({node for node, *_ in twins.values()}) == 2


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_new_master_keeps_the_finished_tasks(cluster, bench, stage, blow):
    def act(kind, index, number):
        if (kind, index, number) == ("r", 1, 0):
            stage.hold()

    job = bench.submit(word_count(stage, act, speculation=False))
    with HistoryClient(cluster.config) as history:
        wait_until(lambda: sum(a.state == SUCCEEDED for a in history.attempts(job.id)) == MAPS + 1)
    master = master_of(stage)
    master.send_signal(blow)
    assert_exact(bench, job.wait())
    assert set(stage.arrived("*-1000")) == {"r-1-1000"}
    master.wait(30)


def test_a_killed_job_leaves_nothing(cluster, bench, stage):
    job = bench.submit(word_count(stage, lambda *attempt: stage.hold()))
    tasks = wait_until(lambda: len(found := stage.arrived("m-*")) == MAPS and found)
    processes = [master_of(stage), *(psutil.Process(int(pid)) for _, pid, _ in tasks.values())]
    job.kill()
    assert not psutil.wait_procs(processes, timeout=30)[1]
    assert not bench.fs.exists(bench.output)
    wait_until(lambda: not map_outputs(cluster, job))


@pytest.mark.external
@pytest.mark.timeout(400)
@pytest.mark.parametrize("hot", [False, True])
def test_a_sort_of_ten_times_a_containers_memory(fs, folder, hot):
    """The NodeManager kills a container that passes its limit, and there is no second attempt."""
    memory_mb, rows, width = 160, 512, 8000
    batches = 10 * (memory_mb << 20) // (rows * width) + 1

    @batch
    def make(offsets, lines):
        import numpy as np
        import pyarrow as pa

        dice, filler = np.random.default_rng(0), pa.array([b"x" * width] * rows)
        for _ in range(batches):
            yield dice.integers(0, 2**40, rows) * (dice.random(rows) < (0.01 if hot else 1)), filler

    def check(key, values):
        counters = task_context().settings
        if key < counters.get("last", 0):
            raise ValueError("out of order")
        counters["last"] = key
        task_context().count("sort", "bytes", sum(map(len, values)))

    bench = Workbench(fs, folder)
    bench.put("go")
    bench.run(Job(make, check, memory_mb=memory_mb, tuning={"max_attempts": 1}))
    assert bench.result.counters["sort", "bytes"] == batches * rows * width > 10 * (memory_mb << 20)

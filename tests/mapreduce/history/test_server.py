import os
import signal
import sys
import time

import pytest

from minihadoop import Job, JobFailed, MiniCluster, task_context
from minihadoop.common.rpc import channel
from minihadoop.mapreduce.counters import Counters
from minihadoop.mapreduce.history.client import HistoryClient, UnknownJob
from minihadoop.proto.history_pb2 import JobRecord, JobUpdate
from minihadoop.proto.history_pb2_grpc import JobHistoryStub
from minihadoop.proto.mapreduce_pb2 import FAILED, KILLED, RUNNING, SUCCEEDED, AttemptRecord
from tests.support import run, wait_until


@pytest.fixture
def history(cluster):
    with HistoryClient(cluster.config) as history:
        yield history


def talkative(offset, line):
    print(f"mapping {line}", end="")
    print(f"warning about {line}", file=sys.stderr)
    task_context().count("Mine", "lines")
    yield line, 1


def endless(offset, line):
    time.sleep(600)


def listed(history, job_id):
    """From the list alone, which never asks YARN, so it shows what the server has been told."""
    return next((job for job in history.jobs() if job.id == job_id), JobRecord())


def test_a_job_is_kept_with_its_tasks_and_each_attempts_log(bench, history):
    bench.put("one\n", "a")
    bench.put("two\n", "b")
    bench.run(Job(talkative, sum, name="talk", settings={"colour": "red"}))
    job = history.job(bench.result.id.replace("job", "application"))
    assert (job.id, job.name, job.status.state) == (bench.result.id, "talk", SUCCEEDED)
    assert (job.inputs, job.output, job.settings) == (
        [bench.input],
        bench.output,
        {"colour": "red"},
    )
    assert job.submitted_at <= job.started_at <= job.finished_at
    assert Counters(job.status.counters) == bench.result.counters

    first, second, reducer = history.tasks(job.id)
    assert history.tasks(job.id, of="r") == history.tasks(job.id, of=reducer.id) == [reducer]
    assert list(history.attempts(job.id, of=second.winner.id)) == [second.winner]
    assert first.winner.node.startswith("node") and first.winner.input == f"{bench.input}/a:0+4"
    for task, line in ((first, b"one"), (second, b"two")):
        logs = history.logs(job.id, task.winner.id)
        assert logs == {"stdout": b"mapping " + line, "stderr": b"warning about " + line + b"\n"}
    with pytest.raises(UnknownJob, match="no attempt"):
        history.logs(job.id, reducer.winner.id + "7")


def test_a_killed_job_ends_with_its_attempts(bench, history):
    bench.put("one\n")
    job = bench.submit(Job(endless))
    assert history.job(job.id).status.state == RUNNING
    wait_until(lambda: history.tasks(job.id))
    job.kill()
    wait_until(lambda: listed(history, job.id).status.state == KILLED)
    assert {attempt.state for attempt in history.attempts(job.id)} == {KILLED}


def test_a_job_whose_masters_die_ends_with_its_attempts(bench, history):
    bench.put("one\n")
    job = bench.submit(Job(endless))
    for masters in (1, 2):
        wait_until(lambda masters=masters: len(list(history.attempts(job.id))) == masters)
        containers = job.application.containers()
        (pid,) = (each.pid for each in containers if each.is_master and each.state == "RUNNING")
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: listed(history, job.id).status.state == FAILED)
    first, second = history.attempts(job.id)
    assert (first.state, first.error, second.state) == (KILLED, "Its master was replaced.", KILLED)


def test_a_job_whose_master_never_starts_is_known(bench, history):
    bench.put("one\n")
    job = bench.submit(Job(talkative, python="/no/such/python", name="stillborn"))
    with pytest.raises(JobFailed):
        job.wait()
    wait_until(lambda: listed(history, job.id).status.state == FAILED)
    assert history.job(job.id).name == "stillborn"
    assert "/no/such/python" in history.job(job.id).status.error


def test_history_outlives_its_server_and_catches_up():
    settings = {"mapreduce": {"history_max_jobs": 3}}
    with MiniCluster(nodes=1, config=settings) as cluster, HistoryClient() as history:
        cluster.fs.write_bytes("/in", b"one\n")
        expired, before = (Job(talkative).run("/in", f"/out{number}") for number in range(2))
        killed = Job(endless).submit("/in", "/killed")
        wait_until(lambda: history.tasks(killed.id))

        cluster.kill("historyserver")
        killed.kill()
        meanwhile = Job(talkative).run("/in", "/meanwhile")
        cluster.start()
        expected = {meanwhile.id: SUCCEEDED, killed.id: KILLED, before.id: SUCCEEDED}
        wait_until(lambda: {job.id: job.status.state for job in history.jobs()} == expected)
        assert Counters(history.job(meanwhile.id).status.counters)["lines"] == 1
        with pytest.raises(UnknownJob):
            history.job(expired.id)

        cluster.stop()
        cluster.start()
        attempt = history.tasks(before.id)[0].winner
        assert history.logs(before.id, attempt.id)["stdout"] == b"mapping one"

        # A job that YARN never had, with more attempts than a page holds.
        ids = (f"attempt_1_0001_m_{index:06}_0" for index in range(5000))
        update = JobUpdate(
            job=JobRecord(id="job_1_0001"),
            attempts=[AttemptRecord(id=id, error="x" * 999) for id in ids],
        )
        with channel(cluster.config, cluster.config.historyserver, "history") as server:
            JobHistoryStub(server).Record(update)
        assert list(history.attempts("job_1_0001")) == list(update.attempts)
        assert history.job("job_1_0001").status.state == FAILED


def test_the_server_and_the_command_load_no_arrow():
    code = (
        "import sys, minihadoop.mapreduce.history.server, minihadoop.cli.mapred_job;"
        "print({'pyarrow', 'numpy'} & set(sys.modules))"
    )
    assert run(sys.executable, "-c", code).stdout == "set()\n"

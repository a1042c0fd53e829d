import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from minihadoop.common.config.mapreduce import MapReduceConfig
from minihadoop.mapreduce.history.errors import HistoryUnavailable
from minihadoop.mapreduce.history.store import PAGE_SIZE, Store
from minihadoop.mapreduce.history.tasks import durations, phase_counters, tasks_of
from minihadoop.proto.history_pb2 import JobQuery, JobRecord, JobUpdate
from minihadoop.proto.mapreduce_pb2 import (
    FAILED,
    KILLED,
    RUNNING,
    SUCCEEDED,
    AttemptRecord,
    Counter,
    JobStatus,
    Progress,
    TaskCounts,
)
from minihadoop.yarn.reports import ApplicationReport, FinalStatus

JOB = "job_1_0001"
LIMITS = MapReduceConfig(history_max_jobs=3, history_retention_s=100)


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "history.db", LIMITS)) as store:
        yield store


def attempt(name, state=RUNNING, **fields):
    kind, index, number = name.split("_")
    id = f"attempt_1_0001_{kind}_{int(index):06}_{number}"
    return AttemptRecord(id=id, is_map=kind == "m", index=int(index), state=state, **fields)


def update(*attempts, master=1, state=RUNNING):
    job = JobRecord(
        id=JOB,
        user="ada",
        master_attempt=master,
        output="/out",
        settings={"a": "b"},
        started_at=master,
        finished_at=0 if state == RUNNING else 5,
        status=JobStatus(state=state, maps=TaskCounts(total=2, running=int(state == RUNNING))),
    )
    return JobUpdate(job=job, attempts=attempts)


def report(final="UNDEFINED", number=1, finished_at=6, user="ada", **fields):
    return ApplicationReport(
        id=f"application_1_{number:04}",
        name="count",
        user=user,
        queue="default",
        type="MAPREDUCE",
        final_status=FinalStatus(final),
        start_ms=number,
        finish_ms=1000 * finished_at,
        **fields,
    )


def states(store):
    attempts = store.attempts(JOB).attempts
    return {each.id.removeprefix("attempt_1_0001_"): each.state for each in attempts}


def test_a_deposed_master_changes_nothing(store):
    store.record(update(attempt("m_0_0", SUCCEEDED), attempt("m_1_0")))
    store.record(update(attempt("m_1_1000"), master=2))
    store.record(update(attempt("m_0_0", KILLED), attempt("m_1_0", SUCCEEDED), state=FAILED))
    assert states(store) == {
        "m_000000_0": SUCCEEDED,
        "m_000001_0": KILLED,
        "m_000001_1000": RUNNING,
    }
    job = store.account(JOB).job
    assert (job.status.state, job.master_attempt, job.started_at) == (RUNNING, 2, 1)


def test_a_delayed_update_undoes_nothing(store):
    store.record(update(attempt("m_0_0", SUCCEEDED)))
    store.record(update(attempt("m_0_0")))
    assert states(store) == {"m_000000_0": SUCCEEDED}
    store.record(update(state=SUCCEEDED))
    store.record(update())
    assert store.account(JOB).job.status.state == SUCCEEDED


@pytest.mark.parametrize("yarn_first", [False, True])
@pytest.mark.parametrize("claimed", [RUNNING, SUCCEEDED])
def test_yarn_has_the_last_word(store, yarn_first, claimed):
    events = [
        lambda: store.record(update(attempt("m_0_0", SUCCEEDED), attempt("m_1_0"), state=claimed)),
        lambda: store.follow(report("KILLED", diagnostics="By ada."), now=7),
    ]
    for event in reversed(events) if yarn_first else events:
        event()
    store.follow(report(), now=8)
    job = store.account(JOB).job
    assert (job.status.state, job.status.error, job.finished_at) == (KILLED, "By ada.", 6)
    assert (job.output, job.queue, job.status.maps.running) == ("/out", "default", 0)
    assert states(store) == {"m_000000_0": SUCCEEDED, "m_000001_0": KILLED}
    assert store.unsettled() == []


@pytest.mark.parametrize(("claimed", "kept"), [(RUNNING, FAILED), (SUCCEEDED, SUCCEEDED)])
def test_a_job_that_yarn_has_forgotten_does_not_run_for_ever(store, claimed, kept):
    store.record(update(state=claimed))
    store.give_up(JOB, now=9)
    assert (store.account(JOB).job.status.state, store.unsettled()) == (kept, [])


def test_only_ended_jobs_expire(store, tmp_path):
    def numbers(**query):
        return [int(job.id[-4:]) for job in store.summaries(JobQuery(**query))]

    store.record(update(attempt("m_0_0", SUCCEEDED)))
    ended = [report("SUCCEEDED", number, finished_at=10 * number) for number in range(1, 6)]
    for each in (*ended, report(number=6, user="bob")):
        store.follow(each, now=60)
    assert numbers() == [6, 5, 4, 3]
    assert numbers(user="ada", limit=2) == [5, 4]
    assert numbers(running_only=True) == [6]
    assert store.attempts(JOB).attempts == []
    store.expire(now=145)
    assert numbers() == [6, 5]


def test_attempts_come_in_pages(store):
    maps = [attempt(f"m_{index}_0", error="x" * 1000) for index in range(5000)]
    store.record(update(*maps, attempt("r_0_0")))
    found, prefix = [], "attempt_1_0001_m_"
    while page := store.attempts(JOB, prefix, found[-1].id if found else "").attempts:
        assert sum(each.ByteSize() for each in page[:-1]) < PAGE_SIZE
        found += page
    assert found == maps


def test_the_first_format_still_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "history.db")) as db:
        db.executescript(Path(__file__).with_name("format_1.sql").read_text())
    with closing(Store(tmp_path / "history.db", LIMITS)) as store:
        job = store.account(JOB).job
        assert (job.status.state, job.output, job.settings["a"]) == (SUCCEEDED, "/out", "b")
        assert store.attempts(JOB).attempts == [attempt("m_0_0", SUCCEEDED, node="node1")]


def test_a_later_format_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "history.db")) as db:
        db.execute("PRAGMA user_version = 99")
    before = (tmp_path / "history.db").read_bytes()
    with pytest.raises(HistoryUnavailable, match="format 99, from a later minihadoop"):
        Store(tmp_path / "history.db", LIMITS)
    assert (tmp_path / "history.db").read_bytes() == before


def test_a_damaged_file_is_set_aside(tmp_path):
    (tmp_path / "history.db").write_bytes(b"damage" * 1000)
    with closing(Store(tmp_path / "history.db", LIMITS)) as store:
        store.record(update())
        assert store.unsettled() == [JOB]
    assert [file.read_bytes() for file in tmp_path.glob("damaged-*")] == [b"damage" * 1000]


def test_tasks_are_told_by_their_winners():
    def counted(value):
        return Progress(fraction=0.5, counters=[Counter(group="g", name="n", value=value)])

    tasks = tasks_of(
        [
            attempt("r_0_0", SUCCEEDED, started_at=1, shuffled_at=6, finished_at=8),
            attempt("m_0_10", SUCCEEDED, started_at=3, finished_at=5, progress=counted(1)),
            attempt("m_0_9", FAILED, started_at=1, finished_at=2, progress=counted(10)),
            attempt("m_1_0", progress=counted(100)),
            attempt("m_1_1", KILLED, started_at=1),
        ]
    )
    assert [(task.id[-8:], task.state, task.progress) for task in tasks] == [
        ("m_000000", SUCCEEDED, 1),
        ("m_000001", RUNNING, 0.5),
        ("r_000000", SUCCEEDED, 1),
    ]
    assert [dict(each) for each in phase_counters(tasks)] == [{"g.n": 1}, {}]
    taken = {phase: list(seconds.values()) for phase, seconds in durations(tasks).items()}
    assert taken == {"map": [2], "shuffle": [5], "reduce": [2]}

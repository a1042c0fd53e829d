"""The unmodified yarn-api-client, on the history of a job."""

import pytest
from yarn_api_client import ApplicationMaster, HistoryServer
from yarn_api_client.errors import APIError

from minihadoop import Job
from tests.support import wait_until


def counter(groups, name):
    return next(each for group in groups for each in group["counter"] if each["name"] == name)


def test_a_finished_job(cluster, fs, folder, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("MINIHADOOP_HOME", str(cluster.home))
    fs.write_bytes(f"{folder}/in", b"a\nb\na\n")
    job = Job(mapper=lambda _, line: [(line, 1)], reducers=2, name="<b>rest</b>")
    id = job.run(f"{folder}/in", f"{folder}/out").id
    history = HistoryServer(cluster.yarn_url)
    wait_until(lambda: history.job(id).data["job"]["state"] == "SUCCEEDED")

    assert history.application_information().data["historyInfo"]["hadoopVersion"]
    found = history.job(id).data["job"]
    assert (found["name"], found["successfulReduceAttempts"]) == ("<b>rest</b>", 2)
    since = {"started_time_begin": found["startTime"]}
    assert id in [
        each["id"] for each in history.jobs(state="SUCCEEDED", **since).data["jobs"]["job"]
    ]
    assert not history.jobs(queue="none", **since).data["jobs"]
    assert [each["id"] for each in history.job_attempts(id).data["jobAttempts"]["jobAttempt"]] == [
        1
    ]
    assert isinstance(history.job_conf(id).data["conf"]["property"], list)
    lines = counter(
        history.job_counters(id).data["jobCounters"]["counterGroup"], "MAP_INPUT_RECORDS"
    )
    assert (lines["totalCounterValue"], lines["mapCounterValue"]) == (3, 3)

    assert len(history.job_tasks(id, "r").data["tasks"]["task"]) == 2
    [task] = history.job_tasks(id, "m").data["tasks"]["task"]
    assert history.job_task(id, task["id"]).data["task"] == task
    [attempt] = history.task_attempts(id, task["id"]).data["taskAttempts"]["taskAttempt"]
    where = id, task["id"], task["successfulAttempt"]
    assert history.task_attempt(*where).data["taskAttempt"] == attempt
    of_task = history.task_counters(id, task["id"]).data["jobTaskCounters"]["taskCounterGroup"]
    of_attempt = history.task_attempt_counters(*where).data["jobTaskAttemptCounters"]
    assert of_attempt["taskAttemptCounterGroup"] == of_task
    assert counter(of_task, "MAP_OUTPUT_RECORDS")["value"] == 3

    through_master = ApplicationMaster(cluster.yarn_url).jobs(id.replace("job", "application"))
    assert [each["id"] for each in through_master.data["jobs"]["job"]] == [id]
    for missing in (lambda: history.job("job_1_0001"), lambda: history.job_task(id, "task_1")):
        with pytest.raises(APIError, match="NotFoundException"):
            missing()

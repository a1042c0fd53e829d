import re
import time

import cloudpickle
import pytest
from click.testing import CliRunner

from minihadoop import Job, JobFailed, task_context
from minihadoop.cli.root import minihadoop as command
from tests.support import minihadoop, wait_until
from tests.support.jobs import Workbench


def mapred_job(*words, code=0):
    result = CliRunner().invoke(command, ["mapred", "job", *words], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture(scope="module")
def bench(cluster, request):
    cloudpickle.register_pickle_by_value(request.module)
    bench = Workbench(cluster.fs, "/tests/mapred-job")
    bench.put("to be\nor not\n")
    return bench


def stumbling(offset, line):
    context = task_context()
    print("seen", line, "in try", context.attempt_id[-1])
    if context.attempt_id.endswith("_0"):
        raise ValueError("the first try fails")
    context.count("My Group", "words", 1000)
    yield line, 1


@pytest.fixture(scope="module")
def past(bench):
    bench.run(Job(stumbling, sum, name="a\tname"))
    return bench.result.id


def test_status(past, cluster):
    text = minihadoop("hadoop", "job", "-status", past, env=cluster.env).stdout
    assert text.startswith(f"\nJob: {past}\nJob File: ")
    assert (
        "Number of maps: 1\nNumber of reduces: 1\nmap() completion: 1.0\nreduce() completion: 1.0\n"
        "Job state: SUCCEEDED\nretired: false\nreason for failure:  \nCounters: "
    ) in text
    assert text.endswith("\tMy Group\n\t\twords=2000\n")


@pytest.mark.parametrize(
    ("group", "name", "value"),
    [
        ("org.apache.hadoop.mapreduce.TaskCounter", "MAP_INPUT_RECORDS", 2),
        ("Map-Reduce Framework", "Map input records", 2),
        ("org.apache.hadoop.mapred.Task$Counter", "MAP_INPUT_RECORDS", 2),
        ("My Group", "words", 2000),
        ("Other Group", "words", 0),
    ],
)
def test_counter(past, group, name, value):
    assert mapred_job("-counter", past, group, name).stdout == f"{value}\n"


def test_history(past):
    task = past.replace("job", "task") + "_m_000000"
    text = mapred_job("-history", past).stdout
    assert text.startswith(f"\nHadoop job: {past}\n====")
    assert re.search(
        r"\nFinished At: \d+-\w+-\d{4} [\d:]{8} \([\d.]+sec\)\nStatus: SUCCEEDED", text
    )
    assert re.search(r"\|My Group +\|words +\|2,000 +\|0 +\|2,000", text)
    assert "\nMap\t2\t1\t\t1\t0\t" in text
    assert f"Time taken by best performing map task {task}: " in text
    assert re.search(rf"FAILED task attempts by nodes\n.*\n=+\nnode\d\t{task}, \n", text)
    assert "the first try fails" not in text
    assert "ValueError: the first try fails" in mapred_job("-history", "all", past).stdout


def test_logs(past):
    (failed,) = mapred_job("-list-attempt-ids", past, "MAP", "failed").stdout.split()
    text = mapred_job("-logs", past, failed).stdout
    assert "LogType:stdout\nLogLength:20\nLogContents:\nseen to be in try 0\n" in text
    assert "ValueError: the first try fails" in text
    assert "try 1" not in text
    whole = mapred_job("-logs", past).stdout
    assert "seen to be in try 0" in whole and "seen or not in try 1" in whole


def test_list_and_kill(bench, past):
    def rows(*words):
        total, header, *lines = mapred_job("-list", *words).stdout.splitlines()
        assert total == f"Total jobs:{len(lines)}"
        assert header.split()[:4] == ["JobId", "JobName", "State", "StartTime"]
        cells = ([cell.strip() for cell in line.split("\t")] for line in lines)
        return {row[0]: row[1:3] for row in cells}

    job = bench.submit(Job(lambda offset, line: time.sleep(600), name="sleeper"))
    assert wait_until(lambda: rows().get(job.id)) in (["sleeper", "PREP"], ["sleeper", "RUNNING"])
    assert past not in rows()
    assert mapred_job("-kill", job.id).stdout == f"Killed job {job.id}\n"
    wait_until(lambda: job.id not in rows())
    assert rows("all")[job.id] == ["sleeper", "KILLED"]
    assert rows("all")[past] == ["a name", "SUCCEEDED"]
    with pytest.raises(JobFailed, match="was killed"):
        job.wait()
    assert "has already been killed" in mapred_job("-kill", job.id, code=255).stdout
    assert "has already succeeded" in mapred_job("-kill", past, code=255).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-status job_1_0002", "Could not find job job_1_0002"),
        ("-kill job_1_0002", "Could not find job job_1_0002"),
        ("-logs job_1_0002", "Could not find job job_1_0002"),
        ("-status 17", "is not properly formed"),
        ("-counter job_1_0002", "Usage: job [-counter <job-id> <group-name> <counter-name>]"),
        ("-list some", "Usage: job [-list [all]]"),
        ("-set-priority job_1_0002 HIGH", "-set-priority is not supported"),
        ("", "Usage: job <command> <args>"),
    ],
)
def test_mistakes(cluster, words, message):
    assert message in mapred_job(*words.split(), code=255).output

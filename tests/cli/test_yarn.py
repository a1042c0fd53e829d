import re
from urllib.request import HTTPCookieProcessor, build_opener

import pytest
from click.testing import CliRunner

from minihadoop.cli.yarn import yarn as command
from minihadoop.yarn import ids
from minihadoop.yarn.client import ApplicationSpec, Resources, YarnClient
from tests.support import wait_until
from tests.yarn.programs import shell, start, text_of


@pytest.fixture
def yarn(cluster):
    def invoke(line, code=0):
        result = CliRunner().invoke(command, line.split(), env=cluster.env, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return invoke


@pytest.fixture
def client(cluster):
    with YarnClient(cluster.config, user="ann") as client:
        yield client


@pytest.fixture
def application(client):
    application = start(client, shell("echo out; echo err >&2; sleep 99"), ["node2"], type="CLI")
    wait_until(lambda: text_of(application) == "err\nout\n")
    yield application
    application.kill()


def cells(line):
    return [cell.strip() for cell in line.split("\t")]


def test_applications_are_listed_moved_and_killed(yarn, application):
    id = application.id
    total, header, row = yarn("application -list -appTypes cli").splitlines()
    assert total == (
        "Total number of applications (application-types: [CLI], "
        "states: [SUBMITTED, ACCEPTED, RUNNING] and tags: []):1"
    )
    assert header.startswith(f"{'Application-Id':>30}\t{'Application-Name':>20}\t")
    assert cells(row)[:8] == [id, "test", "CLI", "ann", "default", "RUNNING", "UNDEFINED", "0%"]
    assert yarn(f"application -movetoqueue {id} -queue root.default") == (
        f"Moving application {id} to queue root.default\nSuccessfully completed move.\n"
    )
    assert yarn(f"app --kill {id}") == f"Killing application {id}\n"
    assert yarn(f"application -kill {id}") == f"Application {id} has already finished \n"
    assert "\tState : KILLED\n\tFinal-State : KILLED\n" in yarn(f"application -status {id}")
    assert id not in yarn("application -list")
    assert id in yarn("application -list -appStates finished,killed")


def test_attempts_and_containers(yarn, application):
    attempt = ids.attempt_id(application.id, 1)
    master, task = (each.container.id for each in application.containers())
    row = yarn(f"applicationattempt -list {application.id}").splitlines()[2]
    assert cells(row)[:3] == [attempt, "RUNNING", master]
    assert f"\tAMContainer : {master}\n" in yarn(f"applicationattempt -status {attempt}")
    total, _, *rows = yarn(f"container -list {attempt}").splitlines()
    assert (total, [cells(row)[0] for row in rows]) == (
        "Total number of containers :2",
        [master, task],
    )
    assert "\tState : RUNNING\n" in yarn(f"container -status {task}")
    assert "doesn't exist" in yarn(f"applicationattempt -status {attempt[:-1]}2", 255)


def test_reports_lead_to_the_consoles_pages(yarn, cluster, application):
    attempt, task = ids.attempt_id(application.id, 1), application.containers()[1].container.id
    reports = [
        "application -list -appTypes cli",
        f"application -status {application.id}",
        f"applicationattempt -list {application.id}",
        f"applicationattempt -status {attempt}",
        f"container -list {attempt}",
        f"container -status {task}",
    ]
    browser = build_opener(HTTPCookieProcessor())
    browser.open(cluster.sign_in_link).close()
    for url in {re.search(r"http://\S+", yarn(report))[0] for report in reports}:
        with browser.open(url) as page:
            assert f"/{task}/stdout" in page.read().decode()


def test_logs(yarn, application):
    task = application.containers()[1].container.id
    lines = yarn(f"logs -containerId {task} -log_files stdout").splitlines()
    assert lines[:2] == [f"Container: {task} on node2", "LogAggregationType: LOCAL"]
    assert lines[5:10] == ["LogLength:4", "LogContents:", "out", "", "End of LogType:stdout"]
    assert "Contents:\nrr\n" in yarn(f"logs -applicationId {application.id} -size -3")
    assert "Can not find" in yarn(f"logs -applicationId {application.id} -am 1", 255)
    application.kill()
    assert f"{task} on node2: stdout <==\nout\n" in yarn(f"logs -applicationId {application.id} -f")


def test_a_waiting_application_says_why_and_its_name_stays_in_its_cell(yarn, client):
    whole_node = Resources(0, client.nodes()[0].capacity.memory_mb)
    spec = ApplicationSpec("two\tcells\nand a line", shell("sleep 99"), whole_node)
    first, second = client.submit(spec), client.submit(spec)
    try:
        assert "Diagnostics : Masters already hold" in yarn(f"application -status {second.id}")
        listed = yarn("application -list -appStates ACCEPTED").splitlines()
        assert cells(listed[2])[:2] == [second.id, "two cells and a line"]
        assert listed[3].startswith(f"{second.id} is waiting: Masters")
    finally:
        yarn(f"application -kill {first.id} {second.id}")


def test_nodes_and_queues(yarn):
    total, _, *rows = yarn("node -list").splitlines()
    assert (total, [cells(row)[1] for row in rows]) == ("Total Nodes:3", ["RUNNING"] * 3)
    assert "\tMemory-Capacity : " in yarn(f"node -status {cells(rows[0])[0]}")
    try:
        assert yarn("node -drain node3").startswith("node3 is DECOMMISSION")
        assert yarn("node -list").startswith("Total Nodes:2")
        assert yarn("node -list -all -showDetails").count("Configured Resources") == 3
    finally:
        assert yarn("node -undrain node3") == "node3 is RUNNING.\n"
    assert yarn("rmadmin -refreshQueues") == ""
    assert yarn("queue -status root.default").startswith(
        "Queue Information : \nQueue Name : default\n\tState : RUNNING\n\tCapacity : 100.0%\n"
    )
    assert cells(yarn("queue -list all").splitlines()[2])[0] == "default"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("application -status application_1_0001", "doesn't exist in RM."),
        ("application -kill application_1_0001", "doesn't exist in RM."),
        ("application -list -appStates DONE", "The application state DONE is invalid."),
        ("logs -applicationId application_1_0001", "There is no application"),
        ("node -status node9", "Could not find the node report"),
        ("queue -status absent", "Cannot get queue"),
    ],
)
def test_what_does_not_exist_fails_as_on_hadoop(yarn, line, message):
    assert message in yarn(line, 255)

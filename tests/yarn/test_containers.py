"""Containers on a real cluster: how they start, what they are given, and how they end."""

import io
import json
import re
import sys
import tarfile
import zipfile

import pytest
from msgspec.structs import replace

from minihadoop.common.errors import InvalidRequest
from minihadoop.yarn.client import (
    ApplicationNotFound,
    ApplicationSpec,
    ContainerSpec,
    FinalStatus,
    LocalFile,
    Reason,
    Resources,
    State,
)
from tests.support import ROOT, find, run, wait_until
from tests.yarn import programs
from tests.yarn.programs import entry, is_alive, outcome, printed_pids, run_one, shell, start

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's process tools")


@pytest.mark.parametrize("cold", [False, True])
def test_an_entry_knows_its_container(yarn, cold, tmp_path):
    (python := tmp_path / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    spec = entry(programs.describe, payload=b"hello", python=str(python) if cold else None)
    finished, output = run_one(yarn.as_user("ann"), spec, "node2")
    facts = json.loads(output)
    assert facts.pop("open") <= 3  # its two logs and its link to the helper: none of the daemon's
    assert facts == {
        "id": finished.container.id,
        "user": "ann",
        "node": "node2",
        "rack": finished.container.rack,
        "attempt": 1,
        "payload": "hello",
        "memory_mb": 128,
        "warm": not cold,
    }


def test_an_entry_starts_cold_if_its_variables_need_that(yarn):
    spec = replace(entry(programs.describe), env={"PYTHONPATH": str(ROOT), "PYTHONHASHSEED": "7"})
    assert not json.loads(run_one(yarn, spec)[1])["warm"]


def test_containers_stopped_as_they_start_harm_no_other(yarn):
    report = yarn.submit(ApplicationSpec("fickle", entry(programs.stop_at_once))).wait()
    assert (report.succeeded, len(report.attempts)) == (True, 1), report.diagnostics


@pytest.mark.parametrize(
    ("script", "words"),
    [(b"#!/bin/sh\r\ntrue\r\n", "CRLF"), (b"\xef\xbb\xbf#!/bin/sh\n", "byte order mark")],
)
def test_a_script_saved_on_windows_is_explained(yarn, fs, folder, script, words):
    fs.write_bytes(f"{folder}/a.sh", script)
    spec = ContainerSpec(command=["./a.sh"], files={"a.sh": LocalFile(f"{folder}/a.sh")})
    assert words in outcome(start(yarn, spec)).finished[0].diagnostics


def test_forked_containers_draw_different_random_numbers(yarn):
    application = start(yarn, entry(programs.draw_a_number), ["node1"] * 2)
    outcome(application)
    assert len(set(programs.text_of(application, name="stdout").split())) == 2


@pytest.mark.parametrize(
    ("spec", "reason", "code", "words"),
    [
        (shell("echo oops >&2; exit 7"), Reason.EXITED, 7, "oops"),
        (shell("kill -9 $$"), Reason.EXITED, 137, "Killed"),
        (entry(programs.raise_an_error), Reason.EXITED, 1, "the user's own"),
        (ContainerSpec(command=["no-such-program"]), Reason.LAUNCH_FAILED, 127, "no-such-program"),
        (ContainerSpec(entry="nowhere:main"), Reason.LAUNCH_FAILED, 127, "No module named"),
        (shell("true", files={"a": LocalFile("/gone")}), Reason.LAUNCH_FAILED, -1, "fetch /gone"),
    ],
)
def test_a_failure_says_why(yarn, spec, reason, code, words):
    (finished,) = outcome(start(yarn, spec)).finished
    assert (finished.reason, finished.exit_code) == (reason, code)
    assert words in finished.diagnostics


def test_the_memory_limit_covers_the_whole_tree(yarn):
    hog = "python -c 'import time; held = b\"x\" * (50 << 20); time.sleep(60)'"
    finished, _ = run_one(yarn, shell(f"{hog} & {hog} & {hog} & wait"))
    assert finished.reason is Reason.OUT_OF_MEMORY
    used_mb = re.search(r"used (\d+) MB .* limit is 128 MB.*memory_mb", finished.diagnostics)
    assert int(used_mb[1]) > 128


@linux_only
def test_mapped_files_and_the_helpers_pages_are_not_charged(yarn):
    finished, _ = run_one(yarn, entry(programs.map_a_large_file), resources=Resources(1, 40))
    assert finished.succeeded, finished.diagnostics


@linux_only
def test_what_a_container_leaves_running_is_killed(yarn, tmp_path):
    gate = tmp_path / "gate"
    script = (
        f"(setsid sleep 60 & echo $!); sleep 60 & echo $!; until [ -e {gate} ]; do sleep .02; done"
    )
    application = start(yarn, shell(script))
    left = wait_until(lambda: printed_pids(application, 2))
    gate.touch()
    outcome(application)
    assert not any(map(is_alive, left))


def test_a_kill_ends_every_process_and_returns_everything(cluster, yarn, fs, folder):
    application = start(yarn, shell("trap '' TERM; echo $$; sleep 60"), [""] * 3, cleanup=[folder])
    processes = wait_until(lambda: printed_pids(application, 3))
    report = application.kill()
    assert (report.state, report.final_status) == (State.KILLED, FinalStatus.KILLED)
    assert not any(map(is_alive, processes))
    assert not [each for each in yarn.containers() if each.application_id == application.id]
    assert not fs.exists(folder)
    folders = [
        f"nodes/*/nodemanager/{kind}/*{application.id[12:]}*" for kind in ("apps", "containers")
    ]
    wait_until(lambda: not any(find(cluster.home, pattern) for pattern in folders))
    audit = (cluster.home / "resourcemanager/audit.log").read_text().splitlines()
    ours = [line["op"] for line in map(json.loads, audit) if line.get("id") == application.id]
    assert ours == ["submit", "kill"]


def test_a_master_that_does_not_finish_gets_another_attempt(yarn):
    report = yarn.submit(ApplicationSpec("retry", entry(programs.fail_at_first))).wait()
    assert report.succeeded
    assert [attempt.state for attempt in report.attempts] == [State.FAILED, State.FINISHED]


def test_a_plain_command_can_be_a_master(yarn):
    assert yarn.submit(ApplicationSpec("plain", shell("true"))).wait().succeeded
    report = yarn.submit(ApplicationSpec("plain", shell("echo why >&2; exit 2"))).wait()
    assert report.state is State.FAILED
    assert re.search(r"its 2 masters failed.*code 2.*why", report.diagnostics, re.DOTALL)


def test_files_folders_and_archives_arrive_and_are_fetched_once(yarn, fs, folder):
    tar, zipped = io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w:gz") as archive:
        member = tarfile.TarInfo("in/tar")
        member.size = 4
        archive.addfile(member, io.BytesIO(b"tar\n"))
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("in/zip", "zip\n")
    contents = {
        "main.py": b"#!/usr/bin/env python\nimport beside",
        "beside.py": b"print('one')",
        "tree/a/b": b"tree\n",
        "a.tgz": tar.getvalue(),
        "a.zip": zipped.getvalue(),
    }
    fs.write_many({f"{folder}/{name}": data for name, data in contents.items()})
    files = {name: LocalFile(f"{folder}/{name}") for name in ("main.py", "beside.py", "tree")}
    files |= {f"x/{name}": LocalFile(f"{folder}/a.{name}", archive=True) for name in ("tgz", "zip")}
    spec = shell("./main.py; cat tree/a/b x/*/in/*; ls -iL beside.py", files=files)

    first, second = (run_one(yarn, spec, "node1")[1] for _ in range(2))
    assert first.split()[:4] == ["one", "tree", "tar", "zip"]
    assert first == second  # with the same inode
    fs.write_bytes(f"{folder}/beside.py", b"print('two')")
    assert run_one(yarn, spec, "node1")[1].startswith("two")


def test_the_cache_does_not_give_away_another_users_file(yarn, fs, folder):
    fs.write_bytes(f"{folder}/secret", b"secret")
    fs.chmod(f"{folder}/secret", 0o600)
    spec = shell("cat secret", files={"secret": LocalFile(f"{folder}/secret")})
    assert run_one(yarn, spec, "node1")[1] == "secret"
    finished, _ = run_one(yarn.as_user("bob"), spec, "node1")
    assert finished.reason is Reason.LAUNCH_FAILED


def test_logs_are_followed_live_and_then_read_from_hdfs(cluster, yarn, tmp_path):
    gate = tmp_path / "gate"
    script = f"echo first; until [ -e {gate} ]; do sleep .02; done; seq 400000"
    application = start(yarn.as_user("ann"), shell(script))
    chunks = application.logs(name="stdout", follow=True)
    assert next(chunks).data == b"first\n"
    gate.touch()
    rest = b"".join(chunk.data for chunk in chunks).decode()
    assert rest.split() == [str(n) for n in range(1, 400_001)]

    wait_until(lambda: all(file.gathered for file in application.log_files()))
    assert programs.text_of(application) == f"first\n{rest}"
    assert programs.text_of(application, offset=-7) == "400000\n"
    assert programs.text_of(application, offset=1, limit=3) == "irs"
    assert not find(cluster.home, f"nodes/*/nodemanager/logs/{application.id}/*/stdout")
    with pytest.raises(PermissionError):
        yarn.as_user("bob").application(application.id).log_files()


def test_state_changes_of_a_type_can_be_watched(yarn):
    first = yarn.submit(ApplicationSpec("a", shell("true"), type="WATCHED"))
    first.wait()
    reports = yarn.watch_applications("WATCHED")
    assert (next(reports).id, first.report().succeeded) == (first.id, True)
    yarn.submit(ApplicationSpec("b", shell("true"))).wait()
    last = yarn.submit(ApplicationSpec("c", shell("sleep 60"), type="WATCHED"))
    assert next(reports).id == last.id
    last.kill()
    assert next(reports).state is State.KILLED
    reports.close()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"master": ContainerSpec()}, "either a command or an entry"),
        ({"master": ContainerSpec(command="ls -l")}, "list of words"),
        ({"master": ContainerSpec(entry="main.py")}, "module:function"),
        ({"master": shell("true", env={"A": 1})}, "UTF-8 text"),
        ({"master": shell("true", payload=bytes(1 << 21))}, "at most 1,048,576 bytes"),
        ({"master": shell("true", files={"../x": LocalFile("/x")})}, "leaves the container"),
        ({"resources": Resources(1, 0)}, "at least 1 MB"),
        ({"resources": Resources(0.5, 10)}, "wrong value"),
        ({"queue": "defualt"}, "Did you mean `default`"),
        ({"cleanup": ["/"]}, "below the root"),
        ({"cleanup": "/tmp/x"}, "below the root"),
    ],
)
def test_a_bad_application_is_refused_with_its_cause(yarn, changes, words):
    with pytest.raises(InvalidRequest, match=words):
        yarn.submit(ApplicationSpec(**{"name": "bad", "master": shell("true")} | changes))


def test_unknown_and_malformed_ids(yarn):
    with pytest.raises(ApplicationNotFound):
        yarn.application("application_1_0001").report()
    with pytest.raises(ApplicationNotFound):
        yarn.application("application_1_0001").log_files()
    with pytest.raises(InvalidRequest, match="not a YARN id"):
        yarn.application("../application_1_0001")


def test_the_master_in_the_manual_runs(cluster, tmp_path):

    master, submit = re.findall(r"```python\n(.*?)```", (ROOT / "docs/yarn.md").read_text(), re.S)[
        :2
    ]
    assert len(master.splitlines()) <= 30
    (tmp_path / "hello.py").write_text(master)
    output = run(sys.executable, "-c", submit, cwd=tmp_path, env=cluster.env).stdout
    assert output.count("hello from node") == 6
    assert "SUCCEEDED" in output

"""`mapred job`."""

import inspect
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import groupby
from typing import NoReturn

import click

from minihadoop.cli.commands import fail
from minihadoop.common.errors import InvalidRequest, Retriable
from minihadoop.mapreduce.counters import Counters
from minihadoop.mapreduce.history import printing
from minihadoop.mapreduce.history.client import HistoryClient, UnknownJob
from minihadoop.proto.mapreduce_pb2 import FAILED, KILLED, RUNNING, SUCCEEDED

_OLD_GROUPS = {
    "org.apache.hadoop.mapred.Task$Counter": "Map-Reduce Framework",
    "org.apache.hadoop.mapred.JobInProgress$Counter": "Job Counters",
    "FileSystemCounters": "File System Counters",
}
_TOO_LATE = {
    SUCCEEDED: "Could not kill the job {}, as it has already succeeded.",
    FAILED: "Could not mark the job {} as killed, as it has already failed.",
    KILLED: "The job {} has already been killed.",
}


def run_job(words: list[str]) -> int:
    option, *arguments = words or [""]
    try:
        action, _ = _ACTIONS[option]
        inspect.signature(action).bind(None, *arguments)
    except (KeyError, TypeError):
        _show_usage(option)
    try:
        with HistoryClient() as history:
            action(history, *arguments)
    except UnknownJob as error:
        fail(str(error), err=False)
    except InvalidRequest as error:
        fail(str(error))
    return 0


def _list(history: HistoryClient, which: str = "") -> None:
    if which.lower() not in ("", "all"):
        _show_usage("-list")
    jobs, live = history.jobs(running_only=not which), {}
    if any(each.status.state == RUNNING for each in jobs):
        with suppress(Retriable):
            live = {
                each.id: each for each in history.yarn.applications() if not each.state.is_final
            }
    _show(printing.job_list(jobs, live))


def _status(history: HistoryClient, job_id: str) -> None:
    config, record = history.config, history.job(job_id)
    url = f"{config.web.console_url(tls=config.tls)}jobs/{record.id}"
    _show(printing.job_status(record, url))


def _kill(history: HistoryClient, job_id: str) -> None:
    if (state := history.kill(job_id)) != RUNNING:
        fail(_TOO_LATE[state].format(job_id), err=False)
    click.echo(f"Killed job {job_id}")


def _counter(history: HistoryClient, job_id: str, group: str, name: str) -> None:
    counters = Counters(history.job(job_id).status.counters)
    try:
        click.echo(counters[_OLD_GROUPS.get(group, group), name])
    except KeyError:  # to Hadoop, a counter that was never added to is 0
        click.echo(0)
        click.echo(f"The job has no counter {name!r} in the group {group!r}.", err=True)


def _history(history: HistoryClient, first: str, second: str | None = None) -> None:
    if second is not None and first.lower() != "all":
        _show_usage("-history")
    record = history.job(second or first)
    _show(printing.job_history(record, history.tasks(record.id), everything=second is not None))


def _logs(history: HistoryClient, job_id: str, attempt_id: str = "") -> None:
    if attempt_id:
        for name, content in history.logs(job_id, attempt_id).items():
            _show_log(name, len(content), [content])
        return
    chunks = history.yarn.application(history.job(job_id).application).logs()
    for file, parts in groupby(chunks, lambda chunk: chunk.file):
        click.echo(f"Container: {file.container_id} on {file.node}")
        _show_log(file.name, file.size, (part.data for part in parts))


def _show_log(name: str, size: int, chunks: Iterable[bytes]) -> None:
    click.echo(f"LogType:{name}\nLogLength:{size}\nLogContents:")
    for chunk in chunks:
        click.echo(chunk, nl=False)
    click.echo(f"\nEnd of LogType:{name}\n")


def _list_attempt_ids(history: HistoryClient, job_id: str, kind: str, state: str) -> None:
    states = {"running": RUNNING, "completed": SUCCEEDED, "failed": FAILED, "killed": KILLED}
    if kind.upper() not in ("MAP", "REDUCE") or state.lower() not in states:
        _show_usage("-list-attempt-ids")
    attempts = history.attempts(history.job(job_id).id, of=kind[0].lower())
    _show(each.id for each in attempts if each.state == states[state.lower()])


# Each with the arguments that it takes.
_ACTIONS: dict[str, tuple[Callable[..., None], str]] = {
    "-list": (_list, "[all]"),
    "-status": (_status, "<job-id>"),
    "-kill": (_kill, "<job-id>"),
    "-counter": (_counter, "<job-id> <group-name> <counter-name>"),
    "-history": (_history, "[all] <job-id>"),
    "-logs": (_logs, "<job-id> [<task-attempt-id>]"),
    "-list-attempt-ids": (_list_attempt_ids, "<job-id> MAP|REDUCE running|completed|failed|killed"),
}


def _show(lines: Iterable[str]) -> None:
    click.echo("".join(f"{line}\n" for line in lines), nl=False)


def _show_usage(option: str) -> NoReturn:
    forms = {name: f"[{name} {arguments}]" for name, (_, arguments) in _ACTIONS.items()}
    if option in forms:
        fail(f"Usage: job {forms[option]}")
    usage = "\n\t".join(["Usage: job <command> <args>", *forms.values()])
    if option in ("-h", "-help", "--help"):
        click.echo(usage)
        sys.exit(0)
    fail(f"job: {option} is not supported\n" * bool(option) + usage)

"""`yarn logs`."""

import fnmatch
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby

import click

from minihadoop.cli import yarn_reports as show
from minihadoop.cli.commands import fail
from minihadoop.cli.yarn import command, option
from minihadoop.yarn.client import Application, ApplicationNotFound, LogChunk, LogFile, YarnClient


@command
@option("applicationId", metavar="ID")
@option("containerId", metavar="ID", help="Only this container.")
@option("am", metavar="N,...|ALL|-1", help="Only the masters of these attempts; -1 is the last.")
@option("nodeAddress", metavar="NODE", help="Only containers on this node.")
@option("log_files", metavar="NAMES", help="Only these logs, such as stderr; or ALL.")
@option("size", type=int, metavar="BYTES", help="The first bytes of each, or the last if negative.")
@option("show_application_log_info", "listing", is_flag=True, help="List the logs only.")
@option("show_container_log_info", "listing", is_flag=True, hidden=True)
@option("appOwner", expose_value=False, hidden=True)
@click.option("-f", "-follow", "--follow", is_flag=True, help="Go on until the application ends.")
def logs(
    applicationid: str | None,
    containerid: str | None,
    am: str | None,
    nodeaddress: str | None,
    log_files: str | None,
    size: int | None,
    listing: bool,
    follow: bool,
) -> None:
    """Print the logs of an application, running or ended."""
    if not (id := applicationid or containerid):
        raise click.UsageError("Give -applicationId or -containerId.")
    client = YarnClient()
    application = client.application(id)
    masters = _masters(application, am) if am else None
    names = [name.strip() for name in (log_files or "ALL").split(",")]

    def wanted(file: LogFile) -> bool:
        return (
            containerid in (None, file.container_id)
            and (masters is None or file.container_id in masters)
            and (not nodeaddress or nodeaddress.partition(":")[0] == file.node)
            and any(name in ("ALL", ".*") or fnmatch.fnmatchcase(file.name, name) for name in names)
        )

    for node in _out_of_reach(client, application):
        click.echo(f"{node} is down, so any logs that it has cannot be read for now.", err=True)
    if listing:
        for file in filter(wanted, application.log_files()):
            click.echo(f"Container: {file.container_id} on {file.node}\t{file.name}\t{file.size}")
        return
    chunks = application.logs(
        where=wanted, offset=min(size or 0, 0), limit=max(size or 0, 0) or None, follow=follow
    )
    if follow:
        _print(chunks, lambda file: f"==> {file.container_id} on {file.node}: {file.name} <==")
    elif not _print(chunks, show.log_header, show.log_footer):
        if containerid or masters is not None:
            fail(f"Can not find any logs for that container of {application.id}.")
        click.echo(f"The containers of {application.id} have written no such logs.", err=True)


def _out_of_reach(client: YarnClient, application: Application) -> list[str]:
    """The application's nodes that went down before its logs were gathered."""
    down = [node.name for node in client.nodes() if not node.connected]
    with suppress(ApplicationNotFound):
        if down := [name for name in down if name in application.report().nodes]:
            return sorted({*down} - {file.node for file in application.log_files()})
    return []


def _masters(application: Application, numbers: str) -> set[str]:
    attempts = application.report().attempts
    wanted = {number.strip().upper() for number in numbers.split(",")}
    return {
        attempt.container.id
        for attempt in attempts
        if wanted & {"ALL", str(attempt.number), str(attempt.number - len(attempts) - 1)}
    }


def _print(
    chunks: Iterator[LogChunk],
    header: Callable[[LogFile], str],
    footer: Callable[[LogFile], str] | None = None,
) -> bool:
    """Returns whether there was anything."""
    file = None
    for _, run in groupby(chunks, key=lambda chunk: (chunk.file.container_id, chunk.file.name)):
        for number, (file, _, data) in enumerate(run):
            if not number:
                click.echo(header(file))
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        if footer and file:
            click.echo(footer(file))
    return file is not None

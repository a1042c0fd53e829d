"""`yarn`, with Hadoop's options, output and exit codes."""

import re
import sys
from collections.abc import Callable, Iterable
from typing import Any

import click

from minihadoop.cli import yarn_reports as show
from minihadoop.cli.commands import FAILURE, LazyGroup, fail, ignored_hadoop_options
from minihadoop.common.errors import MiniHadoopError
from minihadoop.yarn import ids
from minihadoop.yarn.client import ApplicationNotFound, NodeState, State, YarnClient

_HADOOP_STATES = ["NEW", "NEW_SAVING", "SUBMITTED", *State]
_ACTIVE_STATES = ["SUBMITTED", "ACCEPTED", "RUNNING"]
_HADOOP_NODE_STATES = ["NEW", *NodeState, "REBOOTED"]
_SETTINGS = {"help_option_names": ["-help", "-h", "--help"], "token_normalize_func": str.lower}


def option(name: str, target: str | None = None, **settings: Any) -> Callable[[Any], Any]:
    """An option that takes one dash or two, as Hadoop's do."""
    return click.option(f"-{name}", f"--{name}", target or name.lower(), **settings)


class _Group(LazyGroup):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ApplicationNotFound as error:
            fail(str(error))


@click.group(
    cls=_Group,
    lazy={
        "jar": "cli.jar:jar",
        "logs": "cli.yarn_logs:logs",
        "version": "cli.hadoop:version",
        "classpath": "cli.hadoop:classpath",
    },
    invoke_without_command=True,
    no_args_is_help=True,
)
@ignored_hadoop_options
@click.option(
    "--daemon",
    type=(click.Choice(["start", "stop"]), click.Choice(["resourcemanager", "nodemanager"])),
    help="Start or stop the local cluster's daemons of one role.",
)
def yarn(daemon: tuple[str, str] | None) -> None:
    """Hadoop's `yarn` command: applications, containers, nodes, queues and logs."""
    if daemon:
        from minihadoop.cli.cluster import switch_role

        switch_role(*daemon)


def command(function: Callable[..., None]) -> click.Command:
    return click.command(context_settings=_SETTINGS, no_args_is_help=True)(function)


@command
@option("list", "listing", is_flag=True, help="List the active applications.")
@option("appStates", multiple=True, metavar="STATES", help="With -list: these states, or ALL.")
@option("appTypes", multiple=True, metavar="TYPES", help="With -list: only these types.")
@option("appTags", multiple=True, metavar="TAGS", help="With -list: only those with these tags.")
@option("status", metavar="ID", help="Print an application's report.")
@option("kill", metavar="ID...", help="Kill applications.")
@option("movetoqueue", metavar="ID", help="Move an application to the -queue given.")
@option("queue", metavar="QUEUE")
@option("changeQueue", metavar="QUEUE", help="Move the application given by -appId.")
@option("appId", metavar="ID")
@click.argument("more_ids", nargs=-1, metavar="")
def application(
    listing: bool,
    appstates: tuple[str, ...],
    apptypes: tuple[str, ...],
    apptags: tuple[str, ...],
    status: str | None,
    kill: str | None,
    movetoqueue: str | None,
    queue: str | None,
    changequeue: str | None,
    appid: str | None,
    more_ids: tuple[str, ...],
) -> None:
    """List, inspect, kill and move applications."""
    if more_ids and not kill:
        raise click.UsageError(f"Unexpected {more_ids[0]!r}. Separate values with commas.")
    if listing:
        _list_applications(_words(appstates), _words(apptypes), _words(apptags))
    elif status:
        client = YarnClient()
        click.echo(show.application_status(client.config, client.application(status).report()))
    elif kill:
        _kill([kill, *more_ids])
    elif (id := movetoqueue or appid) and (target := queue or changequeue):
        _move(id, target)
    else:
        raise click.UsageError("Give -list, -status ID, -kill ID or -movetoqueue ID -queue QUEUE.")


def _list_applications(states: list[str], types: list[str], tags: list[str]) -> None:
    states = _states(states, _HADOOP_STATES, "application") or _ACTIVE_STATES
    client = YarnClient()
    reports = [
        report
        for report in reversed(client.applications())
        if report.state in states
        and (not types or report.type.upper() in types)
        and (not tags or any(tag.upper() in tags for tag in report.tags))
    ]
    click.echo(
        f"Total number of applications (application-types: [{', '.join(types)}], states: "
        f"[{', '.join(states)}] and tags: [{', '.join(tags).lower()}]):{len(reports)}"
    )
    click.echo(show.application_table(client.config, reports))
    for report in reports:  # apart from the table, which scripts parse
        if report.waiting_reason:
            click.echo(f"{report.id} is waiting: {report.waiting_reason}", err=True)


def _kill(application_ids: list[str]) -> None:
    client, found = YarnClient(), False
    for each in [client.application(id) for id in application_ids]:
        try:
            has_ended = each.report().state.is_final
        except ApplicationNotFound as error:
            click.echo(error, err=True)
            continue
        found = True
        if has_ended:
            click.echo(f"Application {each.id} has already finished ")
        else:
            click.echo(f"Killing application {each.id}")
            each.kill()
    sys.exit(0 if found else FAILURE)


def _move(id: str, queue: str) -> None:
    moved = YarnClient().application(id)
    if moved.report().state.is_final:
        click.echo(f"Application {id} has already finished ")
        return
    click.echo(f"Moving application {id} to queue {queue}")
    moved.move(queue)
    click.echo("Successfully completed move.")


@command
@option("list", "listing", metavar="APPLICATION", help="List an application's attempts.")
@option("status", metavar="ATTEMPT", help="Print an attempt's report.")
def applicationattempt(listing: str | None, status: str | None) -> None:
    """List and inspect an application's attempts."""
    client = YarnClient()
    report = client.application(listing or status or "").report()
    if not status:
        click.echo(f"Total number of application attempts :{len(report.attempts)}")
        click.echo(show.attempt_table(client.config, report))
    elif 0 < (number := ids.attempt_of(status)) <= len(report.attempts):
        click.echo(show.attempt_status(client.config, report.id, report.attempts[number - 1]))
    else:
        fail(f"Application Attempt with id '{status}' doesn't exist in RM.")


@command
@option("list", "listing", metavar="ID", help="List an attempt's or application's containers.")
@option("status", metavar="CONTAINER", help="Print a container's report.")
def container(listing: str | None, status: str | None) -> None:
    """List and inspect containers."""
    client = YarnClient()
    reports = client.application(listing or status or "").containers()
    if listing:
        attempt = ids.attempt_of(listing)
        running = [
            each
            for each in reports
            if not each.finish_ms and attempt in (0, ids.attempt_of(each.container.id))
        ]
        click.echo(f"Total number of containers :{len(running)}")
        click.echo(show.container_table(client.config, running))
    elif found := [each for each in reports if each.container.id == status]:
        click.echo(show.container_status(client.config, found[0]))
    else:
        fail(f"Container with id '{status}' doesn't exist in RM.")


@command
@option("list", "listing", is_flag=True, help="List the running nodes.")
@option("all", "everything", is_flag=True, help="With -list: in any state.")
@option("states", multiple=True, metavar="STATES", help="With -list: in these states.")
@option("showDetails", is_flag=True, help="With -list: their resources too.")
@option("status", metavar="NODE", help="Print a node's report.")
@option("drain", metavar="NODE", help="Start no more containers on a node.")
@option("undrain", metavar="NODE", help="Put a drained node back to work.")
def node(
    listing: bool,
    everything: bool,
    states: tuple[str, ...],
    showdetails: bool,
    status: str | None,
    drain: str | None,
    undrain: str | None,
) -> None:
    """List, inspect and drain nodes."""
    client = YarnClient()
    if listing:
        wanted = _states(_words(states), _HADOOP_NODE_STATES, "node") or ["RUNNING"]
        nodes = [each for each in client.nodes() if everything or each.state in wanted]
        click.echo(show.node_table(nodes, showdetails))
        return
    if not (name := (status or drain or undrain or "").partition(":")[0]):
        raise click.UsageError("Give -list, -status NODE, -drain NODE or -undrain NODE.")
    if not status:
        client.drain(name, undo=not drain)
    if not (found := [each for each in client.nodes() if each.name == name]):
        fail(f"Could not find the node report for node id : {status}")
    click.echo(show.node_status(found[0]) if status else f"{name} is {found[0].state}.")


@command
@option("status", metavar="QUEUE", help="Print a queue's report.")
@option("list", "listing", is_flag=False, flag_value="all", metavar="[all]", help="List queues.")
def queue(status: str | None, listing: str | None) -> None:
    """List and inspect queues."""
    client = YarnClient()
    queues = client.queues()
    if not status:
        click.echo(show.queue_table(queues))
    elif found := [each for each in queues if each.name == status.removeprefix("root.")]:
        preempts = client.config.yarn.preemption and client.cluster().scheduler != "fifo"
        click.echo(show.queue_status(found[0], preempts))
    else:
        fail(f"Cannot get queue from RM by queueName = {status}, please check.")


@command
@option("refreshQueues", is_flag=True, help="Apply the config file's queues and scheduler.")
@option("getAllServiceState", is_flag=True, help="Print each ResourceManager's state.")
@option("getServiceState", is_flag=True, help="Print active or standby, for rm1 or rm2.")
@option("checkHealth", is_flag=True, help="Fail if ID could not serve.")
@option("failover", is_flag=True, help="Hand over from one ID to the other. Applications run on.")
@option("transitionToActive", is_flag=True, help="Hand over to ID.")
@option("transitionToStandby", is_flag=True, help="Hand over from ID.")
@click.option("--forcemanual", "--forceactive", is_flag=True, hidden=True, expose_value=False)
@click.argument("masters", nargs=-1, metavar="[ID]...")
def rmadmin(refreshqueues: bool, masters: tuple[str, ...], **failover: bool) -> None:
    """Manage the ResourceManager."""
    if chosen := [f"-{name}" for name, given in failover.items() if given]:
        _haadmin([*chosen, *masters])
    if refreshqueues:
        YarnClient().refresh_queues()


def _haadmin(words: list[str]) -> None:
    from minihadoop.hdfs.shell import haadmin
    from minihadoop.hdfs.shell.command import UsageError

    try:
        if haadmin.run(words, "resourcemanager"):
            sys.exit(FAILURE)
    except (MiniHadoopError, UsageError) as error:
        fail(f"rmadmin: {error}")


def _words(lists: Iterable[str]) -> list[str]:
    return [word for text in lists for word in re.split(r"\s*,\s*", text.strip().upper()) if word]


def _states(given: list[str], known: list[str], kind: str) -> list[str]:
    for state in given:
        if state != "ALL" and state not in known:
            fail(
                f"The {kind} state {state} is invalid.\nThe valid {kind} state can be one of the "
                f"following: ALL,{','.join(known)}"
            )
    return [state for state in known if state in given or "ALL" in given]


for _each in (application, applicationattempt, container, node, queue, rmadmin):
    yarn.add_command(_each)
yarn.add_command(application, "app")

"""`minihadoop run`."""

import os
import signal
import sys
from pathlib import Path

import click

from minihadoop.apps import command as app
from minihadoop.common.units import parse_size
from minihadoop.yarn.client import Application, ContainerSpec, LocalFile, YarnClient


def _megabytes(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    try:
        return int(text) if text.strip().isdecimal() else -(-parse_size(text) >> 20)
    except ValueError:
        raise click.BadParameter("write megabytes, or a size such as 512MB or 2g") from None


def _variables(
    context: click.Context, option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    variables = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not equals and name not in os.environ:
            raise click.BadParameter(f"{name} is not set here; write {name}=VALUE")
        variables[name] = value if equals else os.environ[name]
    return variables


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("-n", "--copies", type=click.IntRange(1, 100_000), default=1, help="How many copies.")
@click.option("--memory", callback=_megabytes, metavar="SIZE", help="For each copy [1024 MB].")
@click.option("--cores", type=click.IntRange(0), default=1, help="For each copy [1].")
@click.option("--near", metavar="PATH", help="Run copy N beside block N of this HDFS path.")
@click.option(
    "--file", "files", multiple=True, metavar="PATH[#NAME]", help="Ship a file or folder."
)
@click.option(
    "--archive", "archives", multiple=True, metavar="PATH[#NAME]", help="Ship and unpack."
)
@click.option("-e", "--env", multiple=True, callback=_variables, metavar="NAME[=VALUE]")
@click.option("--image", help="Run in this Docker image.")
@click.option("--mount", "mounts", multiple=True, metavar="FROM:TO[:ro]", help="For the image.")
@click.option("--queue")
@click.option("--name", help="The application's name.")
@click.option("--label", is_flag=True, help="Begin each line with its node and container.")
@click.option("-d", "--detach", is_flag=True, help="Print the application's id, and return.")
@click.argument("command", nargs=-1, required=True)
def run(
    command: tuple[str, ...],
    copies: int,
    memory: int | None,
    cores: int,
    near: str | None,
    files: tuple[str, ...],
    archives: tuple[str, ...],
    env: dict[str, str],
    image: str | None,
    mounts: tuple[str, ...],
    queue: str | None,
    name: str | None,
    label: bool,
    detach: bool,
) -> None:
    """Run a command in the cluster's containers, and stream its output.

    Each copy finds its number, from 0, in MINIHADOOP_INDEX. The exit code is that of the first
    copy to fail.
    """
    if mounts and not image:
        raise click.UsageError("--mount needs --image.")
    on_hdfs, uploads = _shipped(files, archives)
    program = Path(command[0])
    is_shipped = any(program.is_relative_to(each) for each in on_hdfs | uploads)
    if command[0].startswith("./") and program.is_file() and not is_shipped:
        uploads[str(program)] = LocalFile(str(program))
    spec = ContainerSpec(command=command, env=env, files=on_hdfs, image=image, mounts=mounts)
    application = app.submit(
        YarnClient(),
        spec,
        copies=copies,
        cores=cores,
        memory_mb=memory,
        near=near,
        uploads=uploads,
        queue=queue,
        name=name,
    )
    if detach:
        click.echo(application.id)
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _stream(application, by_line=label or copies > 1, label=label)
    except (KeyboardInterrupt, BrokenPipeError):
        application.kill()
        raise
    report = application.report()
    if report.diagnostics:
        click.echo(report.diagnostics, err=True)
    sys.exit(app.exit_code(report))


def _shipped(
    files: tuple[str, ...], archives: tuple[str, ...]
) -> tuple[dict[str, LocalFile], dict[str, LocalFile]]:
    """Those already on HDFS, and those to upload, by their names in the container."""
    on_hdfs: dict[str, LocalFile] = {}
    uploads: dict[str, LocalFile] = {}
    for texts, is_archive in ((files, False), (archives, True)):
        for text in texts:
            is_renamed = "#" in text and not os.path.exists(text)
            path, name = text.rsplit("#", 1) if is_renamed else (text, "")
            name = name or os.path.basename(os.path.abspath(path))
            if name in on_hdfs or name in uploads:
                raise click.UsageError(f"Two files are called {name}. Rename one with PATH#NAME.")
            is_remote = path.startswith(("hdfs://", "minihadoop://"))
            (on_hdfs if is_remote else uploads)[name] = LocalFile(path, is_archive)
    return on_hdfs, uploads


def _stream(application: Application, *, by_line: bool, label: bool) -> None:
    said = ""
    for report in application.watch():
        if report.running_containers > 1 or report.progress:
            break
        if report.waiting_reason not in ("", said):
            click.echo(f"Waiting: {(said := report.waiting_reason)}", err=True)
    masters = {attempt.container.id for attempt in report.attempts}
    chunks = application.logs(follow=True)
    for file, _, data in app.whole_lines(chunks) if by_line else chunks:
        if file.name not in ("stdout", "stderr"):
            continue
        if label:
            prefix = f"[{file.node} {int(file.container_id.rpartition('_')[2])}] ".encode()
            data = b"".join(prefix + line + b"\n" for line in data.removesuffix(b"\n").split(b"\n"))
        is_output = file.name == "stdout" and file.container_id not in masters
        stream = sys.stdout.buffer if is_output else sys.stderr.buffer
        stream.write(data)
        stream.flush()

"""`minihadoop submit`."""

import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from minihadoop.common.errors import MiniHadoopError
from minihadoop.common.spelling import did_you_mean
from minihadoop.mapreduce.client import submission
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.job import Job
from minihadoop.mapreduce.program import JOB_MODULE


def input_and_output(command: Callable[..., None]) -> Callable[..., None]:
    command = click.argument("output")(command)
    return click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)(command)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@input_and_output
@click.option("--job", "variable", help="Which Job, if the file defines several.")
@click.option("--reducers", "-r", type=click.IntRange(0), help="Overrides the job's own.")
@click.option("--queue", help="Overrides the job's own.")
@click.option("--memory", "memory_mb", type=click.IntRange(1), metavar="MB", help="For each task.")
@click.option("-D", "settings", multiple=True, metavar="NAME=VALUE", help="Adds to its settings.")
@click.option("--inline", is_flag=True, help="Run the steps in this process, for a debugger.")
@click.option("--no-wait", is_flag=True, help="Print the job's id and return.")
def submit(
    file: Path,
    inputs: tuple[str, ...],
    output: str,
    variable: str | None,
    settings: tuple[str, ...],
    inline: bool,
    no_wait: bool,
    **overrides: Any,
) -> None:
    """Run the Job that a Python FILE defines."""
    job = _job_in(file, variable)
    if bad := [setting for setting in settings if "=" not in setting]:
        raise click.BadParameter(f"write {bad[0]}=VALUE", param_hint="-D")
    job = replace(
        job,
        name=job.name or file.name,
        settings={**job.settings, **dict(setting.split("=", 1) for setting in settings)},
        **{name: value for name, value in overrides.items() if value is not None},
    )
    if no_wait:
        click.echo(submission.submit(job, inputs, output, None).id)
    else:
        click.echo(job.run(inputs, output, inline=inline))


def _job_in(file: Path, variable: str | None) -> Job:
    sys.path.insert(0, str(file.absolute().parent))
    names: dict[str, Any] = {"__name__": JOB_MODULE, "__file__": str(file.absolute())}
    try:
        exec(compile(file.read_bytes(), file.absolute(), "exec"), names)
    except MiniHadoopError:
        raise
    except Exception as error:
        theirs = error.__traceback__ and error.__traceback__.tb_next
        lines = traceback.format_exception(type(error), error, theirs)
        raise InvalidJob(f"{file} cannot be loaded.\n{''.join(lines).rstrip()}") from None
    jobs = {name: value for name, value in names.items() if isinstance(value, Job)}
    if not jobs:
        raise InvalidJob(f"{file} defines no Job. Add a line like: job = Job(mapper, reducer)")
    chosen = variable or ("job" if "job" in jobs or len(jobs) > 1 else next(iter(jobs)))
    if chosen not in jobs:
        raise InvalidJob(
            f"Choose one of the jobs in {file} with --job. {did_you_mean(chosen, jobs)}"
        )
    return jobs[chosen]

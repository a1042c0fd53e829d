"""`minihadoop submit` and `minihadoop example`."""

import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from minihadoop.cli.main import LazyGroup
from minihadoop.common.errors import MiniHadoopError
from minihadoop.common.spelling import did_you_mean
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.job import Job
from minihadoop.mapreduce.pipeline import Pipeline
from minihadoop.mapreduce.program import JOB_MODULE


def input_and_output(command: Callable[..., None]) -> Callable[..., None]:
    command = click.argument("output")(command)
    return click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)(command)


reducers_option = click.option(
    "--reducers", "-r", type=click.IntRange(1), default=1, help="How many parts to write."
)


def run_and_report(job: Job, inputs: Any, output: str, *, inline: bool = False) -> None:
    click.echo(job.run(inputs, output, inline=inline))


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
        click.echo(job.submit(inputs, output).id)
    else:
        run_and_report(job, inputs, output, inline=inline)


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


@click.group(
    cls=LazyGroup,
    lazy={
        name: f"minihadoop.cli.more_examples:{name}"
        for name in ("pi", "teragen", "terasort", "teravalidate")
    },
)
def example() -> None:
    """Run one of the jobs that come with minihadoop."""


@example.command()
@input_and_output
@reducers_option
@click.option("--fold-case", "--fold", "-i", is_flag=True, help="Lower case, and drop punctuation.")
def wordcount(inputs: tuple[str, ...], output: str, reducers: int, fold_case: bool) -> None:
    """Count the words, which ASCII white space parts."""
    from minihadoop.examples import wordcount

    run_and_report(wordcount.job(reducers, fold_case), inputs, output)


@example.command()
@input_and_output
@reducers_option
def sort(inputs: tuple[str, ...], output: str, reducers: int) -> None:
    """Sort lines by their bytes, in one order across all parts."""
    from minihadoop.examples import sort

    run_and_report(sort.job(reducers), inputs, output)


@example.command()
@click.argument("input")
@click.argument("output")
@click.argument("regex")
@click.argument("group", type=int, default=0)
@reducers_option
def grep(input: str, output: str, regex: str, group: int, reducers: int) -> None:
    """Count the matches of REGEX, or of its GROUP, most frequent first."""
    from minihadoop.examples import grep

    search, rank = grep.jobs(regex, group, reducers)
    pipeline = Pipeline()
    pipeline.add(rank, pipeline.add(search, input), output)
    click.echo(pipeline.run()[-1])


@example.command("inverted-index")
@input_and_output
@reducers_option
def inverted_index(inputs: tuple[str, ...], output: str, reducers: int) -> None:
    """List the files that each word is in."""
    from minihadoop.examples import inverted_index

    run_and_report(inverted_index.job(reducers), inputs, output)


@example.command()
@click.argument("left")
@click.argument("right")
@click.argument("output")
@click.option("--on", "column", required=True, help="The column that both tables have.")
@reducers_option
def join(left: str, right: str, output: str, column: str, reducers: int) -> None:
    """Join two CSV tables that have headers. LEFT should be the smaller."""
    from minihadoop.examples import join

    run_and_report(join.job(reducers), join.inputs(left, right, column), output)


@example.command()
@input_and_output
@reducers_option
@click.option("--rounds", type=click.IntRange(1), default=20, show_default=True, help="At most.")
@click.option(
    "--tolerance",
    type=click.FloatRange(0),
    default=1e-4,
    show_default=True,
    help="Stop once a round moves no more than this share of all rank.",
)
def pagerank(
    inputs: tuple[str, ...], output: str, reducers: int, rounds: int, tolerance: float
) -> None:
    """Rank pages. Each line of input is a page and the pages that it links to."""
    from minihadoop.examples import pagerank

    results = pagerank.run(inputs, output, rounds, tolerance, reducers)
    click.echo(f"Rounds: {len(results) - 2}\n{results[-1]}")

"""`minihadoop example`. Each imports its own job, since some of those need Arrow."""

import re

import click

from minihadoop.cli.submit import input_and_output
from minihadoop.mapreduce.job import Job
from minihadoop.mapreduce.pipeline import Pipeline

_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "t": 10**12}

reducers_option = click.option(
    "--reducers", "-r", type=click.IntRange(1), default=1, help="How many parts to write."
)


def row_count(text: str) -> int:
    if not (match := re.fullmatch(r"([0-9]{1,15})([kmbt]?)", text.lower())):
        raise click.BadParameter(f"{text!r} is not a number of rows, such as 1000000 or 1m.")
    return int(match[1]) * _MULTIPLES[match[2]]


@click.group()
def example() -> None:
    """Run one of the jobs that come with minihadoop."""


@example.command()
@input_and_output
@reducers_option
@click.option("--fold-case", "--fold", "-i", is_flag=True, help="Lower case, and drop punctuation.")
def wordcount(inputs: tuple[str, ...], output: str, reducers: int, fold_case: bool) -> None:
    """Count the words, which ASCII white space parts."""
    from minihadoop.examples import wordcount

    click.echo(wordcount.job(reducers, fold_case).run(inputs, output))


@example.command()
@input_and_output
@reducers_option
def sort(inputs: tuple[str, ...], output: str, reducers: int) -> None:
    """Sort lines by their bytes, in one order across all parts."""
    from minihadoop.examples import sort

    click.echo(sort.job(reducers).run(inputs, output))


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

    click.echo(inverted_index.job(reducers).run(inputs, output))


@example.command()
@click.argument("left")
@click.argument("right")
@click.argument("output")
@click.option("--on", "column", required=True, help="The column that both tables have.")
@reducers_option
def join(left: str, right: str, output: str, column: str, reducers: int) -> None:
    """Join two CSV tables that have headers. LEFT should be the smaller."""
    from minihadoop.examples import join

    click.echo(join.job(reducers).run(join.inputs(left, right, column), output))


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


@example.command()
@click.argument("maps", type=click.IntRange(1))
@click.argument("samples", type=click.IntRange(1))
def pi(maps: int, samples: int) -> None:
    """Estimate pi, from SAMPLES points in each of MAPS maps."""
    from minihadoop.examples import pi

    estimate, result = pi.estimate(maps, samples, Job.run)
    click.echo(f"Estimated value of Pi is {estimate:.20f} ({result.elapsed_s:.2f} s)")


@example.command()
@click.argument("rows")
@click.argument("output")
@click.option("--maps", "-m", type=click.IntRange(1), default=2, help="How many parts to write.")
def teragen(rows: str, output: str, maps: int) -> None:
    """Write ROWS records of 100 bytes, for terasort. ROWS may end in k, m, b or t."""
    from minihadoop.examples import terasort

    click.echo(terasort.generate(row_count(rows), maps, output, Job.run))


@example.command()
@input_and_output
@reducers_option
def terasort(inputs: tuple[str, ...], output: str, reducers: int) -> None:
    """Sort teragen's records by their first ten bytes."""
    from minihadoop.examples import terasort

    click.echo(terasort.sort_job(reducers).run(inputs, output))


@example.command()
@input_and_output
def teravalidate(inputs: tuple[str, ...], output: str) -> None:
    """Report the checksum of terasort's output, and whatever in it is out of order."""
    from minihadoop.examples import terasort

    click.echo(terasort.validate_job().run(inputs, output))

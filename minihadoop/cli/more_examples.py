"""`minihadoop example pi`, `teragen`, `terasort` and `teravalidate`."""

import re

import click

from minihadoop.cli.jobs import input_and_output, reducers_option, run_and_report
from minihadoop.mapreduce.job import Job

_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "t": 10**12}


def row_count(text: str) -> int:
    if not (match := re.fullmatch(r"([0-9]{1,15})([kmbt]?)", text.lower())):
        raise click.BadParameter(f"{text!r} is not a number of rows, such as 1000000 or 1m.")
    return int(match[1]) * _MULTIPLES[match[2]]


@click.command()
@click.argument("maps", type=click.IntRange(1))
@click.argument("samples", type=click.IntRange(1))
def pi(maps: int, samples: int) -> None:
    """Estimate pi, from SAMPLES points in each of MAPS maps."""
    from minihadoop.examples import pi

    estimate, result = pi.estimate(maps, samples, Job.run)
    click.echo(f"Estimated value of Pi is {estimate:.20f} ({result.elapsed_s:.2f} s)")


@click.command()
@click.argument("rows")
@click.argument("output")
@click.option("--maps", "-m", type=click.IntRange(1), default=2, help="How many parts to write.")
def teragen(rows: str, output: str, maps: int) -> None:
    """Write ROWS records of 100 bytes, for terasort. ROWS may end in k, m, b or t."""
    from minihadoop.examples import terasort

    click.echo(terasort.generate(row_count(rows), maps, output, Job.run))


@click.command()
@input_and_output
@reducers_option
def terasort(inputs: tuple[str, ...], output: str, reducers: int) -> None:
    """Sort teragen's records by their first ten bytes."""
    from minihadoop.examples import terasort

    run_and_report(terasort.sort_job(reducers), inputs, output)


@click.command()
@input_and_output
def teravalidate(inputs: tuple[str, ...], output: str) -> None:
    """Report the checksum of terasort's output, and whatever in it is out of order."""
    from minihadoop.examples import terasort

    run_and_report(terasort.validate_job(), inputs, output)

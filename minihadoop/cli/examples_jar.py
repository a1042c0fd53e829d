"""Our examples, with the arguments, output and exit codes of Hadoop's examples jar."""

import secrets
from dataclasses import replace

import click

from minihadoop.cli.commands import FAILURE
from minihadoop.cli.examples import row_count
from minihadoop.common.errors import MiniHadoopError
from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce.client.log import wait_logging
from minihadoop.mapreduce.client.running import JobResult
from minihadoop.mapreduce.errors import JobFailed
from minihadoop.mapreduce.job import Inputs, Job
from minihadoop.mapreduce.output import refuse_existing
from minihadoop.mapreduce.streaming.common_settings import (
    configured,
    refuse_other_file_system,
    text_output,
)
from minihadoop.mapreduce.streaming.options import GENERIC, Options
from minihadoop.mapreduce.streaming.properties import Properties


class _Programs:
    def __init__(self, properties: Properties) -> None:
        self._properties = properties
        self._reducers = properties.whole("mapreduce.job.reduces", 1, least=1)

    def wordcount(self, *paths: str) -> None:
        from minihadoop.examples import wordcount

        self._run_to_text(wordcount.job(self._reducers), paths[:-1], paths[-1])

    def grep(self, input: str, output: str, regex: str, group: str = "0") -> None:
        from minihadoop.examples import grep

        search, rank = grep.jobs(regex, click.INT(group))
        counts = f"/tmp/grep-{secrets.token_hex(6)}"
        with FileSystem() as fs:
            refuse_existing(fs, output)
            try:
                self._run(replace(search, reducers=self._reducers), input, counts)
                self._run_to_text(rank, counts, output)
            finally:
                fs.delete(counts, recursive=True, missing_ok=True)

    def pi(self, maps_text: str, samples_text: str) -> None:
        from minihadoop.examples import pi

        maps, samples = map(click.IntRange(1), (maps_text, samples_text))
        click.echo(f"Number of Maps  = {maps}\nSamples per Map = {samples}\nStarting Job")
        estimate, result = pi.estimate(maps, samples, self._run)
        click.echo(f"Job Finished in {result.elapsed_s:.3f} seconds")
        click.echo(f"Estimated value of Pi is {estimate:.20f}")

    def teragen(self, rows: str, output: str) -> None:
        from minihadoop.examples import terasort

        maps = self._properties.whole("mapreduce.job.maps", 2, least=1)
        terasort.generate(row_count(rows), maps, output, self._run)

    def terasort(self, input: str, output: str) -> None:
        from minihadoop.examples import terasort

        self._run(terasort.sort_job(self._reducers), input, output)

    def teravalidate(self, input: str, output: str) -> None:
        from minihadoop.examples import terasort

        self._run_to_text(terasort.validate_job(), input, output)

    def _run(self, job: Job, inputs: Inputs, output: str) -> JobResult:
        with FileSystem() as fs:
            refuse_other_file_system(self._properties, fs)
        return wait_logging(configured(job, self._properties).submit(inputs, output))

    def _run_to_text(self, job: Job, inputs: Inputs, output: str) -> None:
        self._run(replace(job, output_format=text_output(self._properties)), inputs, output)


# Each program's arguments, how many of them it takes, and what it does.
_PROGRAMS = {
    "grep": ("<inDir> <outDir> <regex> [<group>]", range(3, 5), "Counts the matches of a regex."),
    "pi": ("<nMaps> <nSamples>", range(2, 3), "Estimates pi by a quasi-Monte Carlo method."),
    "teragen": ("<num rows> <output dir>", range(2, 3), "Generates data for terasort."),
    "terasort": ("<in> <out>", range(2, 3), "Sorts 100-byte records."),
    "teravalidate": ("<out-dir> <report-dir>", range(2, 3), "Checks the results of terasort."),
    "wordcount": ("<in> [<in>...] <out>", range(2, 1 << 30), "Counts the words in files."),
}


def run_example(words: list[str]) -> int:
    name, *rest = words or [""]
    name = name.removeprefix("org.apache.hadoop.examples.").rpartition(".")[2].lower()
    if name not in _PROGRAMS:
        problem = f"Unknown program '{words[0]}' chosen." if words else "Name an example program."
        listed = [f"  {program}: {summary}" for program, (*_, summary) in _PROGRAMS.items()]
        click.echo("\n".join([problem, "Valid program names are:", *listed]))
        return FAILURE
    usage, counts, _ = _PROGRAMS[name]
    try:
        options = Options(rest, GENERIC)
        if len(options.others) in counts:
            getattr(_Programs(options.properties()), name)(*options.others)
            return 0
    except click.BadParameter as error:
        click.echo(error.message, err=True)
    except JobFailed:
        return 1
    except (MiniHadoopError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        return FAILURE
    click.echo(f"Usage: {name} {usage}", err=True)
    return 2

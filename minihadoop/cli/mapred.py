"""`mapred`."""

import click

from minihadoop.cli.commands import Verbatim

job = Verbatim("job", "List, inspect and kill jobs.", "cli.mapred_job:run_job")
streaming = Verbatim(
    "streaming", "Run a job whose mapper and reducer are commands.", "cli.streaming:run_streaming"
)


@click.group(commands=[job, streaming])
def mapred() -> None:
    """Hadoop's `mapred` command."""

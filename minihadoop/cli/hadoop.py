"""`hadoop`."""

import os

import click

from minihadoop.cli.commands import LazyGroup, ignored_hadoop_options

_COMMANDS = {
    "fs": "cli.hdfs:dfs",
    "jar": "cli.jar:jar",
    "job": "cli.mapred:job",
    # Hadoop 1 had these here, and course scripts still do.
    **{name: f"cli.hdfs:{name}" for name in ("dfs", "dfsadmin", "fsck", "balancer", "namenode")},
}


@click.group(cls=LazyGroup, lazy=_COMMANDS)
@ignored_hadoop_options
def hadoop() -> None:
    """Hadoop's `hadoop` command: fs, jar, job, version."""


@hadoop.command()
def version() -> None:
    """Print the version of Hadoop whose commands these are."""
    from importlib import metadata

    from minihadoop.common.versions import HADOOP_VERSION

    click.echo(f"Hadoop {HADOOP_VERSION}")
    click.echo(f"This is minihadoop {metadata.version('minihadoop')}, not Apache Hadoop.")


@hadoop.command()
@click.option("--glob", is_flag=True, hidden=True, expose_value=False)
def classpath() -> None:
    """Print a class path, for scripts that export one. There is no Java in it."""
    click.echo(os.path.join(os.environ.get("HADOOP_HOME", ""), "share", "hadoop"))

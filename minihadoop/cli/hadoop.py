"""`hadoop`."""

import os

import click

from minihadoop.cli.main import LazyGroup

_COMMANDS = {
    "fs": "fs:dfs",
    "jar": "jar:jar",
    "job": "mapred:job",
    # Hadoop 1 had these here, and course scripts still do.
    "dfs": "fs:dfs",
    **{name: f"hdfs:{name}" for name in ("dfsadmin", "fsck", "balancer", "namenode")},
}


@click.group(
    cls=LazyGroup, lazy={name: f"minihadoop.cli.{where}" for name, where in _COMMANDS.items()}
)
@click.option("--config", "--loglevel", multiple=True, hidden=True, expose_value=False)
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

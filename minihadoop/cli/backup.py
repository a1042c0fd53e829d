"""`minihadoop backup` and `minihadoop restore`."""

import time
from pathlib import Path

import click

from minihadoop.common.config import load_config
from minihadoop.common.text import counted


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Save the running cluster's namespace to a local file."""
    from minihadoop.hdfs.client.admin import Admin

    with Admin() as admin:
        admin.backup(file)
    click.echo(f"Saved the namespace to {file}. The files' contents stay on the DataNodes.")


@click.command()
@click.argument(
    "file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--force", is_flag=True, help="Set aside a namespace that holds files.")
def restore(file: Path | None, force: bool) -> None:
    """Give a stopped NameNode the namespace in FILE, or the nodes' newest copy of it."""
    from minihadoop.hdfs import storage

    restored = storage.restore(load_config(), file, force=force)
    saved_at = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(restored.saved_at))
    click.echo(
        f"Restored {counted(restored.files, 'file')}, as of {saved_at}, from {restored.source}"
    )
    if restored.set_aside:
        click.echo(f"The former journal is in {restored.set_aside}")

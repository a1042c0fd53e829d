"""The `minihadoop` command."""

import os
import pkgutil
import signal
import sys
from collections.abc import Mapping
from typing import Any

import click

from minihadoop.common.errors import MiniHadoopError


class LazyGroup(click.Group):
    """Imports a command only to run it. `lazy` maps each name to its `module:attribute`."""

    def __init__(self, *args: Any, lazy: Mapping[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._lazy = lazy

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self._lazy, *super().list_commands(ctx)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._lazy:
            return super().get_command(ctx, cmd_name)
        command: click.Command = pkgutil.resolve_name(self._lazy[cmd_name])
        return command


_COMMANDS = {
    "cluster": "up status down env node daemon init logs backup restore",
    "fs": "fs",
    "jobs": "submit example",
    "demo": "demo",
    "run": "run",
    "spark": "spark-submit pyspark spark-sql spark-shell",
    "hdfs": "hdfs",
    "hadoop": "hadoop",
    "yarn": "yarn",
    "mapred": "mapred",
}


@click.group(
    cls=LazyGroup,
    lazy={
        name: f"minihadoop.cli.{module}:{name.replace('-', '_')}"
        for module, names in _COMMANDS.items()
        for name in names.split()
    },
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="minihadoop")
def minihadoop() -> None:
    """A real Hadoop-style cluster in Python. Begin with `minihadoop up`."""


def main() -> None:
    try:
        minihadoop(prog_name="minihadoop")
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os._exit(128 + signal.SIGPIPE)
    except (MiniHadoopError, OSError) as error:
        if isinstance(error, OSError) and error.filename:
            sys.exit(f"Error: {error.filename}: {error.strerror}")
        sys.exit(f"Error: {error}")

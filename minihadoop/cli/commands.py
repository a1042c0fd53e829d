"""The kinds of command that click lacks."""

import sys
from collections.abc import Mapping
from typing import Any, NoReturn

import click

from minihadoop.cli.loading import load

FAILURE = 255  # Hadoop's -1

# Every one of Hadoop's commands takes these.
ignored_hadoop_options = click.option(
    "--config", "--loglevel", multiple=True, hidden=True, expose_value=False
)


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
        command: click.Command = load(self._lazy[cmd_name])
        return command


class Verbatim(click.Command):
    """Has a parser of its own, as Hadoop's and Spark's commands do.

    `run` is the `module:attribute` of a function that takes `leading` and then the list of words,
    untouched, and returns the exit code.
    """

    def __init__(self, name: str, summary: str, run: str, *leading: str) -> None:
        super().__init__(name, help=summary)
        self._run = run
        self._leading = leading

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.args = args
        return args

    def invoke(self, ctx: click.Context) -> None:
        sys.exit(load(self._run)(*self._leading, ctx.args))


def fail(message: str, *, err: bool = True) -> NoReturn:
    click.echo(message, err=err)
    sys.exit(FAILURE)

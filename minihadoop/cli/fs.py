"""`hdfs dfs`, `hadoop fs` and `minihadoop fs`."""

import gc
import sys
from collections.abc import Callable

import click

from minihadoop.cli.progress import transfer_progress


class Verbatim(click.Command):
    """Hands its words to `run` untouched, since Hadoop's options are not click's."""

    def __init__(self, name: str, run: Callable[[list[str]], int], summary: str) -> None:
        super().__init__(name, help=summary)
        self._run = run

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.args = args
        return args

    def invoke(self, ctx: click.Context) -> None:
        sys.exit(self._run(ctx.args))


def _run_shell(words: list[str], *, dashless: bool = False) -> int:
    # Scripts run hundreds of these, and collecting what the imports make would add a fifth.
    gc.disable()
    from minihadoop.hdfs.shell.main import run

    gc.freeze()
    gc.enable()
    return run(words, transfer_progress, dashless=dashless)


dfs = Verbatim("dfs", _run_shell, "Work with files: -ls, -put, -cat, -rm and the rest.")
fs = Verbatim(
    "fs",
    lambda words: _run_shell(words, dashless=True),
    "Work with the cluster's files: ls, put, get, cat, rm and the rest.",
)

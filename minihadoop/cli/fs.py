"""`hdfs dfs`, `hadoop fs` and `minihadoop fs`."""

from functools import partial

from minihadoop.cli.progress import transfer_progress
from minihadoop.hdfs.shell.main import run

run_shell = partial(run, progress=transfer_progress)
run_dashless = partial(run_shell, dashless=True)

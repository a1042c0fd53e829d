"""Running the administrator's commands. Each is a module with `USAGE` and `run`."""

import sys
from importlib import import_module

from minihadoop.common.errors import MiniHadoopError
from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.shell.command import BAD_USAGE, FAILED, UsageError
from minihadoop.hdfs.shell.places import describe
from minihadoop.hdfs.shell.settings import take_generic_options


def run_tool(name: str, words: list[str]) -> int:
    tool = import_module(f"minihadoop.hdfs.shell.{name}")
    if {"-h", "-help", "--help"} & set(words):
        print(tool.USAGE)
        return 0
    try:
        settings, words = take_generic_options(words)
        if settings.default_fs:
            FileSystem().resolve(settings.default_fs)  # refuses the address of another cluster
        return int(tool.run(words))
    except UsageError as error:
        print(f"{name}: {error}\n{tool.USAGE}", file=sys.stderr)
        return BAD_USAGE
    except BrokenPipeError:
        raise
    except (OSError, MiniHadoopError) as error:
        sys.stdout.flush()
        print(f"{name}: {describe(error)}", file=sys.stderr)
        return FAILED

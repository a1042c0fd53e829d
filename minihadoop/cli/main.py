"""Where the `minihadoop` command starts and ends."""

import os
import sys

from minihadoop.cli.loading import load
from minihadoop.common.errors import MiniHadoopError


def main() -> None:
    try:
        match sys.argv[1:]:
            # Scripts run hundreds of these, and the file shell has no use for click.
            case ["hdfs", "dfs", *words] | ["hadoop", "fs", *words]:
                sys.exit(load("cli.fs:run_shell")(words))
            case _:
                load("cli.root:minihadoop")(prog_name="minihadoop")
    except KeyboardInterrupt:
        sys.exit("\nAborted!")
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os._exit(1)
    except (MiniHadoopError, OSError) as error:
        if isinstance(error, OSError) and error.filename:
            sys.exit(f"Error: {error.filename}: {error.strerror}")
        sys.exit(f"Error: {error}")

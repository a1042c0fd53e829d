"""`hdfs debug`."""

from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.shell.command import UsageError

USAGE = """\
Usage: hdfs debug recoverLease -path <path> [-retries <count>]
  Turns a file's writer out, and closes the file with all that it flushed."""


def run(words: list[str]) -> int:
    match words:
        case ["recoverLease", "-path", path] | ["recoverLease", "-path", path, "-retries", _]:
            with FileSystem() as fs:
                fs.recover_lease(path)
            print(f"recoverLease SUCCEEDED on {path}")
            return 0
    raise UsageError("the only command is recoverLease")

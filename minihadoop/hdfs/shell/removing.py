"""Commands that delete: rm, rmdir, expunge."""

import errno
import shlex

from minihadoop.common.errors import InvalidRequest, Retriable
from minihadoop.hdfs.client import FileSystem, trash
from minihadoop.hdfs.client.glob import escape
from minihadoop.hdfs.shell.command import Options, command
from minihadoop.hdfs.shell.places import Item, describe
from minihadoop.hdfs.shell.session import Shell

_MANY_FILES = 100


@command("rm", "[-f] [-r|-R] [-skipTrash] [-safely] <src> ...", flags="f r R skipTrash safely")
def rm(shell: Shell, options: Options, operands: list[str]) -> None:
    """Move files to the trash. What is in the trash already, or is local, is deleted.

    -f          a missing path is no error
    -r, -R      also folders, with all that they hold
    -skipTrash  delete at once
    -safely     ask before removing a folder of more than 100 files
    """
    recursive = "r" in options or "R" in options
    to_trash = "skipTrash" not in options and not shell.settings.skip_trash
    undo: list[list[str]] = []

    def remove(item: Item) -> tuple[Item, str | None]:
        """Gives the item, and its place in the trash."""
        if not recursive:
            item.require_file()
        if item.path == "/":
            raise item.error(errno.EPERM, "The root folder cannot be deleted")
        if not (kept_at := _move_to_trash(item) if to_trash else None):
            item.fs.delete(item.path, recursive=recursive)
        return item, kept_at

    def tell(item: Item, kept_at: str | None) -> None:
        if kept_at:
            shell.warn(f"Moved: '{item.uri}' to trash at: {item.fs.uri}{kept_at}")
            undo.append(["hdfs", "dfs", "-mv", escape(kept_at), escape(item.path)])
        else:
            shell.say(f"Deleted {item.shown}")

    for operand in operands:
        with shell.reporting():
            items = shell.matches(operand) if "f" in options else shell.items([operand])
            if "safely" in options:
                items = [item for item in items if _confirmed(shell, item)]
            shell.side_by_side(items, remove, lambda outcome: tell(*outcome))
    if undo:
        shell.warn(f"To undo{' the last' * (len(undo) > 1)}: {shlex.join(undo[-1])}")


def _move_to_trash(item: Item) -> str | None:
    try:
        return trash.move_to_trash(item.fs, item.path) if isinstance(item.fs, FileSystem) else None
    except (Retriable, PermissionError, FileNotFoundError):
        raise
    except (OSError, InvalidRequest) as error:
        raise InvalidRequest(
            f"Failed to move to trash: {describe(error)}. Consider using -skipTrash option"
        ) from None


def _confirmed(shell: Shell, item: Item) -> bool:
    files = item.fs.summary(item.path).files
    if files <= _MANY_FILES or shell.confirm(f"Proceed deleting {files} files?"):
        return True
    shell.warn("Delete aborted at user request.")
    return False


@command("rmdir", "[--ignore-fail-on-non-empty] <dir> ...", flags="-ignore-fail-on-non-empty")
def rmdir(shell: Shell, options: Options, operands: list[str]) -> None:
    """Delete empty folders.

    --ignore-fail-on-non-empty  leave the others without a word
    """

    def remove(item: Item) -> None:
        item.require_folder()
        try:
            item.fs.delete(item.path)
        except OSError as error:
            if error.errno != errno.ENOTEMPTY:
                raise
            if not options:
                raise item.error(errno.ENOTEMPTY) from None

    shell.each(shell.items(operands), remove)


@command("expunge", "[-immediate] [-fs <path>]", flags="immediate", valued="fs", least=0)
def expunge(shell: Shell, options: Options, operands: list[str]) -> None:
    """Delete what has been in your trash for longer than it is kept, and start a new checkpoint.

    -immediate  delete all that is in your trash
    """
    fs = shell.place(options.get("fs") or "/").fs
    if isinstance(fs, FileSystem):
        trash.expunge(fs, everything="immediate" in options)

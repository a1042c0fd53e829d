"""Commands that delete: rm, rmdir, expunge."""

import errno
import shlex

from minihadoop.common.errors import InvalidRequest, Retriable
from minihadoop.hdfs.client import FileSystem, changes, trash
from minihadoop.hdfs.client.glob import escape
from minihadoop.hdfs.shell.command import Options, command
from minihadoop.hdfs.shell.places import Item, describe
from minihadoop.hdfs.shell.session import Shell, in_batches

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
    trashed: list[tuple[str, str]] = []

    def plan_deletion(item: Item) -> changes.Change | None:
        if item.is_local or (to_trash and trash.takes(shell.cluster, item.path)):
            return None
        return changes.delete(item.path, recursive=recursive) if is_allowed(item) else None

    def is_allowed(item: Item) -> bool:
        return recursive or not item.is_dir

    def remove_alone(item: Item) -> str | None:
        """Gives its place in the trash."""
        if not recursive:
            item.require_file()
        if item.path == "/":
            raise item.error(errno.EPERM, "The root folder cannot be deleted")
        if not (kept_at := _move_to_trash(item) if to_trash else None):
            item.fs.delete(item.path, recursive=recursive)
        return kept_at

    def remove(batch: list[Item]) -> None:
        paths = [item.path for item in batch if to_trash and not item.is_local and is_allowed(item)]
        moved = trash.try_moving(shell.cluster, paths) if paths else {}
        for item, deleted in shell.in_bulk(batch, plan_deletion):
            with shell.reporting():
                if not deleted and (kept_at := moved.get(item.path) or remove_alone(item)):
                    shell.warn(f"Moved: '{item.uri}' to trash at: {item.fs.uri}{kept_at}")
                    trashed.append((kept_at, item.path))
                else:
                    shell.say(f"Deleted {item.shown}")

    for operand in operands:
        with shell.reporting():
            items = shell.matches(operand) if "f" in options else shell.items([operand])
            if "safely" in options:
                items = [item for item in items if _confirmed(shell, item)]
            for batch in in_batches(items):
                remove(batch)
    if trashed:
        undo = shlex.join(["hdfs", "dfs", "-mv", *map(escape, trashed[-1])])
        shell.warn(f"To undo{' the last' * (len(trashed) > 1)}: {undo}")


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
    files = item.summary().files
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

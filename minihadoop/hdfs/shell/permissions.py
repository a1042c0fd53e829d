"""Commands about owners and modes: chmod, chown, chgrp, getfacl."""

import re
from collections.abc import Iterable

from minihadoop.hdfs.client.changes import set_attributes
from minihadoop.hdfs.shell.command import Options, UsageError, command
from minihadoop.hdfs.shell.formats import permissions
from minihadoop.hdfs.shell.modes import parse_mode
from minihadoop.hdfs.shell.places import Item
from minihadoop.hdfs.shell.session import Shell

_NAME = r"[-+_./@a-zA-Z0-9]"


@command(
    "chmod", "[-R] <MODE[,MODE]... | OCTALMODE> PATH...", flags="R", least=2, dashed_operands=True
)
def chmod(shell: Shell, options: Options, operands: list[str]) -> None:
    """Change modes: to an octal one such as 640 or 1777, or by letters such as u+x,go-w.

    -R  everything below too
    """
    change = parse_mode(operands[0])

    def new_mode(item: Item) -> int:
        return change(item.status.mode, item.is_dir)

    for items in _levels(shell, options, operands[1:]):
        shell.change_each(
            (item for item in items if new_mode(item) != item.status.mode),
            lambda item: None if item.is_local else set_attributes(item.path, mode=new_mode(item)),
            lambda item: item.fs.chmod(item.path, new_mode(item)),
        )


@command("chown", "[-R] [OWNER][:[GROUP]] PATH...", flags="R", least=2)
def chown(shell: Shell, options: Options, operands: list[str]) -> None:
    """Change the owner, the group or both. Only the cluster's own user may give a file away.

    -R  everything below too
    """
    names = re.fullmatch(f"({_NAME}+)?(?::({_NAME}*))?", operands[0].strip())
    if not names:
        raise UsageError(f"'{operands[0]}' does not match expected pattern for [owner][:group].")
    if not (names[1] or names[2]):
        raise UsageError(f"'{operands[0]}' does not specify owner or group.")
    owners = {"owner": names[1], "group": names[2] or None}
    for items in _levels(shell, options, operands[1:]):
        shell.change_each(
            items,
            lambda item: None if item.is_local else set_attributes(item.path, **owners),
            lambda item: item.fs.chown(item.path, **owners),
        )


@command("chgrp", "[-R] GROUP PATH...", flags="R", least=2)
def chgrp(shell: Shell, options: Options, operands: list[str]) -> None:
    """Change the group.

    -R  everything below too
    """
    group = operands[0].strip()
    if not re.fullmatch(f"{_NAME}+", group):
        raise UsageError(f"'{group}' does not match expected pattern for group")
    chown(shell, options, [f":{group}", *operands[1:]])


@command("getfacl", "[-R] <path>", flags="R", most=1)
def getfacl(shell: Shell, options: Options, operands: list[str]) -> None:
    """Print the owner, group and mode in the form of an access control list.

    -R  everything below too
    """

    def show(item: Item) -> None:
        status = item.status
        shell.say(f"# file: {item.shown}\n# owner: {status.owner}\n# group: {status.group}")
        if status.mode & 0o1000:
            shell.say(f"# flags: --{permissions(status.mode)[-1]}")
        letters = permissions(status.mode & 0o777)
        shell.say(f"user::{letters[:3]}\ngroup::{letters[3:6]}\nother::{letters[6:]}\n")

    items = shell.items(operands)
    shell.each(shell.walk(items) if "R" in options else items, show)


def _levels(shell: Shell, options: Options, operands: list[str]) -> Iterable[list[Item]]:
    """A folder is changed before it is listed, since the change may be what allows that."""
    items = shell.items(operands)
    return shell.levels(items) if "R" in options else [items]

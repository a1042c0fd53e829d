"""Commands that make and change entries: mkdir, touch, touchz, truncate, setrep."""

import errno
import time
from collections.abc import Callable

from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.client.browsing import natural
from minihadoop.hdfs.client.changes import Change, set_attributes
from minihadoop.hdfs.shell.command import Options, UsageError, command, whole_number
from minihadoop.hdfs.shell.places import Item, Place
from minihadoop.hdfs.shell.session import Shell

_POLL_S = 0.2


@command("mkdir", "[-p] <path> ...", flags="p")
def mkdir(shell: Shell, options: Options, operands: list[str]) -> None:
    """Make folders.

    -p  also the missing folders above; one that exists is no error
    """
    parents = "p" in options

    def make(place: Place) -> None:
        if isinstance(place, Item):
            place.require_folder()
            if not parents:
                raise place.error(errno.EEXIST)
            return
        try:
            place.fs.mkdir(place.path, parents=parents, exist_ok=parents)
        except FileNotFoundError:
            raise place.parent().error(errno.ENOENT) from None

    _each_place(shell, operands, make)


@command("touchz", "<path> ...")
def touchz(shell: Shell, options: Options, operands: list[str]) -> None:
    """Make empty files. A file that exists must be empty."""

    def make(place: Place) -> None:
        if not isinstance(place, Item):
            _create(shell, place)
            return
        place.require_file()
        if place.status.size:
            raise place.error(errno.EEXIST, "Not a zero-length file")
        place.fs.set_times(place.path, mtime=time.time(), atime=time.time())

    _each_place(shell, operands, make)


@command(
    "touch",
    "[-a] [-m] [-t TIMESTAMP (yyyyMMdd:HHmmss) ] [-c] <path> ...",
    flags="a m c",
    valued="t",
)
def touch(shell: Shell, options: Options, operands: list[str]) -> None:
    """Set access and modification times to now. A missing file is made, empty.

    -a  only the access time        -t  this local time in place of now
    -m  only the modification time  -c  make no file
    """
    try:
        when = time.mktime(time.strptime(options["t"], "%Y%m%d:%H%M%S")) if "t" in options else None
    except ValueError:
        raise UsageError(
            f"Unable to parse the specified timestamp {options['t']}. "
            "The expected format is yyyyMMdd:HHmmss"
        ) from None
    both = ("a" in options) == ("m" in options)

    def update(place: Place) -> None:
        if not isinstance(place, Item):
            if "c" in options:
                return
            _create(shell, place)
        moment = time.time() if when is None else when
        place.fs.set_times(
            place.path,
            mtime=moment if both or "m" in options else None,
            atime=moment if both or "a" in options else None,
        )

    _each_place(shell, operands, update)


@command("truncate", "[-w] <length> <path> ...", flags="w", least=2)
def truncate(shell: Shell, options: Options, operands: list[str]) -> None:
    """Cut files down to <length> bytes.

    -w  has no effect: the command always waits until the file is ready
    """
    length = whole_number(operands[0], least=0, what="length")

    def cut(item: Item) -> None:
        item.require_file()
        if length > item.status.size:
            raise UsageError(
                "Cannot truncate to a larger file size. "
                f"Current size: {item.status.size}, truncate size: {length}."
            )
        item.fs.truncate(item.path, length)
        shell.say(f"Truncated {item.shown} to length: {length}")

    shell.each(shell.items(operands[1:]), cut)


@command("setrep", "[-R] [-w] <rep> <path> ...", flags="R w", least=2)
def setrep(shell: Shell, options: Options, operands: list[str]) -> None:
    """Set how many replicas a file has, or every file below a folder.

    -w  wait until it has that many
    -R  has no effect
    """
    replication = natural("Replication", whole_number(operands[0], least=1, what="replication"))
    changed: list[Item] = []

    def plan(item: Item) -> Change | None:
        return None if item.is_local else set_attributes(item.path, replication=replication)

    files = (item for item in shell.walk(shell.items(operands[1:])) if not item.is_dir)
    for item, made in shell.in_bulk(files, plan):
        with shell.reporting():
            if isinstance(item.fs, FileSystem):
                if not made:
                    item.fs.set_replication(item.path, replication)
                changed.append(item)
            shell.say(f"Replication {replication} set: {item.shown}")
    if "w" in options:
        shell.each(changed, lambda item: _await_replicas(shell, item, replication))


def _await_replicas(shell: Shell, item: Item, replication: int) -> None:
    from minihadoop.hdfs.client.admin import Admin

    def is_reached() -> bool:
        return all(len(b.nodes) == replication for b in shell.cluster.block_locations(item.path))

    shell.say(f"Waiting for {item.shown} ...", end="")
    shell.out.flush()
    with Admin(shell.cluster.config) as admin:
        while not is_reached():
            nodes = admin.report().nodes
            live = sum(node.state != "dead" and node.service == "in service" for node in nodes)
            if live < replication:
                shell.say(" not possible")
                reason = f"{replication} replicas need as many DataNodes, and {live} are live"
                raise item.error(errno.EAGAIN, reason)
            time.sleep(_POLL_S)
    shell.say(" done")


def _create(shell: Shell, place: Place) -> None:
    place.require_parent()
    with place.fs.open(place.path, "xb", **shell.layout(place)):
        pass


def _each_place(shell: Shell, operands: list[str], action: Callable[[Place], None]) -> None:
    for operand in operands:
        with shell.reporting():
            shell.each(shell.places(operand), action)

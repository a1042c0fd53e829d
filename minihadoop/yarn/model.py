"""What applications ask of YARN, and what it tells their masters."""

from collections.abc import Sequence
from enum import StrEnum
from typing import TypeAlias

from msgspec import Struct, field

from minihadoop.common.text import counted


class Resources(Struct, frozen=True, order=True, gc=False):
    cores: int
    memory_mb: int

    def __add__(self, other: "Resources") -> "Resources":
        return Resources(self.cores + other.cores, self.memory_mb + other.memory_mb)

    def __sub__(self, other: "Resources") -> "Resources":
        return Resources(self.cores - other.cores, self.memory_mb - other.memory_mb)

    def __str__(self) -> str:
        return f"{self.memory_mb} MB and {counted(self.cores, 'core')}"

    def fits_in(self, room: "Resources") -> bool:
        return self.cores <= room.cores and self.memory_mb <= room.memory_mb

    def share_of(self, total: "Resources") -> float:
        """The share of whichever resource this takes most of."""
        return max(self.cores / (total.cores or 1), self.memory_mb / (total.memory_mb or 1))


NOTHING = Resources(0, 0)


class LocalFile(Struct, frozen=True):
    """A file or folder on HDFS that a container finds in its working folder."""

    path: str
    archive: bool = False  # a zip or tar file, to be unpacked into a folder


class ContainerSpec(Struct, frozen=True, kw_only=True):
    """What to run: a `command`, or an `entry` such as "module:function", which starts warm."""

    command: Sequence[str] = ()
    entry: str | None = None
    payload: bytes = b""
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, LocalFile] = field(default_factory=dict)
    python: str | None = None  # another interpreter for `entry`
    image: str | None = None  # a Docker image
    mounts: Sequence[str] = ()  # for the image, each "source:target[:ro|rw]"


class ApplicationSpec(Struct, frozen=True):
    name: str
    master: ContainerSpec
    resources: Resources = Resources(0, 512)
    queue: str | None = None
    type: str = "YARN"
    max_attempts: int = 2
    # HDFS paths that the ResourceManager deletes however the application ends.
    cleanup: Sequence[str] = ()
    # The largest containers that it will ask for, so that it can be refused at submission.
    container_resources: Sequence[Resources] = ()
    tags: Sequence[str] = ()


class Request(Struct, frozen=True):
    """`count` containers, on `nodes` if possible, else on their racks or `racks`, else anywhere."""

    id: str
    resources: Resources
    count: int = 1
    priority: int = 0  # within the application, a lower number goes first
    nodes: Sequence[str] = ()
    racks: Sequence[str] = ()
    strict: bool = False  # only `nodes` and `racks` will do, however long that takes
    avoid: Sequence[str] = ()  # nodes to stay off, unless no other that is taking work can hold it


class Container(Struct, frozen=True):
    id: str
    node: str
    rack: str
    resources: Resources
    node_address: str = ""
    incarnation: int = 0  # of the node: it changes when the node is lost, with all that it ran


class NodeInfo(Struct, frozen=True):
    name: str
    rack: str
    capacity: Resources
    address: str = ""
    python_version: str = ""
    incarnation: int = 0


class Reason(StrEnum):
    EXITED = "EXITED"
    STOPPED = "STOPPED"
    OUT_OF_MEMORY = "OUT_OF_MEMORY"
    PREEMPTED = "PREEMPTED"
    NODE_LOST = "NODE_LOST"
    LAUNCH_FAILED = "LAUNCH_FAILED"


NO_EXIT_CODE = -1


class Granted(Struct, frozen=True):
    container: Container
    request_id: str


class Finished(Struct, frozen=True):
    """Every granted container ends with exactly one of these."""

    container: Container
    exit_code: int  # 128 + N after signal N, and NO_EXIT_CODE where none is known
    reason: Reason
    diagnostics: str = ""

    @property
    def succeeded(self) -> bool:
        return self.reason is Reason.EXITED and self.exit_code == 0

    @property
    def interrupted(self) -> bool:
        """Whether the cluster ended it, through no fault of the program."""
        return self.reason in (Reason.PREEMPTED, Reason.NODE_LOST)


class NodeLost(Struct, frozen=True):
    """The node's containers are gone, and so is whatever they left on its disk."""

    node: str


class Reclaim(Struct, frozen=True):
    """Another application is owed this container. Stop it soon, or it is preempted."""

    container: Container


Event: TypeAlias = Granted | Finished | NodeLost | Reclaim

"""What travels on the ResourceManager's two kinds of session: a node's and a master's.

A session opens with a hello that states all that the caller holds. So a dropped connection and a
restarted ResourceManager are mended in the same way, and no message needs an acknowledgement.
"""

from collections.abc import Sequence
from typing import TypeAlias

from msgspec import Struct

from minihadoop.yarn.model import (
    Container,
    ContainerSpec,
    Event,
    Finished,
    NodeInfo,
    Reason,
    Request,
)


class Started(Struct, frozen=True):
    container: Container
    pid: int  # 0 while its files are being fetched


class NodeHello(Struct, frozen=True):
    node: NodeInfo  # with the incarnation last given to this process, or 0
    running: Sequence[Started] = ()
    finished: Sequence[Finished] = ()  # kept until their application ends
    applications: Sequence[str] = ()  # those with a folder on the node


class NodeStatus(Struct, frozen=True):
    problem: str = ""
    resident_mb: int = 0


class Goodbye(Struct, frozen=True):
    pass


class NodeWelcome(Struct, frozen=True):
    incarnation: int
    # Containers that nobody wants. Their room is not counted, so they must go before any starts.
    unwanted: Sequence[str] = ()


class Launch(Struct, frozen=True):
    container: Container
    spec: ContainerSpec
    # The ResourceManager adds these. A master gets the nodes, which saves it a round trip.
    user: str = ""
    nodes: Sequence[NodeInfo] = ()


class Stop(Struct, frozen=True):
    container_id: str
    reason: Reason = Reason.STOPPED
    diagnostics: str = ""


class EndApplication(Struct, frozen=True):
    application_id: str
    cleanup: Sequence[str] = ()


class MasterHello(Struct, frozen=True):
    """It voids the master's earlier requests; those that still stand are sent again after it."""

    application_id: str
    attempt: int
    containers: Sequence[Container] = ()


class Cancel(Struct, frozen=True):
    request_id: str


class Avoid(Struct, frozen=True):
    node: str


class Progress(Struct, frozen=True):
    progress: float
    detail: bytes = b""


class MasterWelcome(Struct, frozen=True):
    nodes: Sequence[NodeInfo]


class Dismissal(Struct, frozen=True):
    reason: str


FromNode: TypeAlias = NodeHello | NodeStatus | Started | Finished | Goodbye
ToNode: TypeAlias = NodeWelcome | Launch | Stop | EndApplication
FromMaster: TypeAlias = MasterHello | Request | Cancel | Avoid | Launch | Stop | Progress
ToMaster: TypeAlias = MasterWelcome | Event | Dismissal

"""YARN for programs: submit and follow applications, and write their masters."""

from minihadoop.yarn.client.client import Application, YarnClient
from minihadoop.yarn.client.container import ThisContainer, this_container
from minihadoop.yarn.client.logs import LogChunk
from minihadoop.yarn.client.master import ApplicationMaster
from minihadoop.yarn.errors import ApplicationNotFound, Deposed, NodeNotFound
from minihadoop.yarn.model import (
    ApplicationSpec,
    Container,
    ContainerSpec,
    Event,
    Finished,
    Granted,
    LocalFile,
    NodeInfo,
    NodeLost,
    Reason,
    Reclaim,
    Request,
    Resources,
)
from minihadoop.yarn.reports import (
    ApplicationReport,
    AttemptReport,
    ClusterReport,
    ContainerReport,
    FinalStatus,
    LogFile,
    NodeReport,
    NodeState,
    QueueReport,
    State,
)

__all__ = [
    "Application",
    "ApplicationMaster",
    "ApplicationNotFound",
    "ApplicationReport",
    "ApplicationSpec",
    "AttemptReport",
    "ClusterReport",
    "Container",
    "ContainerReport",
    "ContainerSpec",
    "Deposed",
    "Event",
    "FinalStatus",
    "Finished",
    "Granted",
    "LocalFile",
    "LogChunk",
    "LogFile",
    "NodeInfo",
    "NodeLost",
    "NodeNotFound",
    "NodeReport",
    "NodeState",
    "QueueReport",
    "Reason",
    "Reclaim",
    "Request",
    "Resources",
    "State",
    "ThisContainer",
    "YarnClient",
    "this_container",
]

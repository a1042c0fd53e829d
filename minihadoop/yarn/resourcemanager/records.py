"""What the ResourceManager journals. A checkpoint is the same records, one for each thing.

Containers are not here: nodes and masters state theirs when they reconnect.
"""

from typing import TypeAlias

import msgspec

from minihadoop.common.journal import JournalError
from minihadoop.yarn.model import ApplicationSpec, NodeInfo
from minihadoop.yarn.reports import ApplicationReport, NodeState

VERSION = 1


class Epoch(msgspec.Struct, tag="epoch"):
    """One start of the ResourceManager."""

    number: int
    start_ms: int


class NodeSaved(msgspec.Struct, tag="node"):
    info: NodeInfo
    draining: bool
    gone: NodeState | None


class Submitted(msgspec.Struct, tag="submitted"):
    id: str
    call_id: str
    spec: ApplicationSpec


class ApplicationSaved(msgspec.Struct, tag="application"):
    report: ApplicationReport
    failures: int


class CleanedUp(msgspec.Struct, tag="cleaned"):
    id: str


Record: TypeAlias = Epoch | NodeSaved | Submitted | ApplicationSaved | CleanedUp

_DECODER: "msgspec.msgpack.Decoder[Record]" = msgspec.msgpack.Decoder(Record)


def encode(record: Record) -> bytes:
    return bytes([VERSION]) + msgspec.msgpack.encode(record)


def decode(entry: bytes) -> Record:
    if entry[0] != VERSION:
        raise JournalError(
            f"The ResourceManager's journal has format version {entry[0]}, and this release "
            f"reads version {VERSION}. Upgrade minihadoop."
        )
    return _DECODER.decode(entry[1:])

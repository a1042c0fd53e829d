"""How far apart two nodes are."""

from enum import IntEnum
from typing import Protocol


class Placed(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def rack(self) -> str: ...


class Distance(IntEnum):
    SAME_NODE = 0
    SAME_RACK = 1
    OFF_RACK = 2


def distance(here: Placed | None, there: Placed) -> Distance:
    """A caller that is on no node is equally far from all."""
    if here and here.name == there.name:
        return Distance.SAME_NODE
    return Distance.SAME_RACK if here and here.rack == there.rack else Distance.OFF_RACK

"""What reducers are told of finished maps."""

from collections.abc import Iterable
from typing import NamedTuple

from minihadoop.proto.mapreduce_pb2 import AttemptRecord, MapOutput, WorkerOrder


class Output(NamedTuple):
    place: MapOutput
    empty_partitions: int  # as bits. A map that an earlier master ran has none set.

    @classmethod
    def of(cls, winner: AttemptRecord, empty_partitions: bytes) -> "Output":
        place = MapOutput(
            index=winner.index, attempt=winner.id, node=winner.node, address=winner.node_address
        )
        return cls(place, int.from_bytes(empty_partitions, "little"))


def announce(outputs: Iterable[Output], reducer: int) -> WorkerOrder:
    """With many reducers most maps have nothing for each, and need not be asked."""
    bit, filled, empty = 1 << reducer, [], []
    for place, empty_partitions in outputs:
        if empty_partitions & bit:
            empty.append(place.index)
        else:
            filled.append(place)
    return WorkerOrder(outputs=filled, empty_maps=empty)

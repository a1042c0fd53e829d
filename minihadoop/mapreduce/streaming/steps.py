"""The steps of a Streaming job. They only describe their work, so a submitter loads no Arrow."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from minihadoop.mapreduce.api import Operator, batch
from minihadoop.mapreduce.context import Context

if TYPE_CHECKING:
    from minihadoop.mapreduce.records.batch import Batch
    from minihadoop.mapreduce.records.groups import Groups


@dataclass(frozen=True)
class Command:
    role: str  # mapper, combiner or reducer
    words: list[str]
    # From mapreduce.map.env or its kin, in which $NAME is expanded, and from -cmdenv.
    task_env: Mapping[str, str] = field(default_factory=dict)
    own_env: Mapping[str, str] = field(default_factory=dict)
    may_exit_nonzero: bool = False
    # The Docker image that the command runs in. The task around it stays on the node.
    image: str | None = None
    mounts: Sequence[str] = ()
    # The submitter's PATH, when the cluster is on its machine. It goes before the node's, so that
    # a script finds the Python, and the `hadoop`, that it finds in its author's terminal.
    path: str = ""


@dataclass(frozen=True)
class Cut:
    """Where a line that a command prints is divided into key and value."""

    separator: bytes = b"\t"
    key_fields: int = 1


@dataclass(frozen=True)
class Piped(Operator):
    """Writes records to a command as lines, and reads records from the lines that it prints."""

    command: Command
    input_separator: bytes | None  # between key and value; None leaves the key out
    cut: Cut
    # For a combiner, whose output must have the mapper's keys although it is printed as a
    # reducer's.
    mappers_cut: Cut | None = None

    def map(self, batches: Iterator["Batch"], context: Context) -> Iterator["Batch"]:
        from minihadoop.mapreduce.streaming.piping import pipe_map

        return pipe_map(self, batches, context)

    def reduce(self, slices: Iterator["Groups"], context: Context) -> Iterator["Batch"]:
        from minihadoop.mapreduce.streaming.piping import pipe_reduce

        return pipe_reduce(self, slices, context)


@dataclass(frozen=True)
class Aggregate(Operator):
    """`-reducer aggregate`, and its combiner."""

    is_final: bool

    def reduce(self, slices: Iterator["Groups"], context: Context) -> Iterator["Batch"]:
        from minihadoop.mapreduce.streaming import aggregate

        return aggregate.reduce(slices) if self.is_final else aggregate.combine(slices)


@batch
def offset_partitions(offsets: Any, count: int) -> Any:
    """Hadoop's partitioner, for keys that are the offsets of lines."""
    return (offsets.to_numpy() & 0x7FFFFFFF) % count

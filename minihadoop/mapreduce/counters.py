"""A job's counters, under Hadoop's names."""

from collections import Counter as Tally
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum

from minihadoop.common.text import printable
from minihadoop.proto.mapreduce_pb2 import Counter

CounterKey = tuple[str, str]

MAX_COUNTERS = 1000
MAX_NAME_LENGTH = 100
_LIMIT = 2**63 - 1  # where a counter stops

_FILE_SYSTEM = "org.apache.hadoop.mapreduce.FileSystemCounter"
_JOB = "org.apache.hadoop.mapreduce.JobCounter"
_TASK = "org.apache.hadoop.mapreduce.TaskCounter"
_GROUP_TITLES = {
    _FILE_SYSTEM: "File System Counters",
    _JOB: "Job Counters",
    _TASK: "Map-Reduce Framework",
}


class Standard(Enum):
    """The counters that the framework keeps: each one's group and title."""

    HDFS_BYTES_READ = _FILE_SYSTEM, "HDFS: Number of bytes read"
    HDFS_BYTES_WRITTEN = _FILE_SYSTEM, "HDFS: Number of bytes written"

    NUM_FAILED_MAPS = _JOB, "Failed map tasks"
    NUM_FAILED_REDUCES = _JOB, "Failed reduce tasks"
    NUM_KILLED_MAPS = _JOB, "Killed map tasks"
    NUM_KILLED_REDUCES = _JOB, "Killed reduce tasks"
    TOTAL_LAUNCHED_MAPS = _JOB, "Launched map tasks"
    TOTAL_LAUNCHED_REDUCES = _JOB, "Launched reduce tasks"
    OTHER_LOCAL_MAPS = _JOB, "Other local map tasks"
    DATA_LOCAL_MAPS = _JOB, "Data-local map tasks"
    RACK_LOCAL_MAPS = _JOB, "Rack-local map tasks"
    MILLIS_MAPS = _JOB, "Total time spent by all map tasks (ms)"
    MILLIS_REDUCES = _JOB, "Total time spent by all reduce tasks (ms)"

    MAP_INPUT_RECORDS = _TASK, "Map input records"
    MAP_OUTPUT_RECORDS = _TASK, "Map output records"
    MAP_OUTPUT_BYTES = _TASK, "Map output bytes"
    MAP_OUTPUT_MATERIALIZED_BYTES = _TASK, "Map output materialized bytes"
    COMBINE_INPUT_RECORDS = _TASK, "Combine input records"
    COMBINE_OUTPUT_RECORDS = _TASK, "Combine output records"
    REDUCE_INPUT_GROUPS = _TASK, "Reduce input groups"
    REDUCE_SHUFFLE_BYTES = _TASK, "Reduce shuffle bytes"
    REDUCE_INPUT_RECORDS = _TASK, "Reduce input records"
    REDUCE_OUTPUT_RECORDS = _TASK, "Reduce output records"
    SPILLED_RECORDS = _TASK, "Spilled Records"
    SHUFFLED_MAPS = _TASK, "Shuffled Maps"
    FAILED_SHUFFLE = _TASK, "Failed Shuffles"
    CPU_MILLISECONDS = _TASK, "CPU time spent (ms)"

    def __init__(self, group: str, title: str) -> None:
        self.key: CounterKey = group, self.name
        self.title = title


_STANDARD = {counter.key: counter for counter in Standard}


def tally_of(counters: Iterable[Counter]) -> Tally[CounterKey]:
    return Tally({(counter.group, counter.name): counter.value for counter in counters})


def messages_of(tally: Mapping[CounterKey, int]) -> list[Counter]:
    return [
        Counter(
            group=printable(group), name=printable(name), value=min(max(value, -_LIMIT), _LIMIT)
        )
        for (group, name), value in tally.items()
    ]


class Counters(Mapping[str, int]):
    """Totals by name: `"MAP_INPUT_RECORDS"`, `"Map input records"` or `("group", "name")`.

    Iterating gives the standard counters by name and the job's own as `group.name`. `str` gives
    the block that Hadoop prints.
    """

    def __init__(self, counters: Iterable[Counter] = ()) -> None:
        tally = tally_of(counters)
        order = [key for key in _STANDARD if key in tally] + sorted(tally.keys() - _STANDARD.keys())
        self._values = {key: tally[key] for key in order}

    def __getitem__(self, wanted: str | CounterKey) -> int:
        for key in (*self._values, *_STANDARD):
            group, title = _titles(key)
            if wanted in (key, (group, title), (group, key[1]), key[1], title, ".".join(key)):
                return self._values.get(key, 0)
        raise KeyError(wanted)

    def __iter__(self) -> Iterator[str]:
        return (key[1] if key in _STANDARD else ".".join(key) for key in self._values)

    def __len__(self) -> int:
        return len(self._values)

    def groups(self) -> dict[str, dict[str, int]]:
        """The values by the titles of their group and their own."""
        grouped: dict[str, dict[str, int]] = {}
        for key, value in self._values.items():
            group, title = _titles(key)
            grouped.setdefault(group, {})[title] = value
        return grouped

    def __str__(self) -> str:
        lines = [f"Counters: {len(self)}"]
        for group, values in self.groups().items():
            lines += [f"\t{group}", *(f"\t\t{title}={value}" for title, value in values.items())]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"Counters({dict(self)})"


def _titles(key: CounterKey) -> tuple[str, str]:
    return (_GROUP_TITLES[key[0]], _STANDARD[key].title) if key in _STANDARD else key

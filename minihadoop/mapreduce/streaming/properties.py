"""A job's Hadoop properties, under their old names and their new ones."""

import re
from collections.abc import Iterable, Iterator, Mapping

from minihadoop.mapreduce.errors import InvalidJob

_INPUT, _OUTPUT = "mapreduce.input.fileinputformat", "mapreduce.output.fileoutputformat"
NEW_NAMES = {
    "fs.default.name": "fs.defaultFS",
    "dfs.block.size": "dfs.blocksize",
    "user.name": "mapreduce.job.user.name",
    "io.sort.mb": "mapreduce.task.io.sort.mb",
    "io.sort.factor": "mapreduce.task.io.sort.factor",
    "key.value.separator.in.input.line": "mapreduce.input.keyvaluelinerecordreader.key.value.separator",  # noqa: E501
    "map.input.file": "mapreduce.map.input.file",
    "map.input.length": "mapreduce.map.input.length",
    "map.input.start": "mapreduce.map.input.start",
    "map.output.key.field.separator": "mapreduce.map.output.key.field.separator",
    "mapred.cache.archives": "mapreduce.job.cache.archives",
    "mapred.cache.files": "mapreduce.job.cache.files",
    "mapred.combiner.group.comparator.class": "mapreduce.job.combiner.group.comparator.class",
    "mapred.compress.map.output": "mapreduce.map.output.compress",
    "mapred.input.dir": f"{_INPUT}.inputdir",
    "mapred.input.dir.recursive": f"{_INPUT}.input.dir.recursive",
    "mapred.input.pathFilter.class": "mapreduce.input.pathFilter.class",
    "mapred.job.id": "mapreduce.job.id",
    "mapred.job.map.memory.mb": "mapreduce.map.memory.mb",
    "mapred.job.name": "mapreduce.job.name",
    "mapred.job.priority": "mapreduce.job.priority",
    "mapred.job.queue.name": "mapreduce.job.queuename",
    "mapred.job.reduce.memory.mb": "mapreduce.reduce.memory.mb",
    "mapred.line.input.format.linespermap": "mapreduce.input.lineinputformat.linespermap",
    "mapred.linerecordreader.maxlength": "mapreduce.input.linerecordreader.line.maxlength",
    "mapred.map.child.env": "mapreduce.map.env",
    "mapred.map.max.attempts": "mapreduce.map.maxattempts",
    "mapred.map.output.compression.codec": "mapreduce.map.output.compress.codec",
    "mapred.map.tasks": "mapreduce.job.maps",
    "mapred.map.tasks.speculative.execution": "mapreduce.map.speculative",
    "mapred.max.map.failures.percent": "mapreduce.map.failures.maxpercent",
    "mapred.max.reduce.failures.percent": "mapreduce.reduce.failures.maxpercent",
    "mapred.max.split.size": f"{_INPUT}.split.maxsize",
    "mapred.max.tracker.failures": "mapreduce.job.maxtaskfailures.per.tracker",
    "mapred.min.split.size": f"{_INPUT}.split.minsize",
    "mapred.output.compress": f"{_OUTPUT}.compress",
    "mapred.output.compression.codec": f"{_OUTPUT}.compress.codec",
    "mapred.output.compression.type": f"{_OUTPUT}.compress.type",
    "mapred.output.dir": f"{_OUTPUT}.outputdir",
    "mapred.output.key.comparator.class": "mapreduce.job.output.key.comparator.class",
    "mapred.output.value.groupfn.class": "mapreduce.job.output.group.comparator.class",
    "mapred.reduce.child.env": "mapreduce.reduce.env",
    "mapred.reduce.max.attempts": "mapreduce.reduce.maxattempts",
    "mapred.reduce.slowstart.completed.maps": "mapreduce.job.reduce.slowstart.completedmaps",
    "mapred.reduce.tasks": "mapreduce.job.reduces",
    "mapred.reduce.tasks.speculative.execution": "mapreduce.reduce.speculative",
    "mapred.skip.map.max.skip.records": "mapreduce.map.skip.maxrecords",
    "mapred.skip.reduce.max.skip.groups": "mapreduce.reduce.skip.maxgroups",
    "mapred.task.id": "mapreduce.task.attempt.id",
    "mapred.task.is.map": "mapreduce.task.ismap",
    "mapred.task.partition": "mapreduce.task.partition",
    "mapred.task.timeout": "mapreduce.task.timeout",
    "mapred.text.key.comparator.options": "mapreduce.partition.keycomparator.options",
    "mapred.text.key.partitioner.options": "mapreduce.partition.keypartitioner.options",
    "mapred.textoutputformat.separator": "mapreduce.output.textoutputformat.separator",
    "mapred.tip.id": "mapreduce.task.id",
}


class Properties(Mapping[str, str]):
    """Held by their new names. As in Hadoop, an empty value counts as none."""

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        values = {NEW_NAMES.get(name.strip(), name.strip()): value for name, value in pairs}
        self._values = {name: value for name, value in values.items() if value}

    def __getitem__(self, name: str) -> str:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def flag(self, name: str, default: bool) -> bool:
        value = self.get(name, str(default)).strip().lower()
        if value not in ("true", "false"):
            raise self.refusal(name, "it must be true or false")
        return value == "true"

    def whole(self, name: str, default: int, *, least: int = 0) -> int:
        if name not in self:
            return default
        if not re.fullmatch(r"\s*[+-]?[0-9]{1,19}\s*", self[name]) or int(self[name]) < least:
            raise self.refusal(name, f"it must be a whole number, {least} or more")
        return int(self[name])

    def fraction(self, name: str) -> float:
        if not re.fullmatch(r"\s*(0?\.[0-9]+|0\.?|1(\.0*)?)[fd]?\s*", self[name]):
            raise self.refusal(name, "it must be a number from 0 to 1")
        return float(self[name].strip().rstrip("fd"))

    def class_name(self, name: str, default: str = "") -> str:
        return simple_name(self.get(name, default))

    def refusal(self, name: str, reason: str) -> InvalidJob:
        return InvalidJob(f"Cannot run a job with {name}={self[name]!r}: {reason}.")

    def as_environment(self) -> dict[str, str]:
        """Every property by both of its names, with `_` for all but letters and digits."""
        old = {old: self[new] for old, new in NEW_NAMES.items() if new in self}
        return {re.sub("[^0-9A-Za-z]", "_", k): v for k, v in (self._values | old).items()}


def simple_name(java_class: str) -> str:
    """A class of Hadoop's without its package, since most are in two. Others stay whole."""
    name = java_class.strip()
    return name.rpartition(".")[2] if name.startswith("org.apache.hadoop.") else name

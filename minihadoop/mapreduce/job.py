"""A MapReduce job, as its author describes it."""

import builtins
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any

from minihadoop.mapreduce import formats, steps
from minihadoop.mapreduce.api import Mapper, Operator, Reducer
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats import InputFormat, OutputFormat

if TYPE_CHECKING:
    from minihadoop.common.config import Config
    from minihadoop.mapreduce.client.running import JobResult, RunningJob

MapStep = Callable[..., Any] | Mapper | Operator
ReduceStep = Callable[..., Any] | Reducer | Operator
HdfsPath = str | PathLike[str]

MAX_REDUCERS = 10_000

_PYTHON_BUILTINS = {
    builtins.sum: steps.sum,
    builtins.len: steps.count,
    builtins.min: steps.min,
    builtins.max: steps.max,
}


@dataclass(frozen=True)
class Input:
    """Files that need a mapper or a format of their own, as the sides of a join do."""

    path: HdfsPath
    mapper: MapStep | Sequence[MapStep] | None = None
    format: InputFormat | str | None = None


Inputs = HdfsPath | Input | Sequence[HdfsPath | Input]


@dataclass(frozen=True)
class Job:
    """The steps of a job and what they need. docs/jobs.md describes each field."""

    mapper: MapStep | Sequence[MapStep] = steps.identity
    reducer: ReduceStep | None = None
    _: KW_ONLY
    combiner: ReduceStep | None = None
    reducers: int = 1

    partitioner: Callable[[Any, int], Any] | None = None
    group_key: Callable[[Any], Any] | None = None
    sort_key: Callable[[Any], Any] | None = None
    total_order: bool = False

    input_format: InputFormat | str = "text"
    recursive: bool = False
    split_size: int | None = None
    pack_small_files: bool = True
    output_format: OutputFormat | str = "text"
    named_outputs: Mapping[str, OutputFormat | str] = field(default_factory=dict)
    part_name: str = "part-{kind}-{index:05d}"
    empty_parts: bool = True

    settings: Mapping[str, Any] = field(default_factory=dict)
    files: Sequence[str | PathLike[str]] = ()
    archives: Sequence[str | PathLike[str]] = ()
    packages: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    python: str | None = None
    image: str | None = None

    name: str | None = None
    queue: str | None = None
    cores: int = 1
    memory_mb: int | None = None
    tuning: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for role, step in self.functions():
            if not callable(step) and not isinstance(step, Mapper | Reducer | Operator):
                raise InvalidJob(f"The {role} must be a function or a class, not {step!r:.80}.")
        for name in ("files", "archives", "packages"):
            if isinstance(getattr(self, name), str | PathLike):
                object.__setattr__(self, name, [getattr(self, name)])
        if not isinstance(self.reducers, int) or not 0 <= self.reducers <= MAX_REDUCERS:
            raise InvalidJob(f"reducers must be from 0 to {MAX_REDUCERS}, not {self.reducers!r}.")
        for name in ("cores", "memory_mb", "split_size"):
            if (value := getattr(self, name)) is not None and not (
                type(value) is int and value > 0
            ):
                raise InvalidJob(f"{name} must be a whole number above 0, not {value!r}.")
        if not self.reducers:
            for name in (
                "reducer",
                "combiner",
                "partitioner",
                "group_key",
                "sort_key",
                "total_order",
            ):
                if getattr(self, name):
                    raise InvalidJob(f"With reducers=0 the {name} would be ignored. Remove one.")
        if self.total_order and (self.partitioner or self.group_key):
            raise InvalidJob("total_order chooses the partitions: drop partitioner and group_key.")
        formats.named(self.input_format, formats.INPUT_FORMATS)
        for choice in (self.output_format, *self.named_outputs.values()):
            formats.named(choice, formats.OUTPUT_FORMATS)

    def run(
        self,
        inputs: Inputs,
        output: HdfsPath,
        *,
        inline: bool = False,
        config: "Config | None" = None,
    ) -> "JobResult":
        """Run the job to its end; Ctrl-C kills it. Raises JobFailed unless it succeeds.

        With `inline`, the steps run in this process, where a debugger can follow them.
        """
        if inline:
            from minihadoop.mapreduce.inline import run_inline

            return run_inline(self, inputs, output, config)
        from minihadoop.mapreduce.client.submission import run

        return run(self, inputs, output, config)

    def submit(
        self, inputs: Inputs, output: HdfsPath, *, config: "Config | None" = None
    ) -> "RunningJob":
        """Start the job and return. It goes on whatever becomes of this process."""
        from minihadoop.mapreduce.client.submission import submit

        return submit(self, inputs, output, config)

    def functions(self) -> list[tuple[str, Any]]:
        """Every step that the job has, with its role."""
        others = ("combiner", "reducer", "partitioner", "group_key", "sort_key")
        return [("mapper", mapper) for mapper in chain_of(self.mapper)] + [
            (role, getattr(self, role)) for role in others if getattr(self, role) is not None
        ]

    def reduce_steps(self) -> tuple[ReduceStep | None, ReduceStep]:
        """The combiner and the reducer that really run."""
        combiner, reducer = _step(self.combiner), _step(self.reducer) or steps.identity
        if any(reducer is each for each in steps.AGGREGATES) and combiner in (None, reducer):
            return reducer, steps.AGGREGATES[reducer]
        return combiner, reducer


def chain_of(mapper: MapStep | Sequence[MapStep]) -> list[MapStep]:
    return list(mapper) if isinstance(mapper, list | tuple) else [mapper]  # type: ignore[list-item]


def _step(step: Any) -> Any:
    return next((ours for theirs, ours in _PYTHON_BUILTINS.items() if step is theirs), step)

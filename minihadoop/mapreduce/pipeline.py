"""Several jobs as one piece of work."""

import os
import secrets
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from graphlib import CycleError, TopologicalSorter

from minihadoop.common.config import Config, load_config
from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.client.glob import escape, expand_braces, name_pattern, split_paths
from minihadoop.mapreduce.client.inputs import matches_of, sources_of
from minihadoop.mapreduce.client.running import JobResult, RunningJob
from minihadoop.mapreduce.client.side_files import hdfs_location
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.job import HdfsPath, Inputs, Job
from minihadoop.mapreduce.output import refuse_existing

MAX_JOBS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class _Stage:
    job: Job
    inputs: Inputs
    output: str
    is_temporary: bool


# For each stage, those whose output it reads.
_Needs = dict[_Stage, set[_Stage]]
_Wait = Callable[[RunningJob], JobResult]


class Pipeline:
    """Jobs that run in the order that their inputs and outputs imply, side by side if they can."""

    def __init__(self) -> None:
        self._scratch = scratch_path()
        self._stages: list[_Stage] = []

    def add(self, job: Job, inputs: Inputs, output: HdfsPath | None = None) -> str:
        """Returns the output, for later jobs to read. If none is named, it is a temporary one."""
        path = f"{self._scratch}/{len(self._stages)}" if output is None else os.fspath(output)
        self._stages.append(_Stage(job, inputs, path, is_temporary=output is None))
        return path

    def run(self, *, inline: bool = False, config: Config | None = None) -> list[JobResult]:
        """The results, in the order of `add`. A failure or Ctrl-C kills every running job."""
        config = config or load_config()
        with FileSystem(config) as fs, scratch_folder(fs, self._scratch):
            needs = _plan(fs, self._stages)
            results: dict[_Stage, JobResult] = {}
            quiet = inline or not sys.stderr.isatty()
            with _way_of_waiting(quiet=quiet) as waiting, _Runner(config, waiting) as runner:
                for stage, result in _inline(needs, config) if inline else runner.run(needs):
                    results[stage] = result
                    wanted = {each for s in needs.keys() - results.keys() for each in needs[s]}
                    for used in needs[stage] - wanted:
                        if used.is_temporary:
                            fs.delete(used.output, recursive=True)
        return [results[stage] for stage in self._stages]


def scratch_path() -> str:
    return f"/tmp/minihadoop-pipeline-{secrets.token_hex(6)}"


@contextmanager
def scratch_folder(fs: FileSystem, path: str | None = None) -> Iterator[str]:
    """A private folder on HDFS for what lies between jobs. It goes however the block ends."""
    path = path or scratch_path()
    fs.mkdir(path, parents=True, permission=0o700)
    try:
        yield path
    finally:
        fs.delete(path, recursive=True, missing_ok=True)


def _plan(fs: FileSystem, stages: Sequence[_Stage]) -> _Needs:
    """Finds whatever can be found wrong before the first job starts."""
    outputs = {stage: fs.resolve(stage.output) for stage in stages}
    needs: _Needs = {stage: set() for stage in stages}
    for stage, output in outputs.items():
        refuse_existing(fs, output)
        for other in stages:
            if other is not stage and f"{outputs[other]}/".startswith(f"{output}/"):
                raise InvalidJob(f"Two jobs write into {output}. Give each a folder of its own.")
        for pattern in _read_by(stage):
            makers = {each for each in stages if _overlap(fs, pattern, outputs[each])} - {stage}
            if not makers:
                matches_of(fs, pattern, hidden_too=True)
            needs[stage] |= makers
    for stage in stages:
        if stage.is_temporary and not any(stage in each for each in needs.values()):
            raise InvalidJob(
                f"Job {stages.index(stage) + 1} of the pipeline has no output, and no other job "
                "reads what it makes. Name its output in `add`."
            )
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        circle = " -> ".join(outputs[stage] for stage in error.args[1])
        raise InvalidJob(
            f"These outputs are each made from the one before, so no job can start: {circle}."
        ) from None
    return needs


def _read_by(stage: _Stage) -> Iterator[str]:
    """Patterns for the stage's inputs, and for those of its side files that are on HDFS."""
    for source in sources_of(stage.job, stage.inputs):
        yield from split_paths(source.path)
    for entry in (*stage.job.files, *stage.job.archives):
        if location := hdfs_location(entry):
            yield escape(location)


def _overlap(fs: FileSystem, pattern: str, folder: str) -> bool:
    """Whether the pattern could name the folder, something in it, or a folder that holds it."""
    names = folder.split("/")
    return any(
        all(
            name_pattern(part).fullmatch(name)
            for part, name in zip(fs.resolve(choice).rstrip("/").split("/"), names, strict=False)
        )
        for choice in expand_braces(pattern)
    )


def _inline(needs: _Needs, config: Config) -> Iterator[tuple[_Stage, JobResult]]:
    for stage in TopologicalSorter(needs).static_order():
        yield stage, stage.job.run(stage.inputs, stage.output, inline=True, config=config)


class _Runner(ThreadPoolExecutor):
    """Submits and awaits each job on a thread, where Ctrl-C cannot cut a submission in two."""

    def __init__(self, config: Config, waiting: _Wait) -> None:
        super().__init__(MAX_JOBS_AT_ONCE, "pipeline")
        self._config = config
        self._wait = waiting
        self._lock = threading.Lock()
        self._running: set[RunningJob] = set()
        self._stopping = False

    def run(self, needs: _Needs) -> Iterator[tuple[_Stage, JobResult]]:
        """Each result as it comes."""
        order = TopologicalSorter(needs)
        order.prepare()
        started: dict[Future[JobResult], _Stage] = {}
        while order.is_active():
            started |= {self.submit(self._run_stage, stage): stage for stage in order.get_ready()}
            for future in wait(started, return_when=FIRST_COMPLETED).done:
                stage, result = started.pop(future), future.result()
                order.done(stage)
                yield stage, result

    def __exit__(self, *error: object) -> None:
        self.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._stopping = True
            running = list(self._running)
        for job in running:
            job.kill()
        self.shutdown()

    def _run_stage(self, stage: _Stage) -> JobResult:
        job = stage.job.submit(stage.inputs, stage.output, config=self._config)
        with self._lock:
            self._running.add(job)
            is_late = self._stopping
        if is_late:
            job.kill()
        result = self._wait(job)
        with self._lock:
            self._running.discard(job)
        return result


@contextmanager
def _way_of_waiting(*, quiet: bool) -> Iterator[_Wait]:
    if quiet:
        yield RunningJob.wait
        return
    from minihadoop.mapreduce.client.display import progress_bars, wait_on_one_bar

    with progress_bars() as bars:
        yield partial(wait_on_one_bar, bars=bars)

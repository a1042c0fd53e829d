"""Running a job in the caller's own process, one task after another, for the debugger.

It is the engine that the cluster runs, and reads and writes HDFS as usual; only YARN is left out.
"""

import os
import shutil
import tempfile
import time
from collections import Counter as Tally
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from unittest import mock

from minihadoop.common.config import Config, load_config
from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce.client.inputs import sources_of
from minihadoop.mapreduce.client.running import JobResult
from minihadoop.mapreduce.client.side_files import side_files
from minihadoop.mapreduce.client.specs import make_spec
from minihadoop.mapreduce.counters import CounterKey, Counters, messages_of
from minihadoop.mapreduce.job import HdfsPath, Inputs, Job
from minihadoop.mapreduce.output import OutputFolder
from minihadoop.mapreduce.program import Program
from minihadoop.mapreduce.shuffle.fetcher import Fetcher
from minihadoop.mapreduce.spec import PYTHON_VERSION, Code
from minihadoop.mapreduce.splits import plan_splits
from minihadoop.mapreduce.tasks.attempt import Attempt, Site
from minihadoop.mapreduce.tasks.budget import Budget
from minihadoop.mapreduce.tasks.sampling import sample_cuts
from minihadoop.proto.mapreduce_pb2 import Assignment, MapOutput, WorkerOrder

_JOB_ID = "job_inline"
_NODE = "inline"


def run_inline(job: Job, inputs: Inputs, output: HdfsPath, config: Config | None) -> JobResult:
    config = config or load_config()
    with ExitStack() as stack:
        fs = stack.enter_context(FileSystem(config))
        program = Program(job, sources_of(job, inputs))
        spec = make_spec(program, Code(b"", PYTHON_VERSION, {}, []), output, fs, config, ())
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(_task_surroundings(job, fs, scratch / "work"))
        fetcher = Fetcher(config, _JOB_ID, _NODE, scratch)
        budget = Budget.of(spec.memory_mb, spec.tuning)
        site = Site(_JOB_ID, fs, scratch, fetcher, budget, job.reducers)
        splits = plan_splits(spec)
        folder = OutputFolder(fs, spec.output, spec.temporary)
        counters: Tally[CounterKey] = Tally()
        files: list[tuple[str, str]] = []
        outputs: list[MapOutput] = []

        def run(name: str, assignment: Assignment) -> None:
            assignment.attempt = f"attempt_inline_{name}_{assignment.index:06d}_0"
            assignment.work_folder, assignment.maps = folder.work_folder, len(splits)
            attempt = Attempt(site, assignment)
            if assignment.is_map:
                outputs.append(
                    MapOutput(index=assignment.index, attempt=assignment.attempt, node=_NODE)
                )
            else:
                attempt.inbox.put(WorkerOrder(outputs=outputs))
            success = attempt.run(program, _never_lost)
            files.extend((assignment.attempt, file) for file in success.files)
            counters.update(attempt.context.counters)

        folder.claim()
        try:
            cuts = sample_cuts(program, spec, fs, _JOB_ID)
            for index, split in enumerate(splits):
                run("m", Assignment(is_map=True, index=index, pieces=split.pieces, cuts=cuts))
            for index in range(job.reducers):
                run("r", Assignment(index=index))
            folder.commit(files)
        except BaseException:
            folder.abandon(job_has_ended=True)
            raise
    return JobResult(
        id=_JOB_ID,
        name=spec.name,
        output=spec.output,
        elapsed_s=time.time() - spec.submitted_at,
        maps=len(splits),
        reducers=job.reducers,
        counters=Counters(messages_of(counters)),
    )


def _never_lost(map_attempts: list[str]) -> None:
    if map_attempts:
        raise OSError(f"The temporary files of {map_attempts[0]} have gone.")


@contextmanager
def _task_surroundings(job: Job, fs: FileSystem, folder: Path) -> Iterator[None]:
    """The environment, and the working folder with its side files, that a container would have."""
    folder.mkdir()
    for file in side_files(fs, job.files):
        if file.is_local:
            (folder / file.name).symlink_to(file.path)
        else:
            fs.get(file.path, folder / file.name)
    for archive in side_files(fs, job.archives):
        local = archive.path if archive.is_local else folder.parent / os.path.basename(archive.path)
        if not archive.is_local:
            fs.get(archive.path, local)
        shutil.unpack_archive(local, folder / archive.name)
    with mock.patch.dict(os.environ, job.env), chdir(folder if job.files or job.archives else "."):
        yield

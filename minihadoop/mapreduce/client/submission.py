"""Handing a job to the cluster."""

import sys
from contextlib import ExitStack

from minihadoop.common.config import Config, load_config
from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce.client.inputs import sources_of
from minihadoop.mapreduce.client.modules import pack_code
from minihadoop.mapreduce.client.running import JobResult, RunningJob
from minihadoop.mapreduce.client.side_files import side_files
from minihadoop.mapreduce.client.specs import STAGING_ROOT, make_spec
from minihadoop.mapreduce.containers import master_container
from minihadoop.mapreduce.job import HdfsPath, Inputs, Job
from minihadoop.mapreduce.output import OutputFolder
from minihadoop.mapreduce.program import Program
from minihadoop.mapreduce.spec import APPLICATION_TYPE, SPEC_FILE
from minihadoop.yarn.client import ApplicationSpec, Resources, YarnClient

_MAX_PAYLOAD = 256 << 10


def run(job: Job, inputs: Inputs, output: HdfsPath, config: Config | None) -> JobResult:
    with submit(job, inputs, output, config) as running:
        if not sys.stderr.isatty():
            return running.wait()
        from minihadoop.mapreduce.client.display import wait_showing_progress

        return wait_showing_progress(running)


def submit(job: Job, inputs: Inputs, output: HdfsPath, config: Config | None) -> RunningJob:
    config = config or load_config()
    fs, yarn = FileSystem(config), YarnClient(config)
    program = Program(job, sources_of(job, inputs))
    code = pack_code(program, same_machine=config.is_local)
    spec = make_spec(program, code, output, fs, config, yarn.nodes(running_only=True))
    files, archives = side_files(fs, job.files), side_files(fs, job.archives)
    staging, folder = spec.launch.staging, OutputFolder(fs, spec.output, spec.temporary)

    folder.claim()
    with ExitStack() as undo:
        undo.callback(folder.abandon, job_has_ended=True)
        undo.callback(fs.delete, staging, recursive=True, missing_ok=True)
        payload = spec.encode()
        if files or archives or len(payload) > _MAX_PAYLOAD:
            _make_staging(fs, staging)
            spec.launch.files = {file.name: file.stage(fs, staging) for file in files}
            spec.launch.archives = {file.name: file.stage(fs, staging) for file in archives}
            payload = spec.encode()
        if len(payload) > _MAX_PAYLOAD:
            fs.write_bytes(f"{staging}/{SPEC_FILE}", payload)
            payload = b""
        application = yarn.submit(
            ApplicationSpec(
                name=spec.name,
                type=APPLICATION_TYPE,
                queue=job.queue,
                master=master_container(spec, payload),
                resources=Resources(cores=0, memory_mb=spec.tuning.master_memory_mb),
                container_resources=[Resources(spec.cores, spec.memory_mb)],
                cleanup=[staging, spec.temporary],
            )
        )
        undo.pop_all()
    return RunningJob(application, spec, folder)


def _make_staging(fs: FileSystem, staging: str) -> None:
    fs.mkdir(STAGING_ROOT, parents=True, exist_ok=True, permission=0o1777)
    fs.mkdir(staging, parents=True, permission=0o700)

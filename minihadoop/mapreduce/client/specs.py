"""Turning a Job into the spec that the cluster runs, with every check that can be made early."""

import os
import secrets
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from minihadoop.common.config import Config, config_from, config_to_dict
from minihadoop.common.config.mapreduce import MapReduceConfig
from minihadoop.common.text import printable
from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce.client.inputs import list_files
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.job import HdfsPath, Job
from minihadoop.mapreduce.program import Program
from minihadoop.mapreduce.spec import PYTHON_VERSION, Code, JobSpec, Launch
from minihadoop.yarn.client import NodeReport

STAGING_ROOT = "/tmp/hadoop-yarn/staging"
_USUAL_TASK_MB = 1024


def make_spec(
    program: Program,
    code: Code,
    output: HdfsPath,
    fs: FileSystem,
    config: Config,
    nodes: Sequence[NodeReport],
) -> JobSpec:
    """The spec, but for its side files, which are added as they are uploaded."""
    job, key = program.job, secrets.token_hex(6)
    tuning = _tuning(job, config)
    output = fs.resolve(os.fspath(output))
    rooms = [node.capacity for node in nodes]
    usual_mb = min(
        [_USUAL_TASK_MB] + [_share_mb(room.memory_mb, room.cores, tuning) for room in rooms]
    )
    memory_mb = job.memory_mb or tuning.task_memory_mb or usual_mb
    slots = sum(min(room.cores // job.cores, room.memory_mb // memory_mb) for room in rooms)
    if config.is_local:  # more maps than the machine has cores would only combine less
        slots = min(slots, os.cpu_count() or slots)
    return JobSpec(
        name=printable(job.name or _default_name(job)),
        queue=job.queue or "",
        submitted_at=time.time(),
        inputs=[source.path for source in program.sources],
        files=list_files(fs, program.sources, job.recursive),
        output=output,
        temporary=f"{output}/_temporary-{key}",
        settings={printable(name): printable(value)[:1000] for name, value in job.settings.items()},
        reducers=job.reducers,
        total_order=job.total_order,
        split_size=job.split_size,
        pack_small_files=job.pack_small_files
        and all(each.format.may_pack for each in program.sources),
        slots=max(1, slots),
        cores=job.cores,
        memory_mb=memory_mb,
        may_run_in_master=not (
            job.memory_mb or tuning.task_memory_mb or job.image or job.cores > 1
        ),
        tuning=tuning,
        launch=Launch(
            staging=f"{STAGING_ROOT}/{fs.user}/{key}",
            python=job.python or _python_for(job, config, nodes),
            image=job.image,
            env={name: str(value) for name, value in job.env.items()},
            files={},
            archives={},
        ),
        code=code,
    )


def _tuning(job: Job, config: Config) -> MapReduceConfig:
    if not job.tuning:
        return config.mapreduce
    settings = {"mapreduce": config_to_dict(config).get("mapreduce", {}) | dict(job.tuning)}
    return config_from(settings, folder=Path(), source="The job's tuning").mapreduce


def _share_mb(node_mb: int, cores: int, tuning: MapReduceConfig) -> int:
    """A task's share of a node that also holds a master."""
    return max(node_mb - tuning.master_memory_mb, node_mb // 2) // max(cores, 1)


def _python_for(job: Job, config: Config, nodes: Sequence[NodeReport]) -> str | None:
    """Pickled functions run only on the version of Python that made them."""
    others = {node.python_version for node in nodes} - {PYTHON_VERSION}
    if not others or job.image:
        return None
    if config.is_local:
        return sys.executable
    raise InvalidJob(
        f"This is Python {PYTHON_VERSION}, but the cluster's nodes run Python {min(others)}. "
        f"Submit from that, or name a Python {PYTHON_VERSION} on the nodes with Job(python=...)."
    )


def _default_name(job: Job) -> str:
    names = (getattr(step, "__name__", type(step).__name__) for _, step in job.functions())
    return ", ".join(dict.fromkeys(names))[:100]

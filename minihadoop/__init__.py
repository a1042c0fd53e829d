"""A real Hadoop-style cluster in Python."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# grpc reads these when it is first imported. Nothing here forks once it has used gRPC, so its
# fork handlers could only harm.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

if TYPE_CHECKING:
    from minihadoop.apps.spark.session import spark_session
    from minihadoop.cluster.mini import MiniCluster
    from minihadoop.common.errors import MiniHadoopError
    from minihadoop.hdfs.client import FileSystem
    from minihadoop.mapreduce import formats, steps
    from minihadoop.mapreduce.api import Mapper, Reducer, batch
    from minihadoop.mapreduce.context import task_context
    from minihadoop.mapreduce.errors import InvalidJob, JobFailed
    from minihadoop.mapreduce.job import Input, Job
    from minihadoop.mapreduce.pipeline import Pipeline

__all__ = [
    "FileSystem",
    "Input",
    "InvalidJob",
    "Job",
    "JobFailed",
    "Mapper",
    "MiniCluster",
    "MiniHadoopError",
    "Pipeline",
    "Reducer",
    "batch",
    "formats",
    "spark_session",
    "steps",
    "task_context",
]

# Each name loads on first use, so that a command pays only for what it needs.
_HOMES = {
    "FileSystem": "hdfs.client:FileSystem",
    "Input": "mapreduce.job:Input",
    "InvalidJob": "mapreduce.errors:InvalidJob",
    "Job": "mapreduce.job:Job",
    "JobFailed": "mapreduce.errors:JobFailed",
    "Mapper": "mapreduce.api:Mapper",
    "MiniCluster": "cluster.mini:MiniCluster",
    "MiniHadoopError": "common.errors:MiniHadoopError",
    "Pipeline": "mapreduce.pipeline:Pipeline",
    "Reducer": "mapreduce.api:Reducer",
    "batch": "mapreduce.api:batch",
    "formats": "mapreduce.formats",
    "spark_session": "apps.spark.session:spark_session",
    "steps": "mapreduce.steps",
    "task_context": "mapreduce.context:task_context",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'minihadoop' has no attribute {name!r}")
    module, _, attribute = _HOMES[name].partition(":")
    home = import_module(f"minihadoop.{module}")
    return getattr(home, attribute) if attribute else home

"""A job as it travels from its submitter to its master and tasks.

Everything but `code` is plain data, so the master plans a job without running any of it.
"""

import sys
from pathlib import Path

import msgspec

from minihadoop.common.config import Size
from minihadoop.common.config.mapreduce import MapReduceConfig

APPLICATION_TYPE = "MAPREDUCE"
# The name under which containers find a spec that was too large for their payload.
SPEC_FILE = ".job.spec"
PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


class Block(msgspec.Struct, array_like=True):
    offset: int
    length: int
    nodes: tuple[str, ...]
    racks: tuple[str, ...]


class InputFile(msgspec.Struct, array_like=True):
    path: str
    size: int
    input: int
    blocks: list[Block]
    cuts: list[int] | None  # as InputFormat.cuts gives them


class Code(msgspec.Struct):
    pickle: bytes
    python_version: str
    modules: dict[str, bytes]  # files to put on the path, by their relative names
    sys_path: list[str]  # the submitter's, when the cluster is on its machine


class Launch(msgspec.Struct):
    """What a container of the job is started with."""

    staging: str  # the folder on HDFS that holds what was uploaded for the job
    python: str | None
    image: str | None
    env: dict[str, str]
    files: dict[str, str]  # HDFS paths, by the name that they get in the container
    archives: dict[str, str]


class JobSpec(msgspec.Struct):
    name: str
    queue: str
    submitted_at: float
    inputs: list[str]
    files: list[InputFile]
    output: str
    temporary: str  # a folder inside `output`, for what is not yet committed
    settings: dict[str, str]  # for display; tasks get the real values with the code

    reducers: int
    total_order: bool
    split_size: int | None
    pack_small_files: bool
    slots: int  # how many tasks the cluster could run at once, at submission
    cores: int
    memory_mb: int
    may_run_in_master: bool
    tuning: MapReduceConfig

    launch: Launch
    code: Code

    def encode(self) -> bytes:
        return msgspec.msgpack.encode(self, enc_hook=int)

    @staticmethod
    def of_container(payload: bytes) -> "JobSpec":
        encoded = payload or Path(SPEC_FILE).read_bytes()
        return msgspec.msgpack.decode(encoded, type=JobSpec, dec_hook=lambda _, size: Size(size))


def job_id_of(application: str) -> str:
    return "job_" + application.removeprefix("application_")

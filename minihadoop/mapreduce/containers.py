"""A job's containers, in YARN's terms."""

from minihadoop.mapreduce.spec import SPEC_FILE, JobSpec
from minihadoop.yarn.client import ContainerSpec, LocalFile

MASTER_ENTRY = "minihadoop.mapreduce.appmaster.master:main"
WORKER_ENTRY = "minihadoop.mapreduce.tasks.worker:main"
MASTER_ADDRESS = "MINIHADOOP_MR_MASTER"


def master_container(spec: JobSpec, payload: bytes) -> ContainerSpec:
    return _container(spec, payload, MASTER_ENTRY, {}, image=None)


def worker_container(spec: JobSpec, payload: bytes, master_address: str) -> ContainerSpec:
    env = {MASTER_ADDRESS: master_address}
    return _container(spec, payload, WORKER_ENTRY, env, spec.launch.image)


def _container(
    spec: JobSpec, payload: bytes, entry: str, env: dict[str, str], image: str | None
) -> ContainerSpec:
    launch = spec.launch
    files = {name: LocalFile(path) for name, path in launch.files.items()}
    files |= {name: LocalFile(path, archive=True) for name, path in launch.archives.items()}
    if not payload:
        files[SPEC_FILE] = LocalFile(f"{launch.staging}/{SPEC_FILE}")
    return ContainerSpec(
        entry=entry,
        payload=payload,
        env=launch.env | env,
        files=files,
        python=launch.python,
        image=image,
    )

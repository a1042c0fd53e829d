"""From a container's spec to the program that its first process runs."""

import os
import sys
from pathlib import Path

from minihadoop.common.config import Config, config_path
from minihadoop.common.hash_seed import SAME_HASHES
from minihadoop.yarn.client.container import FOLDER_VARIABLE, ThisContainer
from minihadoop.yarn.errors import LaunchFailed
from minihadoop.yarn.model import ContainerSpec
from minihadoop.yarn.nodemanager.runtimes import child

# Hadoop's way to ask for an image.
_RUNTIME = "YARN_CONTAINER_RUNTIME_TYPE"
_IMAGE = "YARN_CONTAINER_RUNTIME_DOCKER_IMAGE"
_MOUNTS = "YARN_CONTAINER_RUNTIME_DOCKER_MOUNTS"
# A fork would ignore these, since they are read only when a process starts.
_STARTUP_VARIABLES = ("PYTHONHASHSEED", "LD_", "DYLD_")


def image_of(spec: ContainerSpec) -> str | None:
    # An entry stays on the node: it can put the commands that it runs `in_image` itself.
    if not spec.image and spec.command and spec.env.get(_RUNTIME, "").strip().lower() == "docker":
        if not (image := spec.env.get(_IMAGE, "").strip()):
            raise LaunchFailed(f"{_RUNTIME} is docker, so set {_IMAGE} too.")
        return image
    return spec.image


def program_for(spec: ContainerSpec, here: ThisContainer) -> child.Program:
    env, image = _variables(here) | spec.env, image_of(spec)
    entry, command = spec.entry, list(spec.command)
    if entry and (image or not _can_start_warm(spec)):
        python = spec.python or ("python3" if image else sys.executable)
        command = [python, "-m", child.__name__, entry]
        entry = None
    if image:
        mounts = [*spec.mounts, *filter(None, map(str.strip, env.get(_MOUNTS, "").split(",")))]
        if spec.entry:  # it is written on minihadoop, and will call the cluster
            env["MINIHADOOP_CONF"] = str(config_path())
            mounts += (f"{path}:{path}:ro" for path in _credentials(here.config))
        command = here.in_image(command, image, env=env, mounts=mounts)
        env = _variables(here)  # the spec's are for the image, not for the relay
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)))
    return child.Program(
        container_id=here.id,
        entry=entry,
        command=command,
        env={"PATH": path, **env},
        work_folder=str(here.work_folder),
        log_folder=str(here.log_folder),
    )


def _can_start_warm(spec: ContainerSpec) -> bool:
    return spec.python in (None, sys.executable) and not any(
        name.startswith(_STARTUP_VARIABLES) and value != os.environ.get(name)
        for name, value in spec.env.items()
    )


def _credentials(config: Config) -> list[str]:
    tls = [str(config.tls_files.authority)] if config.tls else []
    return [path for path in (str(config_path()), config.token_file, *tls) if os.path.exists(path)]


def _variables(here: ThisContainer) -> dict[str, str]:
    return {
        **SAME_HASHES,
        FOLDER_VARIABLE: str(here.folder),
        "MINIHADOOP_NODE": here.node,
        "CONTAINER_ID": here.id,
        "HADOOP_USER_NAME": here.user,
        "NM_HOST": here.host,
        "LOCAL_DIRS": str(here.app_folder),
        "LOG_DIRS": str(here.log_folder),
        "PWD": str(here.work_folder),
        "OPENBLAS_NUM_THREADS": str(max(here.resources.cores, 1)),  # the helper's own is 1
    }

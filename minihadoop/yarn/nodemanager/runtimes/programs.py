"""From a container's spec to the program that its first process runs."""

import os
import sys
from pathlib import Path

from minihadoop.common.hash_seed import SAME_HASHES
from minihadoop.yarn.client.container import FOLDER_VARIABLE, ThisContainer
from minihadoop.yarn.model import ContainerSpec
from minihadoop.yarn.nodemanager.runtimes import child

# Hadoop's way to ask for an image.
_RUNTIME = "YARN_CONTAINER_RUNTIME_TYPE"
_IMAGE = "YARN_CONTAINER_RUNTIME_DOCKER_IMAGE"
_MOUNTS = "YARN_CONTAINER_RUNTIME_DOCKER_MOUNTS"


def program_for(spec: ContainerSpec, here: ThisContainer) -> child.Program:
    env = _variables(here) | spec.env
    image, mounts = spec.image, list(spec.mounts)
    # An entry stays on the node: it can put the commands that it runs `in_image` itself.
    if spec.command and not image and env.get(_RUNTIME, "").strip().lower() == "docker":
        image = env.get(_IMAGE, "").strip() or None
        mounts += filter(None, map(str.strip, env.get(_MOUNTS, "").split(",")))

    entry, command = spec.entry, list(spec.command)
    if entry and (image or spec.python not in (None, sys.executable)):
        command = [spec.python or "python3", "-m", child.__name__, entry]
        entry = None
        if image:  # it will call the cluster
            credentials = (here.config.token_file, os.environ.get("MINIHADOOP_CONF"))
            mounts += (f"{path}:{path}:ro" for path in credentials if path)
    if image:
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
    }

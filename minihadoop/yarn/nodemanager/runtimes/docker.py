"""The Docker runtime: a relay process that stands in the container's tree for a Docker container.

The engine's processes are not our descendants, so killing the tree leaves them running. Each relay
therefore leaves a marker in the container's folder while it has a Docker container, and whoever
ends the tree then calls `remove_leftovers`.
"""

import logging
import os
import signal
import socket
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec

from minihadoop.yarn.client.container import ThisContainer, this_container
from minihadoop.yarn.errors import LaunchFailed

log = logging.getLogger(__name__)

LABEL = "org.minihadoop.container"
_MARKER = "docker-"
_OUT_OF_MEMORY = "out-of-memory"
_LAUNCH_FAILED = "launch-failed"


class Job(msgspec.Struct):
    command: list[str]
    image: str
    env: dict[str, str]
    mounts: list[str]


def has_leftovers(folder: Path) -> bool:
    return any(folder.glob(f"{_MARKER}*"))


def remove_leftovers(folder: Path) -> None:
    """Remove the Docker containers of the YARN container that has this folder."""
    if not has_leftovers(folder):
        return
    try:
        with closing(_connect()) as engine:
            for found in engine.containers(all=True, filters={"label": f"{LABEL}={folder.name}"}):
                with suppress(OSError):  # it is already going
                    engine.remove_container(found["Id"], force=True, v=True)
    except (LaunchFailed, OSError) as error:
        log.warning("Could not remove the Docker containers of %s: %s", folder.name, error)


def ran_out_of_memory(folder: Path) -> bool:
    return (folder / _OUT_OF_MEMORY).exists()


def failed_to_launch(folder: Path) -> bool:
    return (folder / _LAUNCH_FAILED).exists()


def _connect() -> Any:
    try:
        import docker
    except ImportError:
        raise LaunchFailed(
            "To run images, install the Docker support on each node: "
            "pip install 'minihadoop[docker]'."
        ) from None
    try:
        return docker.from_env().api
    except docker.errors.DockerException as error:
        raise LaunchFailed(f"Cannot reach the Docker engine. Is it running? {error}") from None


def _relay(job: Job, here: ThisContainer) -> int:
    engine = _connect()
    from docker.errors import APIError
    from docker.utils.socket import STDERR, frames_iter

    marker = here.folder / f"{_MARKER}{os.getpid()}"
    marker.touch()
    id = None
    try:
        id = _create(engine, job, here)
        attached = engine.attach_socket(
            id, dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
        )
        link = getattr(attached, "_sock", attached)
        link.settimeout(None)
        engine.start(id)
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        threading.Thread(target=_feed, args=(link,), daemon=True).start()
        for stream, data in frames_iter(attached, tty=False):  # type: ignore[no-untyped-call]
            output = sys.stderr.buffer if stream == STDERR else sys.stdout.buffer
            output.write(data)
            output.flush()
        code = int(engine.wait(id)["StatusCode"])
        if code and engine.inspect_container(id)["State"]["OOMKilled"]:
            (here.folder / _OUT_OF_MEMORY).touch()
            print(
                f"Docker killed it for using over {here.resources.memory_mb} MB.", file=sys.stderr
            )
        return code
    except APIError as error:
        what = f"{job.command[0]!r} in the image {job.image}"
        raise LaunchFailed(f"Cannot run {what}: {error.explanation}") from None
    finally:
        with suppress(APIError):
            if id:
                engine.remove_container(id, force=True, v=True)
            marker.unlink()


def _create(engine: Any, job: Job, here: ThisContainer) -> str:
    from docker.errors import ImageNotFound

    try:
        engine.inspect_image(job.image)
    except ImageNotFound:
        engine.pull(job.image)
    # Every folder is at the same path inside, so that links and variables stay true.
    cache = here.app_folder.parent.parent / "cache"
    ours = [f"{path}:{path}:rw" for path in (here.folder, here.app_folder, here.log_folder)]
    memory = f"{max(here.resources.memory_mb, 6)}m"  # Docker allows no less
    cores = min(here.resources.cores, engine.info()["NCPU"])
    limits = engine.create_host_config(
        mounts=[_mount(each) for each in (*ours, f"{cache}:{cache}:ro", *job.mounts)],
        mem_limit=memory,
        memswap_limit=memory,
        nano_cpus=cores * 10**9,
        network_mode=here.config.yarn.docker_network,
        security_opt=["no-new-privileges"],
        log_config={"type": "none"},  # the relay keeps the output
    )
    created = engine.create_container(
        job.image,
        entrypoint=job.command,  # as on Hadoop, the image's own entry point is not run
        environment=job.env,
        working_dir=os.getcwd(),
        user=f"{os.getuid()}:{os.getgid()}",
        labels={LABEL: here.id},
        stdin_open=True,
        host_config=limits,
        use_config_proxy=False,
    )
    return str(created["Id"])


def _mount(text: str) -> Any:
    from docker.types import Mount

    source, _, rest = text.partition(":")
    target, _, mode = rest.partition(":")
    if not (source.startswith("/") and target.startswith("/")) or mode not in ("", "ro", "rw"):
        raise LaunchFailed(f"A mount is written /source:/target[:ro|rw], not {text!r}.")
    return Mount(target, source, type="bind", read_only=mode == "ro")


def _feed(link: socket.socket) -> None:
    with suppress(OSError):  # the command need not read all of its input
        while data := os.read(0, 1 << 16):
            link.sendall(data)
        link.shutdown(socket.SHUT_WR)


def main() -> int:
    here = this_container()
    try:
        return _relay(msgspec.json.decode(sys.argv[1], type=Job), here)
    except LaunchFailed as failure:
        (here.folder / _LAUNCH_FAILED).touch()
        print(failure, file=sys.stderr)
        return 127
    except BrokenPipeError:
        return 128 + signal.SIGPIPE


if __name__ == "__main__":
    sys.exit(main())

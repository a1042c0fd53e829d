"""What a program learns about the container that it runs in."""

import os
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import msgspec

from minihadoop.common.config import Config, Size
from minihadoop.common.errors import InvalidRequest
from minihadoop.yarn.model import NodeInfo, Resources

FOLDER_VARIABLE = "MINIHADOOP_CONTAINER"
_FILE = "container.msgpack"


class ThisContainer(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    application_id: str
    attempt: int
    user: str
    node: str
    rack: str
    host: str
    node_address: str
    resources: Resources
    payload: bytes
    config: Config
    # The container's own folder, deleted when it ends. It starts in `work_folder`, inside it.
    folder: Path
    # Shared by the application's containers on this node, and deleted when the application ends.
    app_folder: Path
    log_folder: Path
    nodes: Sequence[NodeInfo] = ()  # for a master: the cluster as it was at launch

    @property
    def work_folder(self) -> Path:
        return self.folder / "work"

    def in_image(
        self,
        command: Sequence[str],
        image: str,
        *,
        env: Mapping[str, str] | None = None,
        mounts: Sequence[str] = (),
    ) -> list[str]:
        """A command line that runs `command` in a Docker image, as a part of this container.

        It relays the three standard streams and the exit code. The command sees the working
        folder and its files, has this container's limits, and ends when this container does.
        """
        job = {"command": command, "image": image, "env": dict(env or {}), "mounts": mounts}
        relay = "minihadoop.yarn.nodemanager.runtimes.docker"
        # -P: a user's file in the working folder must not stand in for a module.
        return [sys.executable, "-P", "-m", relay, msgspec.json.encode(job).decode()]

    def save(self) -> None:
        (self.folder / _FILE).write_bytes(msgspec.msgpack.encode(self, enc_hook=_encode))


@cache
def this_container() -> ThisContainer:
    if not (folder := os.environ.get(FOLDER_VARIABLE)):
        raise InvalidRequest(
            "This program must run in a YARN container. Submit it with YarnClient().submit(...)."
        )
    return decode_container(Path(folder, _FILE).read_bytes())


def _encode(value: object) -> object:
    return int(value) if isinstance(value, Size) else str(value)


decode_container = msgspec.msgpack.Decoder(
    ThisContainer, dec_hook=lambda kind, value: kind(value)
).decode

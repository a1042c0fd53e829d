"""Submitting an application: first ask for an id, then send what its master runs."""

import re
from typing import Generic, Literal, TypeVar

from aiohttp import hdrs, web
from msgspec import Struct, field

from minihadoop.common.errors import InvalidRequest
from minihadoop.gateways.rest import Api, Json, Query
from minihadoop.gateways.yarn.cluster import resources_json
from minihadoop.yarn.model import NOTHING, ApplicationSpec, ContainerSpec, LocalFile, Resources

api = Api()

V = TypeVar("V")


class _Entry(Struct, Generic[V]):
    key: str
    value: V


class _Map(Struct, Generic[V]):
    """A map as Java's JSON writes it, where a list of one may lose its brackets."""

    entry: list[_Entry[V]] | _Entry[V] = []

    def as_dict(self) -> dict[str, V]:
        entries = self.entry if isinstance(self.entry, list) else [self.entry]
        return {entry.key: entry.value for entry in entries}


class _File(Struct):
    resource: str
    type: Literal["FILE", "ARCHIVE"] = "FILE"


class _Commands(Struct):
    command: str | list[str]


class _Master(Struct, rename="kebab"):
    commands: _Commands
    environment: _Map[str] | None = None
    local_resources: _Map[_File] | None = None


class _Size(Struct):
    memory: int = 512


class _Tags(Struct):
    tag: list[str] = []


class _Submission(Struct, rename="kebab"):
    application_id: str
    am_container_spec: _Master
    application_name: str = "N/A"
    application_type: str = "YARN"
    queue: str | None = None
    max_app_attempts: int = 2
    resource: _Size = field(default_factory=_Size)
    application_tags: _Tags | None = None
    unmanaged: bool = field(default=False, name="unmanaged-AM")


@api.route("/apps/new-application", "POST")
def new_application(query: Query) -> Json:
    yarn = query.backend.yarn()
    largest = max((node.capacity for node in yarn.nodes()), default=NOTHING)
    return {
        "application-id": yarn.new_application_id(),
        "maximum-resource-capability": resources_json(largest),
    }


@api.route("/apps", "POST")
def submit(query: Query) -> web.Response:
    asked = query.decode(_Submission)
    if asked.unmanaged:
        raise InvalidRequest("A master must run in a container: set unmanaged-AM to false.")
    spec = ApplicationSpec(
        asked.application_name,
        _container_spec(query, asked.am_container_spec),
        Resources(0, asked.resource.memory),  # a master is charged no core
        queue=asked.queue,
        type=asked.application_type,
        max_attempts=asked.max_app_attempts,
        tags=asked.application_tags.tag if asked.application_tags else (),
    )
    query.backend.yarn(query.parameters.user).submit(spec, id=asked.application_id)
    location = f"{query.origin}/ws/v1/cluster/apps/{asked.application_id}"
    return web.Response(status=202, headers={hdrs.LOCATION: location})


def _container_spec(query: Query, master: _Master) -> ContainerSpec:
    command = master.commands.command
    script = command if isinstance(command, str) else " ".join(command)
    files = master.local_resources.as_dict() if master.local_resources else {}
    variables = master.environment.as_dict() if master.environment else {}
    resolve = query.backend.fs(query.parameters.user).resolve
    return ContainerSpec(
        command=["bash", "-c", _expand(script)],
        env=variables,
        files={
            name: LocalFile(resolve(file.resource), archive=file.type == "ARCHIVE")
            for name, file in files.items()
        },
    )


def _expand(script: str) -> str:
    """Hadoop's placeholders, as the shell writes them."""
    script = script.replace("<LOG_DIR>", "${LOG_DIRS}").replace("<CPS>", ":")
    return re.sub(r"\{\{(\w+)\}\}", r"${\1}", script)

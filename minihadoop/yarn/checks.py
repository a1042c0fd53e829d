"""The limits on what applications send. Clients check for a quick error, daemons for safety."""

import re
from collections.abc import Sized
from pathlib import PurePosixPath

from minihadoop.common.errors import InvalidRequest
from minihadoop.yarn.model import ApplicationSpec, ContainerSpec, Request, Resources

MAX_PAYLOAD_BYTES = 1 << 20
MAX_DETAIL_BYTES = 256 << 10
MAX_SPEC_CHARS = 1 << 20
MAX_NAME_CHARS = 1000
MAX_DIAGNOSTICS_CHARS = 64 << 10
MAX_PENDING_CONTAINERS = 1_000_000

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def check_application(spec: ApplicationSpec) -> None:
    check_container(spec.master)
    for size in (spec.resources, *spec.container_resources):
        _check_resources(size)
    _check_length("An application's name", spec.name, MAX_NAME_CHARS, "characters")
    labels = "".join((spec.type, *spec.tags))
    _check_length("An application's type and tags", labels, MAX_NAME_CHARS, "characters")
    if spec.max_attempts < 1:
        raise InvalidRequest("max_attempts must be at least 1.")
    for path in spec.cleanup:
        if not path.startswith("/") or not path.strip("/.") or ".." in PurePosixPath(path).parts:
            raise InvalidRequest(f"A cleanup path must be absolute and below the root: {path!r}.")


def check_container(spec: ContainerSpec) -> None:
    if isinstance(spec.command, str):
        raise InvalidRequest('A command is a list of words, such as ["sh", "-c", "echo hi"].')
    if bool(spec.command) == bool(spec.entry):
        raise InvalidRequest("A container needs either a command or an entry, and not both.")
    if spec.entry and not re.fullmatch(r"[\w.]+:[\w.]+", spec.entry):
        raise InvalidRequest(f'An entry is written "module:function", not {spec.entry!r}.')
    _check_length("A payload", spec.payload, MAX_PAYLOAD_BYTES, "bytes; put more in a file")
    words = (*spec.command, *spec.env, *spec.env.values(), *spec.files)
    if not all(isinstance(word, str) and not _NOT_TEXT.search(word) for word in words):
        raise InvalidRequest(
            "A command, its variables and its file names are UTF-8 text without NUL."
        )
    _check_length("A command and its variables", "".join(words), MAX_SPEC_CHARS, "characters")
    for name in spec.env:
        if not name or "=" in name:
            raise InvalidRequest(f"{name!r} cannot be the name of an environment variable.")
    for name in spec.files:
        path = PurePosixPath(name)
        if not path.parts or path.is_absolute() or ".." in path.parts:
            raise InvalidRequest(f"The file name {name!r} leaves the container's folder.")
        if any(str(parent) in spec.files for parent in path.parents):
            raise InvalidRequest(f"The file name {name!r} lies inside another of the files.")


def check_request(request: Request) -> None:
    _check_resources(request.resources)
    if not 0 <= request.count <= MAX_PENDING_CONTAINERS:
        raise InvalidRequest(
            f"A request is for 0 to {MAX_PENDING_CONTAINERS:,} containers, not {request.count:,}."
        )
    if any(isinstance(names, str) for names in (request.nodes, request.racks, request.avoid)):
        raise InvalidRequest('A request\'s nodes and racks are lists, such as ["node1"].')


def check_detail(detail: bytes) -> None:
    _check_length("A master's detail", detail, MAX_DETAIL_BYTES, "bytes")


def _check_resources(size: Resources) -> None:
    if size.cores < 0 or size.memory_mb < 1:
        raise InvalidRequest(f"A container needs at least 1 MB and 0 cores, not {size}.")


def _check_length(what: str, value: Sized, limit: int, unit: str) -> None:
    if len(value) > limit:
        raise InvalidRequest(f"{what} may hold at most {limit:,} {unit}. This has {len(value):,}.")

"""What the REST interfaces share."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from minihadoop.common.errors import InvalidRequest, MiniHadoopError
from minihadoop.common.versions import HADOOP_VERSION
from minihadoop.gateways.backend import BACKEND, Backend
from minihadoop.gateways.errors import bad_request, not_found
from minihadoop.gateways.parameters import Parameters

Json = dict[str, Any]
T = TypeVar("T")

VERSION_FIELDS = {
    "hadoopVersion": HADOOP_VERSION,
    "hadoopBuildVersion": f"{HADOOP_VERSION} (minihadoop)",
    "hadoopVersionBuiltOn": "",
}


@dataclass(frozen=True)
class Query:
    backend: Backend
    parts: Mapping[str, str]  # of the path
    parameters: Parameters
    body: bytes
    origin: str  # this server, as the client calls it

    def decode(self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self.body, type=kind, strict=False)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InvalidRequest(
                f"The body is not the JSON that this call takes: {error}"
            ) from None

    def within(self, name: str, time_ms: int) -> bool:
        """Whether a time is in the range that `<name>Begin` and `<name>End` give."""
        begin, end = self.parameters.number(f"{name}Begin"), self.parameters.number(f"{name}End")
        if begin is not None and end is not None and begin > end:
            raise InvalidRequest(f"{name}End must be greater than {name}Begin")
        return (begin or 0) <= time_ms and (end is None or time_ms <= end)

    def choices(self, allowed: Iterable[str], *names: str) -> set[str]:
        """The states that the parameters `names` ask for, or else all."""
        every, asked = set(allowed), self.parameters.words(*names)
        if unknown := asked - every:
            raise InvalidRequest(
                f"Invalid {names[0]} {min(unknown)}. The choices are {', '.join(sorted(every))}."
            )
        return asked or every


Resource = Callable[[Query], Json | web.Response]


class Api:
    """A table of blocking functions from a query to its JSON."""

    def __init__(self) -> None:
        self._routes: list[tuple[str, str, Resource]] = []

    def route(self, path: str, method: str = "GET") -> Callable[[Resource], Resource]:
        def register(resource: Resource) -> Resource:
            self._routes.append((method, path, resource))
            return resource

        return register

    def mount(self, app: web.Application, prefix: str) -> None:
        for method, path, resource in self._routes:
            for ending in ("", "/"):
                app.router.add_route(method, prefix + path + ending, _Handler(resource).handle)


@dataclass(frozen=True)
class _Handler:
    resource: Resource

    async def handle(self, request: web.Request) -> web.Response:
        backend, origin = request.app[BACKEND], f"{request.scheme}://{request.host}"
        query = Query(
            backend, request.match_info, Parameters(request), await request.read(), origin
        )
        try:
            reply = await backend.call(self.resource, query)
        except InvalidRequest as error:
            raise bad_request(str(error)) from None
        except LookupError as error:
            if not isinstance(error, MiniHadoopError):
                raise
            raise not_found(str(error)) from None
        return reply if isinstance(reply, web.Response) else json_response(reply)


def json_response(reply: Json) -> web.Response:
    """As aiohttp's, but fast enough not to hold up the loop for a long list."""
    body = msgspec.json.encode(reply)
    return web.Response(body=body, content_type="application/json", charset="utf-8")


def one(candidates: Iterable[T], what: str) -> T:
    for candidate in candidates:
        return candidate
    raise not_found(f"There is no {what}.")


def elapsed_ms(start_ms: int, finish_ms: int) -> int:
    return (finish_ms or int(time.time() * 1000)) - start_ms if start_ms else 0

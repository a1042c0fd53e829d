"""From a request to its operation."""

from urllib.parse import unquote

from aiohttp import hdrs, web

from minihadoop.common.errors import InvalidRequest
from minihadoop.gateways.backend import BACKEND
from minihadoop.gateways.errors import file_not_found
from minihadoop.gateways.parameters import Parameters
from minihadoop.gateways.rest import json_response
from minihadoop.gateways.webhdfs.operations import OPERATIONS, Call, normal_path
from minihadoop.gateways.webhdfs.transfers import Transfers

PREFIX = "/webhdfs/v1"


def mount(app: web.Application) -> None:
    backend = app[BACKEND]
    transfers = Transfers(backend)

    async def handle(request: web.Request) -> web.StreamResponse:
        parameters = Parameters(request)
        call = Call(backend.fs(parameters.user), _path(request), parameters)
        key = request.method, parameters.text("op", required=True).upper()
        try:
            if key in transfers.operations:
                return await transfers.handle(request, key, call)
            if key not in OPERATIONS:
                raise _unknown_operation(*key)
            reply = await backend.call(OPERATIONS[key], call)
        except NotADirectoryError:
            if request.method != hdrs.METH_GET:
                raise
            raise file_not_found(f"File does not exist: {call.path}") from None
        return web.Response() if reply is None else json_response(reply)

    app.router.add_route("*", PREFIX + r"{path:(?:/[\s\S]*)?}", handle, expect_handler=_hold_body)


async def _hold_body(request: web.Request) -> None:
    """No `100 Continue` yet: the answer may be a redirect, and a pipe cannot be sent twice."""


def _path(request: web.Request) -> str:
    try:
        decoded = unquote(request.rel_url.raw_path, errors="strict").removeprefix(PREFIX)
    except UnicodeDecodeError:
        raise InvalidRequest("The path is not UTF-8 once its % escapes are decoded.") from None
    return normal_path(decoded)


def _unknown_operation(method: str, name: str) -> InvalidRequest:
    # By these words Hadoop's clients know that a server lacks a feature, and do without.
    return InvalidRequest(
        'Invalid value for webhdfs parameter "op": java.lang.IllegalArgumentException: No enum '
        f"constant org.apache.hadoop.hdfs.web.resources.{method.title()}OpParam.Op.{name}. "
        "Check the operation's name and HTTP method. minihadoop has no snapshots, ACLs, "
        "extended attributes, symbolic links, storage policies, erasure coding or CONCAT."
    )

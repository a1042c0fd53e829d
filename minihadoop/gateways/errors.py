"""Errors over HTTP, in the form and with the Java class names that Hadoop's clients match."""

import logging
import re

from aiohttp import web
from aiohttp.typedefs import Handler

from minihadoop.common.errors import MiniHadoopError
from minihadoop.hdfs import java_errors as java

log = logging.getLogger(__name__)

_API = re.compile(r"/(webhdfs/|(proxy/[^/]+/)?ws/|metrics|health)")
_STATUS = {
    java.INVALID_PATH: 400,
    java.ILLEGAL_ARGUMENT: 400,
    java.FILE_NOT_FOUND: 404,
    java.RUNTIME: 500,
}


class RemoteError(Exception):
    def __init__(self, status: int, java_class: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.java_class = java_class


def file_not_found(message: str) -> RemoteError:
    return RemoteError(404, java.FILE_NOT_FOUND, message)


def not_found(message: str) -> RemoteError:
    return RemoteError(404, "org.apache.hadoop.yarn.webapp.NotFoundException", message)


def bad_request(message: str) -> RemoteError:
    return RemoteError(400, "org.apache.hadoop.yarn.webapp.BadRequestException", message)


def is_api(request: web.Request) -> bool:
    """Whether a program reads the answer, not a person."""
    return bool(_API.match(request.path))


@web.middleware
async def answer_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPException as answer:
        if not is_api(request) or answer.status < 400:
            raise
        message = f"{answer.reason}: {request.method} {request.path}"
        error = RemoteError(answer.status, "javax.ws.rs.WebApplicationException", message)
    except Exception as failure:
        if not isinstance(failure, RemoteError | MiniHadoopError | OSError):
            log.exception("%s %r failed", request.method, request.path)
        error = translate(failure)
    if not is_api(request):
        return web.Response(status=error.status, text=f"{error}\n")
    fields = {
        "exception": error.java_class.rpartition(".")[2],
        "javaClassName": error.java_class,
        "message": str(error),
    }
    return web.json_response({"RemoteException": fields}, status=error.status)


def translate(error: Exception) -> RemoteError:
    if isinstance(error, RemoteError):
        return error
    java_class, message = java.as_java(error)
    return RemoteError(_STATUS.get(java_class, 403), java_class, message)

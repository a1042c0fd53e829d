"""Errors over HTTP, in the form and with the Java class names that Hadoop's clients match."""

import errno
import logging
import re

from aiohttp import web
from aiohttp.typedefs import Handler

from minihadoop.common.errors import InvalidRequest, MiniHadoopError, Retriable
from minihadoop.hdfs import errors as hdfs

log = logging.getLogger(__name__)

_API = re.compile(r"/(webhdfs/|(proxy/[^/]+/)?ws/|metrics|health)")
_FS = "org.apache.hadoop.fs"
_PROTOCOL = "org.apache.hadoop.hdfs.protocol"

_BY_ERRNO = {
    errno.EACCES: "org.apache.hadoop.security.AccessControlException",
    errno.EPERM: "org.apache.hadoop.security.AccessControlException",
    errno.EEXIST: f"{_FS}.FileAlreadyExistsException",
    errno.EISDIR: f"{_FS}.FileAlreadyExistsException",
    errno.ENOTDIR: f"{_FS}.ParentNotDirectoryException",
    errno.ENOTEMPTY: f"{_FS}.PathIsNotEmptyDirectoryException",
}
_SAFE_MODE = "org.apache.hadoop.hdfs.server.namenode.SafeModeException"
# The first that fits is taken.
_BY_CLASS: list[tuple[type[Exception], int, str]] = [
    (hdfs.InvalidPath, 400, f"{_FS}.InvalidPathException"),
    (InvalidRequest, 400, "java.lang.IllegalArgumentException"),
    (hdfs.SafeMode, 403, _SAFE_MODE),
    (hdfs.ManualSafeMode, 403, _SAFE_MODE),
    (hdfs.FileBusy, 403, f"{_PROTOCOL}.AlreadyBeingCreatedException"),
    (Retriable, 403, "org.apache.hadoop.ipc.RetriableException"),
    (OSError, 403, "java.io.IOException"),
    (Exception, 500, "java.lang.RuntimeException"),
]


class RemoteError(Exception):
    def __init__(self, status: int, java_class: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.java_class = java_class


def file_not_found(message: str) -> RemoteError:
    return RemoteError(404, "java.io.FileNotFoundException", message)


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
    message = str(error)
    if isinstance(error, OSError) and error.errno:
        if error.errno == errno.ENOENT:  # clients look for these very words
            return file_not_found(f"File does not exist: {error.filename}")
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror)
        if error.errno == errno.EDQUOT:
            kind = "NS" if "NameSpace quota" in message else "DS"
            return RemoteError(403, f"{_PROTOCOL}.{kind}QuotaExceededException", message)
        if java_class := _BY_ERRNO.get(error.errno):
            return RemoteError(403, java_class, message)
    _, status, java_class = next(row for row in _BY_CLASS if isinstance(error, row[0]))
    return RemoteError(status, java_class, message)

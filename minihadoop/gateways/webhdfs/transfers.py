"""The operations that take two steps: a redirect, and then the data.

Hadoop redirects to a DataNode. We redirect to this same server under the name that the client
called it by, so a redirect works wherever the first request did.
"""

import logging
from collections.abc import Awaitable, Callable
from typing import NamedTuple
from urllib.parse import quote

from aiohttp import HttpVersion11, hdrs, web

from minihadoop.common.config.hdfs import MAX_BLOCK_SIZE, MAX_REPLICATION
from minihadoop.common.errors import Retriable
from minihadoop.gateways.backend import Backend
from minihadoop.gateways.errors import RemoteError
from minihadoop.gateways.webhdfs.operations import Call
from minihadoop.hdfs.client import FileStatus
from minihadoop.hdfs.client.filesystem import NewFile
from minihadoop.hdfs.client.writer import FileWriter

log = logging.getLogger(__name__)

_BATCH = 1 << 20


class _Steps(NamedTuple):
    # Blocks. It raises what can be known beforehand, while clients still look at the status.
    check: Callable[[Call], object]
    carry_out: Callable[[web.Request, Call], Awaitable[web.StreamResponse]]


class Transfers:
    def __init__(self, backend: Backend) -> None:
        self._call = backend.call
        self._most = backend.config.web.max_transfers
        self._running = 0
        self.operations = {
            ("GET", "OPEN"): _Steps(self._check_read, self._open),
            ("GET", "GETFILECHECKSUM"): _Steps(self._check_read, self._checksum),
            ("PUT", "CREATE"): _Steps(self._check_create, self._create),
            ("POST", "APPEND"): _Steps(self._check_append, self._append),
        }

    async def handle(
        self, request: web.Request, key: tuple[str, str], call: Call
    ) -> web.StreamResponse:
        steps = self.operations[key]
        if not call.parameters.flag("data"):
            self._require_room()
            await self._call(steps.check, call)
            return _redirect(request, call)
        try:
            self._require_room()
            self._running += 1
            try:
                return await steps.carry_out(request, call)
            finally:
                self._running -= 1
        except Exception as error:
            if key[1] != "OPEN" or request.transport is None:
                raise
            # Some clients take whatever follows a redirect for the file's bytes.
            log.warning("Dropped a download of %r: %s", call.path, error)
            request.transport.abort()
            return web.Response()

    def _require_room(self) -> None:
        if self._running >= self._most:
            raise Retriable(
                f"{self._most} transfers are under way. Try again, or raise web.max_transfers."
            )

    def _check_read(self, call: Call) -> None:
        _range(call, call.file())
        call.require_access("r")

    def _check_append(self, call: Call) -> None:
        call.file()
        call.require_access("w")

    def _check_create(self, call: Call) -> None:
        _new_file(call)
        if call.fs.exists(call.path) and (not _overwrites(call) or call.fs.stat(call.path).is_dir):
            java_class = "org.apache.hadoop.fs.FileAlreadyExistsException"
            raise RemoteError(403, java_class, f"{call.path} already exists")

    async def _open(self, request: web.Request, call: Call) -> web.StreamResponse:
        file = await self._call(call.file, locations=True)
        offset, length = _range(call, file)
        chunks = call.fs.read_range(file, offset, length)
        response = web.StreamResponse(
            # A user's file is never run as a page.
            headers={
                hdrs.CONTENT_TYPE: "application/octet-stream",
                "Content-Security-Policy": "sandbox; default-src 'none'",
            }
        )
        response.content_length = length
        try:
            await response.prepare(request)
            while chunk := await self._call(lambda: next(chunks, None)):
                await response.write(chunk)
        except ConnectionResetError:
            pass  # Java abandons its stream at every seek
        return response

    async def _checksum(self, request: web.Request, call: Call) -> web.Response:
        found = await self._call(call.fs.checksum, call.path)
        digest = found.digest
        fields = {"algorithm": found.algorithm, "bytes": digest.hex(), "length": len(digest)}
        return web.json_response({"FileChecksum": fields})

    async def _create(self, request: web.Request, call: Call) -> web.Response:
        await self._receive(request, await self._call(_open_new, call))
        return web.Response(status=201, headers={hdrs.LOCATION: call.fs.uri + quote(call.path)})

    async def _append(self, request: web.Request, call: Call) -> web.Response:
        await self._call(call.file)
        await self._receive(request, await self._call(lambda: call.fs.open(call.path, "ab")))
        return web.Response()

    async def _receive(self, request: web.Request, file: FileWriter) -> None:
        """Store the body in `file`. If the upload breaks off, none of it is kept."""
        try:
            expects = request.headers.get(hdrs.EXPECT, "").lower() == "100-continue"
            if expects and request.version == HttpVersion11 and request.transport:
                request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            batch = bytearray()
            async for piece in request.content.iter_any():
                batch += piece
                if len(batch) >= _BATCH:
                    await self._call(file.write, batch)
                    batch = bytearray()
            await self._call(file.write, batch)
            await self._call(file.close)
        except BaseException:
            await self._call(file.abort)
            raise


def _redirect(request: web.Request, call: Call) -> web.Response:
    target = request.rel_url
    location = f"{request.scheme}://{request.host}{target.raw_path}?{target.raw_query_string}"
    location += "&data=true"
    if call.parameters.flag("noredirect"):
        return web.json_response({"Location": location})
    response = web.Response(status=307, headers={hdrs.LOCATION: location})
    if request.can_read_body:  # which may never come, and would be taken for the next request
        response.force_close()
    return response


def _range(call: Call, status: FileStatus) -> tuple[int, int]:
    offset, length = call.parameters.number("offset") or 0, call.parameters.number("length")
    if offset > status.size:
        raise OSError(f"Offset={offset} out of the range [0, {status.size}]; path={call.path}")
    return offset, min(status.size - offset, status.size if length is None else length)


def _overwrites(call: Call) -> bool:
    return call.parameters.flag("overwrite") or "OVERWRITE" in call.parameters.words("createflag")


def _open_new(call: Call) -> FileWriter:
    """A new file is seen at once, as in Hadoop. An old one stays until its successor is whole."""
    if _overwrites(call):
        return call.fs.open(call.path, "wb", atomic=call.fs.exists(call.path), **_new_file(call))
    return call.fs.open(call.path, "xb", **_new_file(call))


def _new_file(call: Call) -> NewFile:
    parameters = call.parameters
    return {
        "replication": parameters.number("replication", least=1, most=MAX_REPLICATION),
        "block_size": parameters.number("blocksize", least=1, most=MAX_BLOCK_SIZE),
        "permission": parameters.mode("permission"),
        "parents": parameters.flag("createparent", True),
    }

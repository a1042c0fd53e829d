"""Reading an application's logs: from its nodes while they have them, and then from HDFS."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from minihadoop.common.config import Config
from minihadoop.common.errors import Unreachable
from minihadoop.common.rpc import channel
from minihadoop.proto import yarn_pb2 as pb
from minihadoop.proto.yarn_pb2_grpc import NodeManagerStub
from minihadoop.yarn import wire
from minihadoop.yarn.errors import ApplicationNotFound
from minihadoop.yarn.log_archive import GatheredLogs
from minihadoop.yarn.reports import ApplicationReport, LogFile, NodeReport

_CHUNK_SIZE = 1 << 20
_NODE_TIMEOUT_S = 5.0
# Files give no portable sign that they have grown, so following looks again after a pause.
_PAUSES_S = (0.02, 0.25)


class LogChunk(NamedTuple):
    file: LogFile
    offset: int
    data: bytes


class LogReader:
    def __init__(
        self,
        config: Config,
        user: str,
        application_id: str,
        report: Callable[[], ApplicationReport | None],
        nodes: Callable[[], list[NodeReport]],
    ) -> None:
        self._config = config
        self._id = application_id
        self._report = report
        self._nodes = nodes
        self._open = ExitStack()
        self._stubs: dict[str, NodeManagerStub] = {}
        self._live: dict[LogFile, NodeManagerStub] = {}
        self._gathered = GatheredLogs(config, user, application_id, self._open)
        self._may_grow = True

    def close(self) -> None:
        self._open.close()

    def files(self) -> list[LogFile]:
        """A node deletes its copies only after gathering them, so nodes are asked first."""
        report = self._report()
        self._may_grow = bool(report and (not report.state.is_final or report.running_containers))
        self._live = {}
        for node in self._nodes() if report else ():
            if report and node.connected and node.name in report.nodes:
                self._list_on(node)
        found = {(file.container_id, file.name): file for file in self._live}
        if not self._may_grow:
            found = {(f.container_id, f.name): f for f in self._gathered.files()} | found
        if not report and not found:
            raise ApplicationNotFound(f"There is no application {self._id}, nor logs of one.")
        return [found[key] for key in sorted(found)]

    def chunks(
        self, wanted: Callable[[LogFile], bool], start: int, limit: int | None, follow: bool
    ) -> Iterator[LogChunk]:
        spans: dict[tuple[str, str], tuple[int, int]] = {}  # what is left to read of each
        pause_s = _PAUSES_S[0]
        while True:
            started_at, files = time.monotonic(), self.files()
            listing_s = time.monotonic() - started_at
            for file in filter(wanted, files):
                key = (file.container_id, file.name)
                first = start if start >= 0 else max(0, file.size + start)
                offset, end = spans.get(
                    key, (first, sys.maxsize if limit is None else first + limit)
                )
                while data := self._read(file, offset, min(end, file.size) - offset):
                    yield LogChunk(file, offset, data)
                    offset += len(data)
                    pause_s = _PAUSES_S[0]
                spans[key] = offset, end
            if not (follow and self._may_grow):
                return
            time.sleep(max(pause_s, min(listing_s, 1.0)))  # thousands of logs take long to list
            pause_s = min(pause_s * 1.2, _PAUSES_S[1])

    def _list_on(self, node: NodeReport) -> None:
        if node.address not in self._stubs:
            peer = f"NodeManager of {node.name}"
            opened = self._open.enter_context(
                channel(self._config, node.address, peer, retry=False)
            )
            self._stubs[node.address] = NodeManagerStub(opened)
        stub = self._stubs[node.address]
        try:
            listed = stub.ListLogs(pb.ApplicationId(id=self._id), timeout=_NODE_TIMEOUT_S)
        except Unreachable:
            return  # it gathers them when it returns
        self._live |= {wire.decode(file, LogFile): stub for file in listed.files}

    def _read(self, file: LogFile, offset: int, length: int) -> bytes:
        if (length := min(length, _CHUNK_SIZE)) <= 0:
            return b""
        if stub := self._live.get(file):
            part = pb.LogRange(
                container_id=file.container_id, name=file.name, offset=offset, length=length
            )
            try:
                return stub.ReadLog(part).data
            except Unreachable:
                return b""
            except FileNotFoundError:  # gathered since it was listed
                del self._live[file]
                self._gathered.files()
        return self._gathered.read(file, offset, length)

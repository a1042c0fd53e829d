"""Submitting, following and managing applications."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any, Self

from minihadoop.common.config import Config, load_config
from minihadoop.common.errors import Retriable, Unreachable
from minihadoop.common.rpc import backoff, channel
from minihadoop.hdfs.identity import client_user
from minihadoop.proto import yarn_pb2 as pb
from minihadoop.proto.common_pb2 import Empty
from minihadoop.proto.yarn_pb2_grpc import ResourceManagerStub
from minihadoop.yarn import checks, ids, wire
from minihadoop.yarn.client.logs import LogChunk, LogReader
from minihadoop.yarn.errors import ApplicationNotFound
from minihadoop.yarn.model import ApplicationSpec
from minihadoop.yarn.reports import (
    ApplicationReport,
    ClusterReport,
    ContainerReport,
    LogFile,
    NodeReport,
    NodeState,
    QueueReport,
)


class YarnClient:
    """Blocking and thread-safe."""

    def __init__(self, config: Config | None = None, *, user: str | None = None) -> None:
        self.config = config or load_config()
        self.user = user or client_user()
        self._channel = channel(
            self.config, self.config.addresses("resourcemanager"), "ResourceManager"
        )
        self._stub = ResourceManagerStub(self._channel)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def as_user(self, user: str) -> "YarnClient":
        """A client for another user, on the same connection."""
        other = object.__new__(YarnClient)
        vars(other).update(vars(self), user=user)
        return other

    def new_application_id(self) -> str:
        """For a caller that must know the id before it submits."""
        return self._stub.NewApplication(Empty()).id

    def submit(self, spec: ApplicationSpec, *, id: str = "") -> "Application":
        checks.check_application(spec)
        call_id = id or os.urandom(16).hex()
        request = pb.Submission(spec=wire.encode(spec), user=self.user, call_id=call_id, id=id)
        return Application(self, self._stub.Submit(request).id)

    def application(self, id: str) -> "Application":
        """A handle, made without a call. It takes an attempt's or a container's id too."""
        return Application(self, ids.application_of(id))

    def applications(self) -> list[ApplicationReport]:
        """Oldest first, without `detail`, and with diagnostics cut short."""
        listed = self._stub.ListApplications(Empty()).applications
        return [wire.decode(each, ApplicationReport) for each in listed]

    def watch_applications(self, type: str = "") -> Iterator[ApplicationReport]:
        """Every known application, then each whose state changes. A reconnect starts over."""
        return self._follow(lambda: self._stub.WatchApplications(pb.ApplicationType(type=type)))

    def containers(self, application_id: str = "") -> list[ContainerReport]:
        """All that run; or all of one application, ended ones too, until it is cleaned up."""
        listed = self._stub.ListContainers(pb.ApplicationId(id=application_id)).containers
        return [wire.decode(each, ContainerReport) for each in listed]

    def nodes(self, *, running_only: bool = False) -> list[NodeReport]:
        nodes = [wire.decode(each, NodeReport) for each in self._stub.ListNodes(Empty()).nodes]
        nodes.sort(key=lambda node: (len(node.name), node.name))
        return [node for node in nodes if not running_only or node.state is NodeState.RUNNING]

    def queues(self) -> list[QueueReport]:
        return [wire.decode(each, QueueReport) for each in self._stub.ListQueues(Empty()).queues]

    def cluster(self) -> ClusterReport:
        return wire.decode(self._stub.GetCluster(Empty()), ClusterReport)

    def drain(self, node: str, *, undo: bool = False) -> None:
        """Start nothing more on a node. It is DECOMMISSIONED once nothing needs it."""
        self._stub.Drain(pb.DrainRequest(node=node, user=self.user, draining=not undo))

    def refresh_queues(self) -> None:
        """Have the ResourceManager read the scheduler's settings from its config file again."""
        self._stub.RefreshQueues(pb.RefreshRequest(user=self.user))

    def wait_ready(self, node_names: Iterable[str], timeout_s: float = 60.0) -> None:
        request, problem = pb.NodeNames(names=node_names), ""
        for pause_s in backoff(timeout_s):
            try:
                if not (missing := self._stub.AwaitNodes(request).names):
                    return
                problem = f"No NodeManager has registered for {', '.join(missing)}."
            except Retriable as error:
                problem = str(error)
                time.sleep(pause_s)
        raise Unreachable(f"YARN was not ready in {timeout_s:g} s. {problem}")

    def _follow(self, open_stream: Callable[[], Any]) -> Iterator[ApplicationReport]:
        """Reports from a stream, which is opened again whenever the ResourceManager returns."""
        while True:
            stream = open_stream()
            try:
                for report in stream:
                    yield wire.decode(report, ApplicationReport)
                return
            except Retriable:
                pass
            finally:
                stream.cancel()
            self._stub.GetCluster(Empty())  # a unary call knows how long to wait for it


class Application:
    def __init__(self, client: YarnClient, id: str) -> None:
        self.id = id
        self._client = client
        self._stub = client._stub

    def __repr__(self) -> str:
        return f"<Application {self.id}>"

    def report(self) -> ApplicationReport:
        report = self._stub.GetApplication(pb.ApplicationId(id=self.id))
        return wire.decode(report, ApplicationReport)

    def watch(self, *, until_cleaned_up: bool = False) -> Iterator[ApplicationReport]:
        """A report now and after each change, to the final one."""
        reports: Any = self._client._follow(lambda: self._stub.Watch(pb.ApplicationId(id=self.id)))
        with closing(reports):
            for report in reports:
                yield report
                if report.state.is_final and not until_cleaned_up:
                    return

    def wait(self, *, until_cleaned_up: bool = False) -> ApplicationReport:
        for report in self.watch(until_cleaned_up=until_cleaned_up):
            last = report
        return last

    def kill(self, diagnostics: str = "") -> ApplicationReport:
        """Returns once its containers and `cleanup` paths are gone, or else after ten seconds."""
        request = pb.KillRequest(id=self.id, user=self._client.user, diagnostics=diagnostics)
        return wire.decode(self._stub.Kill(request), ApplicationReport)

    def move(self, queue: str) -> None:
        self._stub.Move(pb.MoveRequest(id=self.id, user=self._client.user, queue=queue))

    def containers(self) -> list[ContainerReport]:
        return self._client.containers(self.id)

    def log_files(self) -> list[LogFile]:
        """The logs that have something in them, whether on the nodes or gathered into HDFS."""
        with closing(self._log_reader()) as reader:
            return reader.files()

    def logs(
        self,
        *,
        container: str | None = None,
        name: str | None = None,
        where: Callable[[LogFile], bool] = bool,
        offset: int = 0,
        limit: int | None = None,
        follow: bool = False,
    ) -> Iterator[LogChunk]:
        """The logs' bytes, each file's in order, from `offset` and up to `limit` of each.

        A negative offset counts from a file's end. With `follow`, it goes on until the
        application's last container has ended.
        """

        def wanted(file: LogFile) -> bool:
            named = container in (None, file.container_id) and name in (None, file.name)
            return named and where(file)

        with closing(self._log_reader()) as reader:
            yield from reader.chunks(wanted, offset, limit, follow)

    def _log_reader(self) -> LogReader:
        def report() -> ApplicationReport | None:
            try:
                return self.report()
            except ApplicationNotFound:  # its gathered logs may outlive the memory of it
                return None

        client = self._client
        return LogReader(client.config, client.user, self.id, report, client.nodes)

"""The health and Prometheus metrics of every daemon, gathered through their Monitor service."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from aiohttp import hdrs, web

from minihadoop.common.errors import MiniHadoopError
from minihadoop.common.rpc import aio_channel
from minihadoop.gateways.backend import BACKEND, Backend
from minihadoop.proto.common_pb2 import Empty
from minihadoop.proto.common_pb2_grpc import MonitorStub

LIVENESS_PATH = "/health"

_ANSWER_S = 3.0


@dataclass(frozen=True)
class Reading:
    """How one daemon is."""

    role: str
    node: str
    address: str
    up: bool = False
    problem: str = ""
    metrics: dict[str, float] = field(default_factory=dict)

    @property
    def healthy(self) -> bool:
        return self.up and not self.problem

    @property
    def serves(self) -> bool:
        """False for a standby."""
        return self.up and bool(self.metrics.get("ha_active", True))


class Monitor:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        # By role, as their master last listed them, so that they are still asked while it is down.
        self._workers: dict[str, list[Reading]] = {}

    async def read(self) -> list[Reading]:
        """Ask every daemon, all at once."""
        config = self._backend.config
        known = [
            Reading(role, name, address)
            for role in ("namenode", "resourcemanager", "historyserver")
            for name, address in (config.members(role) or {"": getattr(config, role)}).items()
        ]
        masters = await self._ask([*known, Reading("console", "", self._backend.own_address)])
        with suppress(MiniHadoopError):
            await self._find_workers({master.role for master in masters if master.serves})
        return masters + await self._ask([w for each in self._workers.values() for w in each])

    async def _find_workers(self, masters_up: set[str]) -> None:
        backend = self._backend
        if "namenode" in masters_up:
            self._workers["datanode"] = [
                Reading("datanode", node.name, node.address)
                for node in (await backend.call(backend.admin.report)).nodes
                if node.service != "decommissioned"
            ]
        if "resourcemanager" in masters_up:
            self._workers["nodemanager"] = [
                Reading("nodemanager", node.name, node.address)
                for node in await backend.call(backend.yarn().nodes)
                if node.state != "DECOMMISSIONED"
            ]

    async def _ask(self, daemons: list[Reading]) -> list[Reading]:
        return list(await asyncio.gather(*map(self._inspect, daemons)))

    async def _inspect(self, daemon: Reading) -> Reading:
        if not daemon.address:
            return replace(
                daemon, problem="It has not joined the cluster since its master started."
            )
        config, peer = self._backend.config, f"{daemon.role} {daemon.node}".strip()
        try:
            async with aio_channel(config, daemon.address, peer, retry=False) as channel:
                reply = await MonitorStub(channel).Inspect(Empty(), timeout=_ANSWER_S)
        except MiniHadoopError as error:
            return replace(daemon, problem=str(error))
        if (reply.role, reply.node) != (daemon.role, daemon.node):
            return replace(daemon, problem=f"Another daemon now listens at {daemon.address}.")
        return replace(daemon, up=True, problem=reply.problem, metrics=dict(reply.metrics))


MONITOR = web.AppKey("monitor", Monitor)


def mount(app: web.Application) -> None:
    app[MONITOR] = Monitor(app[BACKEND])
    app.router.add_get(LIVENESS_PATH, _liveness)
    app.router.add_get("/health/daemons", _health)
    app.router.add_get("/metrics", _metrics)


async def _liveness(request: web.Request) -> web.Response:
    return web.Response(text="ok\n")


async def _health(request: web.Request) -> web.Response:
    readings = await request.app[MONITOR].read()
    healthy = all(reading.healthy for reading in readings)
    daemons = [
        {"role": r.role, "node": r.node or None, "healthy": r.healthy, "problem": r.problem}
        for r in readings
    ]
    return web.json_response(
        {"healthy": healthy, "daemons": daemons}, status=200 if healthy else 503
    )


async def _metrics(request: web.Request) -> web.Response:
    from prometheus_client import CollectorRegistry, Metric
    from prometheus_client.exposition import choose_encoder

    families: dict[str, Metric] = {}
    for reading in await request.app[MONITOR].read():
        for name, value in _samples(reading):
            if name not in families:
                kind = "counter" if name.endswith("_total") else "gauge"
                words = name.removeprefix("minihadoop_").replace("_", " ")
                families[name] = Metric(name.removesuffix("_total"), words, kind)
            families[name].add_sample(name, {"role": reading.role, "node": reading.node}, value)

    class Gathered(CollectorRegistry):
        def collect(self) -> Iterator[Metric]:
            return iter(families.values())

    encode, content_type = choose_encoder(request.headers.get(hdrs.ACCEPT, ""))
    return web.Response(body=encode(Gathered()), headers={hdrs.CONTENT_TYPE: content_type})


def _samples(reading: Reading) -> Iterator[tuple[str, float]]:
    yield "minihadoop_up", reading.up
    yield "minihadoop_healthy", reading.healthy
    for name, value in sorted(reading.metrics.items()):
        yield re.sub(r"\W", "_", f"minihadoop_{reading.role}_{name}"), value

import asyncio
import errno
from contextlib import asynccontextmanager

import pytest

from minihadoop.common.config import config_from
from minihadoop.common.errors import (
    ConfigError,
    InternalError,
    InvalidRequest,
    Retriable,
    Unauthenticated,
    Unreachable,
)
from minihadoop.common.rpc import Server, aio_channel, channel, pack, unpack
from minihadoop.proto.common_pb2 import Empty, Inspection
from minihadoop.proto.common_pb2_grpc import MonitorStub


def config_with_token(folder, token):
    (folder / token).write_text(token)
    return config_from({"token_file": token}, folder=folder)


class Failing:
    SERVICE = "minihadoop.Monitor"

    def __init__(self, *errors):
        self.errors = list(errors)
        self.calls = 0

    async def Inspect(self, request, context):
        self.calls += 1
        if self.errors:
            raise self.errors.pop(0)
        return Inspection(role="fine")


@asynccontextmanager
async def serving(config, servicer):
    server = Server(config, servicer)
    yield await server.start("127.0.0.1")
    await server.stop()


async def blocking_call(config, address):
    with channel(config, address, "Peer") as opened:
        return await asyncio.to_thread(MonitorStub(opened).Inspect, Empty())


async def async_call(config, address):
    async with aio_channel(config, address, "Peer") as opened:
        return await MonitorStub(opened).Inspect(Empty())


@pytest.fixture(params=[blocking_call, async_call])
def ask(request, tmp_path):
    """Serve a servicer, call it once, and give the reply or the error."""

    async def ask(servicer, token="right"):
        async with serving(config_with_token(tmp_path, "right"), servicer) as address:
            call = request.param(config_with_token(tmp_path, token), address)
            return (await asyncio.gather(call, return_exceptions=True))[0]

    return lambda *args, **kwargs: asyncio.run(ask(*args, **kwargs))


@pytest.mark.parametrize(
    "error",
    [
        FileNotFoundError(errno.ENOENT, "No such file or directory", "/é" * 3000),
        OSError(errno.EDQUOT, "over quota"),
        PermissionError("not yours"),
        InvalidRequest("never"),
    ],
)
def test_errors_arrive_as_themselves(ask, error):
    arrived = ask(Failing(error))
    assert (type(arrived), str(arrived)) == (type(error), str(error))


def test_a_bug_arrives_as_an_internal_error(ask):
    assert isinstance(ask(Failing(KeyError("x"))), InternalError)


def test_retriable_errors_are_waited_out(ask):
    assert ask(Failing(Retriable("soon"), Retriable("soon"))).role == "fine"


def test_a_wrong_token_reaches_no_servicer(ask):
    servicer = Failing()
    assert isinstance(ask(servicer, token="wrong"), Unauthenticated)
    assert servicer.calls == 0


def test_a_busy_port_and_an_absent_daemon_are_explained(tmp_path):
    config = config_with_token(tmp_path, "right")

    async def scenario():
        async with serving(config, Failing()) as address:
            with pytest.raises(ConfigError, match="in use"):
                await Server(config).start("127.0.0.1", int(address.rpartition(":")[2]))
        with pytest.raises(Unreachable, match="minihadoop up"):
            await blocking_call(config, address)

    asyncio.run(scenario())


def test_frames_round_trip():
    header, payload = unpack(Inspection, pack(Inspection(pid=7), b"ab", memoryview(b"cd")))
    assert (header.pid, bytes(payload)) == (7, b"abcd")


def test_a_server_that_has_stopped_has_no_call_left(tmp_path):
    class Lingering:
        SERVICE = "minihadoop.Monitor"
        entered, left = asyncio.Event(), False

        async def Inspect(self, request, context):
            self.entered.set()
            try:
                await asyncio.Event().wait()
            finally:
                await asyncio.sleep(0.1)
                self.left = True

    async def run():
        config, servicer = config_with_token(tmp_path, "right"), Lingering()
        async with serving(config, servicer) as address:
            call = asyncio.create_task(async_call(config, address))
            await servicer.entered.wait()
        assert servicer.left
        await asyncio.gather(call, return_exceptions=True)

    asyncio.run(run())

import asyncio
from types import SimpleNamespace

from minihadoop.common.config import Node
from minihadoop.common.rpc import Server, pack
from minihadoop.hdfs import storage
from minihadoop.hdfs.datanode.attendant import Attendant
from minihadoop.hdfs.datanode.fence import Fence
from minihadoop.proto.common_pb2 import Empty
from minihadoop.proto.namenode_admin_pb2 import Commands
from tests.common.test_rpc import config_with_token
from tests.hdfs.datanode.test_store import load


class Registry:
    """Its first session ends right after one command."""

    SERVICE = "minihadoop.hdfs.DataNodeRegistry"

    def __init__(self):
        self.sessions, self.rejoined = 0, asyncio.Event()

    async def Attend(self, messages, context):
        await anext(aiter(messages))
        self.sessions += 1
        if self.sessions == 1:
            await context.write(Commands(cluster_id="CID-test", keep_checkpoint=5))
        else:
            self.rejoined.set()


class Checkpoints:
    SERVICE = "minihadoop.hdfs.NameNodeAdmin"

    def __getattr__(self, unused_method):
        return print

    async def FetchCheckpoint(self, caller, context):
        yield pack(Empty(), b"page")


def test_a_command_may_outlast_its_session(tmp_path):
    async def run():
        config, registry, spawned = config_with_token(tmp_path, "token"), Registry(), []

        def spawn_late(work):
            async def late():
                await registry.rejoined.wait()
                await work

            if work.__name__ != "attempt":
                return asyncio.create_task(work)
            return spawned.append(asyncio.create_task(late()))

        server = Server(config, registry, Checkpoints())
        daemon = SimpleNamespace(config=config, node=Node("n"), address="", spawn=spawn_late)
        address, store = await server.start("127.0.0.1"), load(tmp_path / "data")
        attendant = Attendant(daemon, store, None, address, Fence(tmp_path / "fence"), 0)
        attending = asyncio.create_task(attendant.attend_forever())
        await registry.rejoined.wait()
        await asyncio.gather(*spawned)
        attending.cancel()
        await server.stop()

    asyncio.run(run())
    assert storage.checkpoint_copies([tmp_path / "data"])

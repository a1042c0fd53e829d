"""The NameNode's core and client service, behind a network that delays, repeats and drops.

A DataNode's session is a stream: its messages may be late, and are lost when it breaks. A client's
call may be lost, lose its reply, or arrive again long after it was answered.
"""

import random
from collections import Counter, defaultdict, deque
from contextlib import suppress
from itertools import count
from types import SimpleNamespace

import pytest

from minihadoop.common.errors import Retriable
from minihadoop.hdfs.client.status import locations
from minihadoop.hdfs.errors import MissingBlock, NoDataNodes, SessionOver
from minihadoop.hdfs.namenode.client_service import ClientService
from minihadoop.hdfs.namenode.keeper import Keeper
from minihadoop.proto import namenode_pb2 as pb
from minihadoop.proto.namenode_admin_pb2 import Replicas
from tests.chaos.seeds import SEEDS
from tests.hdfs.namenode.simulation import BLOCK_SIZE, Simulation, options


class Unreliable(Simulation):
    def __init__(self, dice):
        self.dice, self.calm = dice, False
        self.up, self.down = defaultdict(deque), defaultdict(deque)
        self.echoes, self.call_ids = [], count(1)
        self.sizes = {}  # acknowledged, by path
        super().__init__("aabbc", dead_after_s=4, safe_mode_grace_s=2, lease_hard_s=1e9)

    def restart(self, connect=None):
        async def sync():
            pass

        self.up.clear()
        self.down.clear()
        self.echoes.clear()  # calls in flight end with their connections
        super().restart(connect)
        self.core.namespace.time_ms = 0  # the keeper reads the real time of day
        journal = SimpleNamespace(
            append=lambda entry: self.entries.append(entry), sync=sync, low_on_space=False
        )
        daemon = SimpleNamespace(clock=lambda: self.now)
        self.service = ClientService(Keeper(daemon, self.core, journal, None), None)

    def greet(self, name):
        self.down[name].clear()
        return super().greet(name)

    def say(self, name, message):
        self.up[name].append((self.nodes[name].session, message))

    def deliver_up(self, name):
        session, message = self.up[name].popleft()
        try:
            self.core.membership.hear(self.known(name), session, message)
        except SessionOver:
            if session == self.nodes[name].session:
                self.stop(name)

    def deliver_down(self, name):
        commands, node = self.down[name].popleft(), self.nodes[name]
        registry = self.core.namespace.nodes
        waiting, registry.outbox = registry.outbox, {self.known(name): commands}
        for order in [order for order in commands.copy if node.has(order.block)]:
            if order.block.id not in commands.delete:  # a DataNode copies nothing that it has
                commands.copy.remove(order)
                commands.confirm.append(order.block.id)
                node.ended_copies.append(order.block.id)
        self.obey()
        registry.outbox = waiting

    def step(self):
        dice, core = self.dice, self.core
        self.now += 0.25
        for name, node in self.nodes.items():
            if not node.running and (self.calm or dice.random() < 0.1):
                self.start(name)
            if node.running:
                self.say(name, node.heartbeat())
            for queue, deliver in ((self.up, self.deliver_up), (self.down, self.deliver_down)):
                if self.calm or dice.random() < 0.25:
                    for _ in range(len(queue[name]) if self.calm else dice.randint(1, 12)):
                        if queue[name]:
                            deliver(name)
        core.membership.bury_silent()
        assert not core.tick(), "no writer here falls silent"
        self.commit()
        core.work()
        outbox, core.namespace.nodes.outbox = core.namespace.nodes.outbox, {}
        for known, commands in outbox.items():
            self.down[known.name].append(commands)
        core.check_invariants()

    def mishap(self):
        match self.dice.choices(["stop", "restart", "checkpoint", "echo", ""], [8, 1, 1, 20, 70]):
            case ["stop"]:
                self.stop(self.dice.choice(list(self.nodes)))
            case ["restart"]:
                self.restart()
            case ["checkpoint"]:
                self.checkpoint()
            case ["echo"] if self.echoes:
                self.arrive(*self.dice.choice(self.echoes))

    def arrive(self, method, request):
        try:
            getattr(self.service, method)(request, None).send(None)
        except StopIteration as end:
            return end.value
        raise AssertionError("nothing here waits")

    # What follows are clients: generators that yield wherever time may pass.

    def call(self, method, kind, **fields):
        caller = pb.Caller(user="root", call_id=b"%d" % next(self.call_ids))
        request, reply = kind(caller=caller, **fields), None
        while reply is None or self.dice.random() < 0.2:
            yield
            earlier, reply = reply, None
            with suppress(Retriable, NoDataNodes, MissingBlock):
                reply = self.arrive(method, request)
                assert earlier in (None, reply) or method == "NewStamp", "a repeat acted anew"
        self.echoes.append((method, request))
        return reply

    def client(self, name):
        dice, paths = self.dice, []
        for number in count():
            if self.calm:
                return
            path = dice.choice(paths) if paths else None
            action = dice.choice(["create", "append", "append", "truncate", "setrep", "delete"])
            if action == "create" or not path:
                paths.append(path := f"/{name}{number}")
                settings = options(replication=dice.randint(1, 3))
                yield from self.stream("Create", pb.CreateRequest, path, options=settings)
            elif action == "append":
                yield from self.stream("Append", pb.AppendRequest, path)
            elif action == "truncate":
                self.sizes[path] = size = dice.randint(0, self.sizes[path])
                yield from self.call("Truncate", pb.TruncateRequest, path=path, size=size)
            elif action == "setrep":
                wanted = {"path": path, "replication": dice.randint(1, 4)}
                yield from self.call("SetAttributes", pb.AttributesRequest, **wanted)
            else:
                paths.remove(path)
                del self.sizes[path]
                yield from self.call("Delete", pb.DeleteRequest, path=path)

    def stream(self, method, kind, path, **fields):
        opened = yield from self.call(method, kind, path=path, holder="writer", **fields)
        assert opened.size == self.sizes.get(path, 0)
        lease = pb.Lease(file_id=opened.file_id, holder="writer")
        total = left = self.dice.randint(1, 2 * BLOCK_SIZE)
        blocks, last_size = locations(opened.last), 0
        while left:
            if not blocks:
                more = {"last_size": last_size, "first_bytes": 1}
                reply = yield from self.call("AddBlock", pb.AddBlockRequest, lease=lease, **more)
                blocks = locations(reply)
            [block], blocks = blocks, ()
            last_size = min(block.length + left, BLOCK_SIZE)
            left -= last_size - block.length
            yield from self.write_block(lease, block, last_size)
        yield from self.call("Complete", pb.CompleteRequest, lease=lease, last_size=last_size)
        self.sizes[path] = opened.size + total

    def write_block(self, lease, block, size):
        """As the real pipeline: when a node fails, the others move on to a new stamp."""
        id, stamp, names, must_reopen = block.block_id, block.stamp, block.nodes, bool(block.length)
        while True:
            if must_reopen:
                stamp = (yield from self.call("NewStamp", pb.LeaseRequest, lease=lease)).stamp
                old = SimpleNamespace(id=id, stamp=block.stamp, size=block.length)
                names = [n for n in names if not block.length or self.nodes[n].has(old)]
                assert names, "an append was sent only to nodes that lack the block"
                for name in names:
                    self.nodes[name].put(id, stamp, block.length, Replicas.OPEN)
                moved = {"lease": lease, "stamp": stamp, "nodes": names}
                yield from self.call("UpdatePipeline", pb.PipelineRequest, **moved)
            survivors = [n for n in names if self.dice.random() < 0.9] or names
            for name in survivors:
                yield
                if not block.length or id in self.nodes[name].replicas:
                    self.nodes[name].put(id, stamp, size)
            if len(survivors) == len(names):
                return
            names, must_reopen = survivors, True

    def check_nothing_is_lost(self):
        for path, size in self.sizes.items():
            file = self.find(path)
            assert file.size >= size
            assert all(self.holders(block) for block in file.blocks if block.size), path


@pytest.mark.parametrize("seed", SEEDS)
def test_the_namenode_loses_nothing_and_does_each_call_once(seed):
    sim = Unreliable(random.Random(seed))
    clients = [sim.client(name) for name in "xyz"]
    for step in range(450):
        sim.calm = step >= 300
        if not sim.calm:
            sim.mishap()
        sim.step()
        clients = [client for client in clients if next(client, "done") != "done"]
        sim.check_nothing_is_lost()

    assert not clients
    files = sim.core.namespace.root.children
    assert {f"/{name}" for name in files} - {"/tmp", "/user"} == sim.sizes.keys()
    assert {path: sim.find(path).size for path in sim.sizes} == sim.sizes
    blocks = [block for path in sim.sizes for block in sim.find(path).blocks]
    stored = Counter(id for node in sim.nodes.values() for id in node.replicas)
    assert stored == {block.id: block.replication for block in blocks}
    assert all(sim.believed(block) == sim.holders(block) for block in blocks)

"""The NameNode's real core, with a clock in the hand and DataNodes that are dictionaries."""

from minihadoop.common.config.hdfs import HdfsConfig
from minihadoop.hdfs.namenode import edits, image
from minihadoop.hdfs.namenode.core import Core
from minihadoop.hdfs.namenode.namespace import Namespace
from minihadoop.proto.datanode_pb2 import Endpoint
from minihadoop.proto.namenode_admin_pb2 import DiskUsage, Greeting, NodeMessage, Replicas
from minihadoop.proto.namenode_pb2 import FileOptions, Writer

BLOCK_SIZE = 100
START_MS = 1_800_000_000_000


def options(**settings):
    usual = {"replication": 3, "block_size": BLOCK_SIZE, "mode": 0o644, "parents": True}
    return FileOptions(**usual | settings)


def columns(rows):
    return Replicas(
        **dict(zip(("ids", "stamps", "sizes", "states"), zip(*rows, strict=True), strict=False))
    )


class FakeNode:
    def __init__(self, name, rack, capacity=10**6):
        self.name, self.rack, self.capacity = name, rack, capacity
        self.replicas = {}  # id: (stamp, size, state)
        self.running = False
        self.changes, self.ended_copies = [], []

    def put(self, block_id, stamp, size, state=Replicas.FINISHED):
        self.replicas[block_id] = stamp, size, state
        self.changes.append((block_id, stamp, size, state))

    def drop(self, block_id):
        self.replicas.pop(block_id, None)
        self.changes.append((block_id, 0, 0, Replicas.GONE))

    def has(self, block):
        stamp, size, state = self.replicas.get(block.id, (0, 0, None))
        return stamp >= block.stamp and size >= block.size and state != Replicas.CORRUPT

    def heartbeat(self, **fields):
        used = sum(size for _, size, _ in self.replicas.values())
        message = NodeMessage(
            usage=DiskUsage(capacity=self.capacity, used=used, remaining=self.capacity - used),
            changes=columns(self.changes),
            ended_copies=self.ended_copies,
            **fields,
        )
        self.changes, self.ended_copies = [], []
        return message


class Simulation:
    def __init__(self, racks="aab", **settings):
        """A node for each letter, in the rack of that name."""
        self.config = HdfsConfig(**settings)
        self.now = 0.0
        self.pages = list(image.save(Namespace("CID-test", "root", START_MS), {}, 1))
        self.entries = []
        self.nodes = {f"n{i}": FakeNode(f"n{i}", f"/{rack}") for i, rack in enumerate(racks, 1)}
        self.copied = []
        self.restart(connect=self.nodes)

    @property
    def root(self):
        return self.core.users.superuser

    def restart(self, connect=None):
        """Load the NameNode anew from its checkpoint and journal."""
        pages, entries = iter(self.pages), iter(self.entries)
        self.core = Core.load(pages, entries, self.config, "root", lambda: self.now)
        self.core.namespace.time_ms = START_MS + int(self.now * 1000)
        running = [name for name, node in self.nodes.items() if node.running]
        for node in self.nodes.values():
            node.running = False
        for name in running if connect is None else connect:
            self.start(name)

    def checkpoint(self):
        self.commit()
        self.pages, self.entries = list(image.save(self.core.namespace, self.core.calls, 2)), []

    def commit(self):
        if transaction := self.core.commit():
            self.entries.append(edits.encode(transaction))

    def greet(self, name):
        node = self.nodes[name]
        greeting = Greeting(endpoint=Endpoint(name=name, rack=node.rack), storage_id=name)
        node.session = self.core.membership.greet(greeting).session
        node.running, node.changes, node.ended_copies = True, [], []
        self.commit()
        return NodeMessage(report_page=columns((i, *row) for i, row in node.replicas.items()))

    def start(self, name):
        self.say(name, self.greet(name))
        self.say(name, self.nodes[name].heartbeat(report_done=True))
        self.core.safety.update()

    def stop(self, name):
        self.nodes[name].running = False
        self.core.membership.disconnected(self.known(name), self.nodes[name].session)

    def known(self, name):
        return self.core.namespace.nodes.by_name[name]

    def say(self, name, message):
        self.core.membership.hear(self.known(name), self.nodes[name].session, message)

    def run(self, seconds=5):
        """Let so much time pass, with heartbeats, and every command carried out."""
        recoveries = []
        for _ in range(seconds):
            self.now += 1
            self.core.namespace.time_ms = START_MS + int(self.now * 1000)
            for name, node in self.nodes.items():
                if node.running:
                    self.say(name, node.heartbeat())
            self.core.membership.bury_silent()
            recoveries += self.core.tick()
            self.commit()
            self.core.work()
            self.obey()
        self.core.check_invariants()
        return recoveries

    def obey(self):
        registry = self.core.namespace.nodes
        outbox, registry.outbox = registry.outbox, {}
        for known, commands in outbox.items():
            node = self.nodes[known.name]
            if not node.running:
                continue
            for block_id in commands.delete:
                node.drop(block_id)
            for block_id in commands.confirm:
                row = node.replicas.get(block_id)
                node.put(block_id, *row) if row else node.drop(block_id)
            for block in commands.seal:
                if node.has(block) and node.replicas[block.id][0] == block.stamp:
                    node.put(block.id, block.stamp, block.size)
            for order in commands.copy:
                sources = [self.nodes[source.name] for source in order.sources]
                if any(source.running and source.has(order.block) for source in sources):
                    node.put(order.block.id, order.block.stamp, order.block.size)
                    self.copied.append(order.block.id)
                node.ended_copies.append(order.block.id)

    def pipeline(self, block):
        return self.core.namespace.blocks.open[block.id].nodes

    def fill(self, opened, size, node=""):
        """Write `size` more bytes as a client would. Returns the last block's size."""
        block = self.core.leases.open_block(opened)
        last_size = block.size if block else 0
        if block and size:
            survivors = [name for name in self.pipeline(block) if self.nodes[name].running]
            stamp = self.core.namespace.new_stamp()
            self.core.writes.update_pipeline(opened, stamp, survivors)
        while size:
            if not block or last_size == BLOCK_SIZE:
                first_bytes = min(size, BLOCK_SIZE)
                block = self.core.writes.add_block(
                    opened, last_size, Writer(node=node), first_bytes
                )
                last_size = 0
            count = min(size, BLOCK_SIZE - last_size)
            last_size, size = last_size + count, size - count
            for name in self.pipeline(block):
                self.nodes[name].put(block.id, block.stamp, last_size)
        self.commit()
        return last_size

    def write(self, path, size=BLOCK_SIZE, node="", user=None, **settings):
        user = user or self.root
        opened = self.core.writes.create(user, path, options(**settings), "writer", atomic=False)
        return self.close(opened, self.fill(opened, size, node))

    def append(self, path, size):
        opened = self.core.writes.append(self.root, path, "writer")
        return self.close(opened, self.fill(opened, size))

    def close(self, opened, last_size):
        self.core.writes.complete(self.root, opened, last_size)
        self.commit()
        return opened.file

    def holders(self, block):
        """The nodes that really have a good replica, whatever the NameNode thinks."""
        return [name for name, node in self.nodes.items() if node.has(block)]

    def believed(self, block):
        return sorted(node.name for node in self.core.namespace.nodes.of(block.holders))

    def find(self, path):
        return self.core.tree.find(self.root, path)[1]

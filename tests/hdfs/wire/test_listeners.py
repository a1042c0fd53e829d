"""What no well-behaved client sends, from one that is written out here. Real clients are in
tests/clients/test_hdfs_protocol.py."""

import json
import os
import socket
import struct
from contextlib import ExitStack, contextmanager
from xml.etree import ElementTree

import pytest

from minihadoop.common.rpc.transport import split_address
from minihadoop.hdfs.wire import data_packets, framing, rpc
from minihadoop.hdfs.wire.namenode import ClientProtocol
from minihadoop.proto import hadoop_data_pb2 as data
from minihadoop.proto import hadoop_namenode_pb2 as pb
from minihadoop.proto.hadoop_rpc_pb2 import CallHeader, ConnectionContext, MethodHeader, ReplyHeader
from tests.support import minihadoop, require

CRC32C = data.Checksum(kind=data.Checksum.CRC32C, chunk_size=512)


class Peer:
    def __init__(self, stream):
        self.stream, self.client_id, self.calls = stream, os.urandom(16), 0

    def send(self, raw):
        self.stream.write(raw)
        self.stream.flush()
        return self

    def receive(self, kind):
        prefix = self.stream.read(1)
        while prefix[-1] & 0x80:
            prefix += self.stream.read(1)
        return kind.FromString(self.stream.read(framing.read_size(prefix)[0]))

    def reply(self, kind=pb.Nothing):
        self.stream.read(4)
        header = self.receive(ReplyHeader)
        return header if header.status else self.receive(kind)

    def call(self, method, request, kind=pb.Nothing, protocol=ClientProtocol.SERVICE):
        self.calls += 1
        header = CallHeader(call_id=self.calls, client_id=self.client_id)
        body = framing.delimited(header, MethodHeader(method=method, protocol=protocol), request)
        return self.send(struct.pack(">I", len(body)) + body).reply(kind)

    def operate(self, number, request):
        return self.send(bytes([0, 28, number]) + framing.delimited(request)).receive(
            data.BlockReply
        )

    def packet(self, offset, content, sums=None):
        sums = sums or data_packets.sums_of(content, CRC32C)
        self.calls += 1
        self.send(data_packets.head(offset, self.calls, len(content), sums) + content)
        return list(self.receive(data.PacketAck).statuses)

    @property
    def is_closed(self):
        return self.stream.read(1) == b""


@pytest.fixture
def connect():
    def connect(address):
        connection = stack.enter_context(socket.create_connection(address, timeout=60))
        return Peer(stack.enter_context(connection.makefile("rwb")))

    with ExitStack() as stack:
        yield connect


@pytest.fixture
def address(cluster):
    return split_address(cluster.config.hdfs_addresses[0])


@pytest.fixture
def greeting(fs):
    return rpc.greeting(ConnectionContext(user=ConnectionContext.User(effective=fs.user)))


@pytest.fixture
def namenode(connect, address, greeting):
    return connect(address).send(greeting)


@pytest.fixture
def block(namenode, folder):
    """The first block of a new file, which is being written by `me`."""
    file = {"path": f"{folder}/f", "holder": "me"}
    options = {"permission": pb.Permission(mode=0o644), "replication": 3, "block_size": 4096}
    namenode.call("create", pb.CreateRequest(**file, **options))
    return namenode.call("addBlock", pb.AddBlockRequest(**file), pb.LocatedReply).block


def first_node(block):
    return block.nodes[0].id.address, block.nodes[0].id.transfer_port


def write_request(block, **fields):
    base = data.BlockHeader(block=block.block, token=block.token)
    fields = {"stage": data.WriteBlock.CREATE, "targets": block.nodes[1:]} | fields
    header = data.ClientHeader(base=base)
    return data.WriteBlock(header=header, checksum=CRC32C, **fields)


def serves(namenode):
    return namenode.call("getFileInfo", pb.PathRequest(path="/"), pb.StatusReply).status.id == 1


@pytest.mark.parametrize("method", ["createSnapshot", "_list", "__init__", ""])
def test_an_unknown_call_gets_hadoops_error_and_the_connection_goes_on(method, namenode):
    error = namenode.call(method, pb.Nothing())
    assert (error.status, error.detail) == (ReplyHeader.ERROR, ReplyHeader.NO_SUCH_METHOD)
    assert error.java_class == "org.apache.hadoop.ipc.RpcNoSuchMethodException"
    assert namenode.call(method, pb.Nothing(), protocol="x").detail == ReplyHeader.NO_SUCH_PROTOCOL
    assert serves(namenode)


@pytest.mark.parametrize(
    ("greets", "raw", "cause"),
    [
        (False, b"GET / HTTP/1.1\r\n\r\n", "WebHDFS"),
        (False, b"hrpc\x04\0\0", "version 4"),
        (False, b"hrpc\x09\0\0\0\0\0\1\0", "context must come first"),
        (True, b"\xff\xff\xff\xff", "may have 4194304 bytes"),
        (True, b"\0\0\0\0", "no valid size"),
        (True, b"\0\0\0\x02\x09\0", "cut short"),
        (True, b"\0\0\0\x03\x02\xff\xff", "not a valid CallHeader"),
        (True, b"\0\0\0\x03\0\x01\xff", "not a valid MethodHeader"),
    ],
)
def test_a_bad_frame_closes_its_own_connection(
    greets, raw, cause, connect, address, greeting, namenode
):
    assert serves(namenode)
    peer = connect(address).send(greeting * greets + raw)
    error = peer.reply()
    assert error.status == ReplyHeader.FATAL and cause in error.message
    assert peer.is_closed and serves(namenode)


def test_a_repeated_call_acts_once(namenode, fs, folder):
    fs.write_bytes(f"{folder}/a", b"")
    rename = pb.RenameRequest(path=f"{folder}/a", target=f"{folder}/b")
    assert namenode.call("rename", rename, pb.Verdict).result
    namenode.calls -= 1
    assert namenode.call("rename", rename, pb.Verdict).result
    assert not namenode.call("rename", rename, pb.Verdict).result


def test_bytes_that_are_sent_again_are_stored_once(connect, namenode, block, fs, folder):
    node = connect(first_node(block))
    assert node.operate(80, write_request(block)).status == data.SUCCESS
    for offset, content in [(0, b"ab"), (0, b"abcd"), (0, b"a"), (4, b"e"), (5, b"")]:
        assert node.packet(offset, content) == [data.SUCCESS] * 3
    block.block.size = 5
    namenode.call("complete", pb.CompleteRequest(path=f"{folder}/f", holder="me", last=block.block))
    assert fs.read_bytes(f"{folder}/f") == b"abcde"


def test_a_damaged_packet_is_not_stored(connect, block, fs, folder):
    node = connect(first_node(block))
    node.operate(80, write_request(block))
    node.packet(0, b"sound")
    assert node.packet(5, b"damaged", sums=b"\0\0\0\1") == [data.ERROR_CHECKSUM]
    assert fs.read_bytes(f"{folder}/f") == b"sound"


@pytest.mark.parametrize(
    "raw",
    [
        b"\x7f\xff\xff\xff\0\x19",
        b"\0\0\0\x04\0\x02\xff\xff",
        data_packets.head(9, 0, 1, b"\x52\x7d\x53\x51") + b"\0",
    ],
    ids=["oversized", "garbled", "after a gap"],
)
def test_a_bad_packet_closes_its_own_connection(raw, connect, block):
    node = connect(first_node(block))
    node.operate(80, write_request(block))
    assert node.send(raw).is_closed
    assert connect(first_node(block)).operate(80, write_request(block)).status == data.SUCCESS


def test_a_write_needs_the_lease_and_the_namenodes_pipeline(connect, block):
    recovery = {"stage": data.WriteBlock.STREAMING_RECOVERY, "new_stamp": 99}
    block.token.password = block.token.password.replace(b"me", b"it")
    reply = connect(first_node(block)).operate(80, write_request(block, **recovery))
    assert reply.status == data.ERROR and "Open it again" in reply.message
    block.nodes[1].id.name = "stranger"
    reply = connect(first_node(block)).operate(80, write_request(block))
    assert reply.status == data.ERROR and "not in the pipeline" in reply.message


def test_a_datanode_names_what_it_cannot_do(connect, block):
    assert connect(first_node(block)).operate(87, pb.Nothing()).status == data.ERROR_UNSUPPORTED
    read = data.ReadBlock(header=write_request(block).header, length=10)
    reply = connect(first_node(block)).operate(81, read)
    assert reply.status == data.ERROR and "it is not there" in reply.message


@contextmanager
def as_nobody():
    """A socket belongs to whoever made it."""
    os.seteuid(65534)
    try:
        yield
    finally:
        os.seteuid(0)


@pytest.mark.external
def test_another_user_of_the_machine_is_refused_by_both_listeners(
    connect, address, greeting, block
):
    require(os.geteuid() == 0, "needs root, to act as another user")
    with as_nobody():
        namenode, datanode, datanode_rpc = map(connect, [address, *[first_node(block)] * 2])
    for peer in (namenode, datanode_rpc):
        error = peer.send(greeting).call("getFileInfo", pb.PathRequest(path="/"))
        assert error.detail == ReplyHeader.UNAUTHORIZED and "auth: simple" in error.message
        assert peer.is_closed
    reply = datanode.operate(80, write_request(block))
    assert reply.status == data.ERROR and "auth: simple" in reply.message


def test_status_and_env_lead_to_the_listener(cluster, fs):
    status = json.loads(minihadoop("status", "--json", env=cluster.env).stdout)
    assert status["hdfs_uri"] == fs.uri == f"hdfs://127.0.0.1:{cluster.config.hdfs.port}"
    folder = cluster.env["HADOOP_CONF_DIR"]
    assert f"export HADOOP_CONF_DIR={folder}\n" in minihadoop("env", env=cluster.env).stdout
    properties = ElementTree.parse(f"{folder}/core-site.xml").getroot()
    assert properties.findtext("property[name='fs.defaultFS']/value") == fs.uri

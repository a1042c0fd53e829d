"""Small files, many at a time: three round trips a batch, and no file is ever seen half made."""

from collections.abc import Callable, Sequence
from functools import partial

from minihadoop.common.rpc import backoff, pack
from minihadoop.hdfs import checksums, packets
from minihadoop.hdfs.client.connection import FAILURES, Connection, caller
from minihadoop.hdfs.client.pipeline import pause_or_give_up
from minihadoop.hdfs.client.status import Endpoint, locations
from minihadoop.hdfs.errors import NoDataNodes, ReservationLost
from minihadoop.proto import namenode_pb2 as pb
from minihadoop.proto.datanode_pb2 import Ack, WholeBlocks

SmallFile = tuple[str, bytes]

SMALL_FILE_SIZE = 1 << 20
BATCH_FILES = 1000

_BATCH_SIZE = 8 << 20


class Batcher:
    """Gathers small files, and writes them when there are enough or on `flush`."""

    def __init__(
        self,
        connection: Connection,
        user: str,
        options: pb.FileOptions,
        progress: Callable[[int], object] = int,
    ) -> None:
        self.max_file_size = min(SMALL_FILE_SIZE, options.block_size)
        self._write = partial(_write_batch, connection, user, options)
        self._progress = progress
        self._files: list[SmallFile] = []
        self._size = 0

    def add(self, path: str, data: bytes) -> None:
        self._files.append((path, data))
        self._size += len(data)
        if len(self._files) == BATCH_FILES or self._size >= _BATCH_SIZE:
            self.flush()

    def flush(self) -> None:
        if self._files:
            self._write(self._files)
            self._progress(self._size)
            self._files, self._size = [], 0


def _write_batch(
    connection: Connection, user: str, options: pb.FileOptions, files: Sequence[SmallFile]
) -> None:
    """The files are made in order. If one is refused, those before it stay."""
    contents = [data for _, data in files if data]
    pauses = backoff(connection.config.rpc.patience_s)
    while True:
        block_ids, failed = _store(connection, user, files[0][0], contents, options.replication)
        request = pb.PublishRequest(caller=caller(user), options=options, failed=failed)
        ids = iter(block_ids)
        for path, data in files:
            request.files.add(path=path, block_id=next(ids) if data else 0)
        try:
            connection.namenode.Publish(request)
            return
        except ReservationLost:
            if next(pauses, None) is None:
                raise


def _store(
    connection: Connection, user: str, path: str, contents: list[bytes], replication: int
) -> tuple[list[int], list[str]]:
    """Store each content on at least one node. Returns their blocks, and the nodes that failed."""
    pauses = backoff(connection.config.hdfs.io_patience_s)
    faults: dict[str, Ack] = {}
    while contents:
        request = pb.ReserveRequest(
            caller=pb.Caller(user=user),
            sizes=[len(data) for data in contents],
            replication=replication,
            writer=pb.Writer(node=connection.node_name, avoid=faults),
        )
        try:
            blocks = locations(connection.namenode.Reserve(request))
        except NoDataNodes:
            pause_or_give_up(pauses, path, list(faults.values()))
            faults.clear()
            continue
        shares: dict[Endpoint, list[tuple[int, bytes, bytes]]] = {}
        for block, data in zip(blocks, contents, strict=True):
            part = block.block_id, data, checksums.compute(data)
            for node in block.endpoints:
                shares.setdefault(node, []).append(part)
        acks = connection.at_once(lambda share: _send(connection, *share), list(shares.items()))
        faults |= {ack.failed_node: ack for ack in acks if ack.failed_node}
        if not faults or all(set(block.nodes) - faults.keys() for block in blocks):
            return [block.block_id for block in blocks], list(faults)
    return [], []


def _send(connection: Connection, node: Endpoint, parts: list[tuple[int, bytes, bytes]]) -> Ack:
    ids, contents, sums = zip(*parts, strict=True)
    header = WholeBlocks(ids=ids, sizes=map(len, contents), sums=b"".join(sums))
    try:
        timeout_s = connection.config.hdfs.io_timeout_s
        connection.datanode(node).Store(pack(header, *contents), timeout=timeout_s)
    except FAILURES as error:
        return packets.fault(node.name, error)
    return Ack()

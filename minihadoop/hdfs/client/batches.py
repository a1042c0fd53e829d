"""Small files, many at a time: three round trips a batch, and no file is ever seen half made."""

from collections.abc import Iterable, Iterator, Sequence

from minihadoop.common.disk import Buffer
from minihadoop.common.rpc import backoff, pack
from minihadoop.hdfs import checksums, packets
from minihadoop.hdfs.client.connection import FAILURES, Connection, caller
from minihadoop.hdfs.client.pipeline import pause_or_give_up
from minihadoop.hdfs.client.status import Endpoint, locations
from minihadoop.hdfs.errors import NoDataNodes, ReservationLost
from minihadoop.proto import namenode_pb2 as pb
from minihadoop.proto.datanode_pb2 import Ack, WholeBlocks

SmallFile = tuple[str, Buffer]

SMALL_FILE_SIZE = 1 << 20
BATCH_FILES = 1000

_BATCH_SIZE = 8 << 20


def is_small(size: int, options: pb.FileOptions) -> bool:
    return size <= min(SMALL_FILE_SIZE, options.block_size)


def in_batches(files: Iterable[SmallFile]) -> Iterator[list[SmallFile]]:
    batch: list[SmallFile] = []
    size = 0
    for file in files:
        batch.append(file)
        size += len(file[1])
        if len(batch) == BATCH_FILES or size >= _BATCH_SIZE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def write_batch(
    connection: Connection, user: str, files: Sequence[SmallFile], options: pb.FileOptions
) -> None:
    """The files are made in order. If one is refused, those before it stay."""
    contents = [data for _, data in files if len(data)]
    pauses = backoff(connection.config.rpc.patience_s)
    while True:
        block_ids, failed = _store(connection, user, files[0][0], contents, options.replication)
        request = pb.PublishRequest(caller=caller(user), options=options, failed=failed)
        ids = iter(block_ids)
        for path, data in files:
            request.files.add(path=path, block_id=next(ids) if len(data) else 0)
        try:
            connection.namenode.Publish(request)
            return
        except ReservationLost:
            if next(pauses, None) is None:
                raise


def _store(
    connection: Connection, user: str, path: str, contents: list[Buffer], replication: int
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
        shares: dict[Endpoint, list[tuple[int, Buffer, bytes]]] = {}
        for block, data in zip(blocks, contents, strict=True):
            part = block.block_id, data, checksums.compute(data)
            for node in block.endpoints:
                shares.setdefault(node, []).append(part)
        acks = connection.at_once(lambda share: _send(connection, *share), list(shares.items()))
        faults |= {ack.failed_node: ack for ack in acks if ack.failed_node}
        if not faults or all(set(block.nodes) - faults.keys() for block in blocks):
            return [block.block_id for block in blocks], list(faults)
    return [], []


def _send(connection: Connection, node: Endpoint, parts: list[tuple[int, Buffer, bytes]]) -> Ack:
    ids, contents, sums = zip(*parts, strict=True)
    header = WholeBlocks(ids=ids, sizes=map(len, contents), sums=b"".join(sums))
    try:
        timeout_s = connection.config.hdfs.io_timeout_s
        connection.datanode(node).Store(pack(header, *contents), timeout=timeout_s)
    except FAILURES as error:
        return packets.fault(node.name, error)
    return Ack()

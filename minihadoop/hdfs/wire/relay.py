"""hdfs:// through the tunnel, for clients that have no route to the daemons.

Calls are passed to the NameNode as they come, marked so that it gives the tunnel's address for
every DataNode. Blocks are then translated here, as a DataNode would do it.
"""

import asyncio
from contextlib import closing, suppress
from functools import partial

from minihadoop.common.daemon import Daemon
from minihadoop.common.rpc.transport import split_address
from minihadoop.hdfs.datanode.peers import Peers
from minihadoop.hdfs.wire import rpc
from minihadoop.hdfs.wire.listener import Link, listen
from minihadoop.hdfs.wire.reach import Reach
from minihadoop.hdfs.wire.transfer import TransferServer

_READ_SIZE = 64 << 10


async def relay_clients(daemon: Daemon, public_address: str) -> None:
    """Listen on each NameNode's port. Clients reach the first of those at `public_address`."""
    config = daemon.config
    transfer = TransferServer(Reach(config, Peers(config)))

    async def serve(namenode: str, link: Link) -> None:
        if not rpc.MAGIC.startswith(link.opening):
            await transfer.serve(link)
            return
        context = await rpc.greet(link)
        context.relay = public_address
        reader, writer = await asyncio.open_connection(*split_address(namenode))
        with closing(writer):
            writer.write(rpc.greeting(context))
            await asyncio.gather(_pump(link.reader, writer), _pump(reader, link.writer))

    for address in config.hdfs_addresses:
        await listen(daemon, "127.0.0.1", split_address(address)[1], partial(serve, address))


async def _pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with closing(sink), suppress(OSError):
        while data := await source.read(_READ_SIZE):
            sink.write(data)
            await sink.drain()

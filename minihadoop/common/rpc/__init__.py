"""gRPC as minihadoop uses it: the token, deadlines, retries and Python's own errors."""

from minihadoop.common.rpc.channels import Addresses, aio_channel, backoff, channel
from minihadoop.common.rpc.frames import pack, unpack
from minihadoop.common.rpc.server import Context, Server, Servicer

__all__ = [
    "Addresses",
    "Context",
    "Server",
    "Servicer",
    "aio_channel",
    "backoff",
    "channel",
    "pack",
    "unpack",
]

"""Asking the operating system whose process is at the other end of a TCP connection."""

import os
import socket
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

Endpoint = tuple[IPv4Address | IPv6Address, int]

_ESTABLISHED = "01"


def is_own_user(local: tuple[Any, ...], remote: tuple[Any, ...]) -> bool:
    """Whether the client of an accepted connection is this user's process, on this machine.

    `local` and `remote` are the accepted socket's `getsockname()` and `getpeername()`. Any doubt
    gives False. It reads system tables, so call it off the event loop, once per connection.
    """
    client, server = _endpoint(*remote[:2]), _endpoint(*local[:2])
    if sys.platform != "linux":
        return _held_by_own_process(client, server)
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(OSError), open(table) as rows:
            if (owner := socket_owner(rows, client, server)) is not None:
                return owner == os.geteuid()
    return False


def socket_owner(rows: Iterable[str], client: Endpoint, server: Endpoint) -> int | None:
    """The uid of the socket that goes from `client` to `server`, in one of Linux's TCP tables."""
    port = f":{client[1]:04X} "
    for row in rows:
        if port not in row:
            continue
        _, source, target, state, _, _, _, uid, _, inode, *_ = row.split()
        # A socket that its process has closed has no inode, and is listed as root's.
        is_live = state == _ESTABLISHED and inode != "0"
        if is_live and (_parse(source), _parse(target)) == (client, server):
            return int(uid)
    return None


def _held_by_own_process(client: Endpoint, server: Endpoint) -> bool:
    """Where there is no table of all sockets, look through this user's processes."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.uids().effective == os.geteuid() and any(
                each.status == psutil.CONN_ESTABLISHED
                and (_endpoint(*each.laddr), _endpoint(*each.raddr)) == (client, server)
                for each in process.net_connections("tcp")
            ):
                return True
    return False


def _parse(field: str) -> Endpoint:
    """An address as Linux prints it: 32-bit words in the machine's byte order, then the port."""
    address, port = field.split(":")
    words = [int(address[start : start + 8], 16) for start in range(0, len(address), 8)]
    family = socket.AF_INET if len(words) == 1 else socket.AF_INET6
    return _endpoint(
        socket.inet_ntop(family, struct.pack(f"={len(words)}I", *words)), int(port, 16)
    )


def _endpoint(host: str, port: int) -> Endpoint:
    address = ip_address(host.partition("%")[0])
    return getattr(address, "ipv4_mapped", None) or address, port

"""How Hadoop frames its messages. No I/O."""

from typing import TypeVar

from google.protobuf.message import DecodeError, Message

from minihadoop.common.errors import MiniHadoopError

M = TypeVar("M", bound=Message)

# Far above any call or request for a block, none of which carries file data.
MAX_MESSAGE_SIZE = 4 << 20
MAX_VARINT_SIZE = 5


class Malformed(MiniHadoopError):
    """The peer does not speak the protocol, so its connection cannot go on."""


def delimited(*messages: Message) -> bytes:
    """Each message behind its size, as a varint."""
    parts = []
    for message in messages:
        body = message.SerializeToString()
        size, prefix = len(body), bytearray()
        while size > 0x7F:
            prefix.append(size & 0x7F | 0x80)
            size >>= 7
        parts += [bytes(prefix), bytes([size]), body]
    return b"".join(parts)


def read_size(data: bytes) -> tuple[int, int]:
    """The varint that `data` starts with, and how many bytes it takes."""
    size = 0
    for index, byte in enumerate(data[:MAX_VARINT_SIZE]):
        size |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return checked_size(size), index + 1
    raise Malformed("A message has no valid size.")


def checked_size(size: int) -> int:
    if size > MAX_MESSAGE_SIZE:
        raise Malformed(f"A message may have {MAX_MESSAGE_SIZE} bytes, not {size}.")
    return size


def split(kind: type[M], data: bytes) -> tuple[M, bytes]:
    """The delimited message that `data` starts with, and the rest."""
    size, start = read_size(data)
    if start + size > len(data):
        raise Malformed("A message is cut short.")
    return parse(kind, data[start : start + size]), data[start + size :]


def parse(kind: type[M], data: bytes) -> M:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise Malformed(f"A message is not a valid {kind.__name__}.") from None

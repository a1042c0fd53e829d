"""Bulk data on the wire. To the type checker a frame is a `Frame`; at run time it is bytes."""

import struct
from typing import Any, TypeVar, cast

from google.protobuf.message import Message

from minihadoop.proto.common_pb2 import Frame

Header = TypeVar("Header", bound=Message)

_HEADER_LENGTH = struct.Struct(">I")


def pack(header: Message, *payload: Any) -> Frame:
    """A frame of `header` and the buffers in `payload`, which are copied once."""
    head = header.SerializeToString()
    return cast(Frame, b"".join((_HEADER_LENGTH.pack(len(head)), head, *payload)))


def unpack(header_type: type[Header], frame: Frame) -> tuple[Header, memoryview]:
    """The header of `frame`, and a view of its payload."""
    view = memoryview(cast(bytes, frame))
    end = _HEADER_LENGTH.size + _HEADER_LENGTH.unpack_from(view)[0]
    return header_type.FromString(bytes(view[_HEADER_LENGTH.size : end])), view[end:]


def is_frame(descriptor: Any) -> bool:
    return bool(descriptor.full_name == Frame.DESCRIPTOR.full_name)

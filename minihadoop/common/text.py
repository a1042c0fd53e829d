"""Text that may hold the surrogates which stand for undecodable bytes."""


def printable(text: object) -> str:
    """`text` with its surrogates spelled out, since protobuf and MessagePack refuse them."""
    return str(text).encode(errors="backslashreplace").decode()

"""Text for people to read."""


def printable(text: object) -> str:
    """`text` with its surrogates spelled out, as protobuf and MessagePack refuse them."""
    return str(text).encode(errors="backslashreplace").decode()


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"

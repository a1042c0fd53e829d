"""Small things to do with text."""

from collections.abc import Sequence
from typing import AnyStr


def printable(text: object) -> str:
    """`text` with its surrogates spelled out, as protobuf and MessagePack refuse them."""
    return str(text).encode(errors="backslashreplace").decode()


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def common_prefix(texts: Sequence[AnyStr]) -> AnyStr:
    least, greatest = min(texts), max(texts)
    differences = (at for at, item in enumerate(least) if item != greatest[at])
    return least[: next(differences, None)]

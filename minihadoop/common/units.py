"""Sizes as people write and read them."""

import re

_PREFIXES = "KMGTPE"
_SIZE = re.compile(rf"\s*(\d+(?:\.\d+)?)\s*(?:([{_PREFIXES}])i?)?B?\s*", re.IGNORECASE)


def parse_size(text: str) -> int:
    """Bytes in `4096`, `64k` or `1.5 GB`. Prefixes are binary, as in Hadoop."""
    match = _SIZE.fullmatch(text)
    if not match:
        raise ValueError(f"{text!r} is not a size; write bytes, or a size such as 128MB")
    number, prefix = match.groups()
    unit = 1 << 10 * (_PREFIXES.index(prefix.upper()) + 1) if prefix else 1
    return int(float(number) * unit) if "." in number else int(number) * unit


def format_size(size: float) -> str:
    if size < 1024:
        return f"{size:.0f} B"
    power = min((int(size).bit_length() - 1) // 10, len(_PREFIXES))
    return f"{size / 1024**power:.1f} {_PREFIXES[power - 1]}B"

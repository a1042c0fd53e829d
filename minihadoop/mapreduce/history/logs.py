"""An attempt's share of a container's log. Each attempt in a container begins with a heading."""

import re
from collections.abc import Iterable

MAX_SHARE_SIZE = 64 << 20

_HEADING = re.compile(rb"--- (attempt_\w{1,100}) ---\n")
_LONGEST_HEADING = 120


def attempts_share(attempt_id: str, chunks: Iterable[bytes]) -> bytes:
    """Its last `MAX_SHARE_SIZE` bytes. With no headings, the container failed before it began."""
    text, dropped = bytearray(), 0
    writer = wanted = attempt_id.encode()
    has_headings = False
    for chunk in chunks:
        position = max(0, len(text) - _LONGEST_HEADING)
        text += chunk
        while heading := _HEADING.search(text, position):
            if has_headings and writer == wanted:
                return _told(text[: heading.start()], dropped)
            writer, has_headings = bytes(heading[1]), True
            text, dropped, position = text[heading.end() :], 0, 0
        excess = max(0, len(text) - (MAX_SHARE_SIZE if writer == wanted else _LONGEST_HEADING))
        dropped += excess
        del text[:excess]
    return _told(text, dropped) if writer == wanted else b""


def _told(text: bytearray, dropped: int) -> bytes:
    return f"[{dropped} earlier bytes are in `yarn logs`]\n".encode() * bool(dropped) + text

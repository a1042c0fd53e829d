"""Numbers and tables, printed as Hadoop prints them."""

import time
from collections.abc import Container, Iterator, Sequence
from functools import cache

_PREFIXES = "KMGTPE"


def scaled(number: int, unit: str = "", decimals: int = 1) -> str:
    """`1536` as `1.5 K`, and `2048` as `2 K`. Halves round up, as in Java."""
    if number < 0:
        return "-" + scaled(-number, unit, decimals)
    if number < 1024:
        return f"{number} {unit}".rstrip()
    power = min((number.bit_length() - 1) // 10, len(_PREFIXES))
    if number % 1024**power == 0:
        return f"{number // 1024**power} {_PREFIXES[power - 1]}{unit}"
    steps = 10**decimals
    whole, fraction = divmod((2 * number * steps + 1024**power) // (2 * 1024**power), steps)
    if whole == 1024:
        whole, power = 1, power + 1
    return f"{whole}.{fraction:0{decimals}} {_PREFIXES[power - 1]}{unit}"


def size(number: int, human: bool) -> str:
    return scaled(number) if human else str(number)


def bytes_in_words(number: int) -> str:
    return f"{number} ({scaled(number, 'B', 2)})"


def percent(part: float, whole: float, decimals: int = 0) -> str:
    return f"{100 * part / whole if whole else 0:.{decimals}f}%"


def java_date(seconds: float) -> str:
    return time.strftime("%a %b %d %H:%M:%S %Z %Y", time.localtime(seconds))


@cache
def permissions(mode: int) -> str:
    letters = "".join(c if mode & 0o400 >> i else "-" for i, c in enumerate("rwxrwxrwx"))
    if mode & 0o1000:
        return letters[:-1] + ("t" if mode & 1 else "T")
    return letters


def table(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> Iterator[str]:
    """The lines of `rows`. The columns whose numbers are in `right` are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if widths and len(widths) - 1 not in right:
        widths[-1] = 0  # no spaces at the end of a line
    line = "  ".join(f"%{'' if i in right else '-'}{width}s" for i, width in enumerate(widths))
    return (line % tuple(row) for row in rows)

"""Numbers and states as people say them."""

import re

from minihadoop.proto import mapreduce_pb2 as pb

_AFTER_FRAMES = re.compile(r'^  File ".*\n(?:    .*\n)*(\S.*)', re.MULTILINE)
_LOCALITIES = {pb.DATA_LOCAL: "local", pb.RACK_LOCAL: "same rack", pb.OFF_RACK: "other rack"}


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{max(seconds, 0) * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds} s"


def percent(share: float) -> str:
    """Only the whole is 100%."""
    return f"{min(share, 0.99) if share < 1 - 1e-9 else share:.0%}"


def gist(error: str) -> str:
    """An error's most telling line: the exception that ends its traceback, or else its first."""
    exceptions = _AFTER_FRAMES.findall(error)
    return exceptions[-1] if exceptions else error.strip().partition("\n")[0]


def state(value: pb.State.ValueType) -> str:
    return pb.State.Name(value).lower()


def locality(attempt: pb.AttemptRecord) -> str:
    """Where a map's input lay, seen from its node."""
    return _LOCALITIES.get(attempt.locality, "")


def task(attempt: pb.AttemptRecord) -> str:
    return f"{'Map' if attempt.is_map else 'Reducer'} {attempt.index}"

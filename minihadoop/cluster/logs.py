"""Daemon logs: one rotated file for each daemon."""

import heapq
import logging
import os
import re
import sys
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from minihadoop.cluster.errors import ClusterError
from minihadoop.cluster.roles import ROLES, DaemonId
from minihadoop.common.config import Config
from minihadoop.common.spelling import did_you_mean

MAX_LOG_SIZE = 10 << 20
OLD_LOGS = 3

_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}")
_FOLLOW_PERIOD_S = 0.2


def log_file(config: Config, daemon: DaemonId) -> Path:
    return Path(config.data_dir, "logs", f"{daemon}.log")


def failure(config: Config, daemon: DaemonId, what_happened: str) -> ClusterError:
    return ClusterError(f"{daemon} {what_happened}\nIts log is {log_file(config, daemon)}")


def start_logging(config: Config, daemon: DaemonId, *, foreground: bool) -> None:
    file = log_file(config, daemon)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    kind = RotatingFileHandler if foreground else _CapturingHandler
    handlers: list[logging.Handler] = [
        kind(file, maxBytes=MAX_LOG_SIZE, backupCount=OLD_LOGS, errors="backslashreplace")
    ]
    if foreground:
        handlers.append(logging.StreamHandler())
    logging.raiseExceptions = False  # a full disk costs log lines and nothing else
    logging.basicConfig(
        level=logging.INFO,
        format="%(asctime)s %(levelname)s %(name)s: %(message)s",
        handlers=handlers,
        force=True,
    )


class _CapturingHandler(RotatingFileHandler):
    """Also takes in what the process prints, such as a native library's last words."""

    def _open(self) -> TextIOWrapper:
        stream = super()._open()
        for output in (sys.stdout, sys.stderr):
            os.dup2(stream.fileno(), output.fileno())
        return stream


def logged_daemons(config: Config, names: Collection[str]) -> list[DaemonId]:
    """The daemons with a log here, of the roles and on the nodes that `names` mention."""
    stems = (file.stem.partition("-") for file in Path(config.data_dir).glob("logs/*.log"))
    daemons = sorted(DaemonId(role, node or None) for role, _, node in stems if role in ROLES)
    known = {*ROLES, *(each.node for each in daemons if each.node), *map(str, daemons)}
    wanted = [name if name in known else name.lower() for name in names]
    for name in wanted:
        if name not in known:
            raise ClusterError(f"There is no role or node `{name}`. {did_you_mean(name, known)}")
    roles = {name for name in wanted if name in ROLES}
    places = set(wanted) - roles
    daemons = [
        each
        for each in daemons
        if (not roles or each.role in roles) and (not places or {each.node, str(each)} & places)
    ]
    if not daemons:
        raise ClusterError(
            f"No such daemon has run in {config.data_dir}. Logs stay on their daemon's machine; "
            "under compose, use `docker compose logs`."
        )
    return daemons


def read_logs(
    config: Config, daemons: Iterable[DaemonId], *, last: int | None, follow: bool
) -> Iterator[tuple[DaemonId, str]]:
    """The `last` lines of the daemons' logs, in order of time, and with `follow` those to come."""
    tails = [_Tail(daemon, log_file(config, daemon)) for daemon in daemons]

    def news() -> Iterator[tuple[DaemonId, str]]:
        merged = heapq.merge(*(tail.read() for tail in tails), key=lambda entry: entry[0])
        return ((daemon, line) for _, daemon, line in merged)

    yield from news() if last is None else deque(news(), last)
    while follow:
        time.sleep(_FOLLOW_PERIOD_S)
        yield from news()


class _Tail:
    """Reads a log from where it last stopped, across rotations."""

    def __init__(self, daemon: DaemonId, file: Path) -> None:
        self._daemon = daemon
        self._files = [*(Path(f"{file}.{age}") for age in range(OLD_LOGS, 0, -1)), file]
        self._offsets: dict[int, int] = {}  # by inode, which a rotation keeps
        self._time = ""  # a line without one, as in a traceback, stays with the line before

    def read(self) -> Iterator[tuple[str, DaemonId, str]]:
        earlier, self._offsets = self._offsets, {}
        for path in self._files:
            with suppress(FileNotFoundError), path.open("rb") as file:
                status = os.fstat(file.fileno())
                offset = earlier.get(status.st_ino, 0)
                file.seek(offset if offset <= status.st_size else 0)  # else the inode is reused
                for data in file:
                    line = data.decode(errors="replace").rstrip("\n")
                    self._time = match[0] if (match := _TIME.match(line)) else self._time
                    yield self._time, self._daemon, line
                self._offsets[status.st_ino] = file.tell()

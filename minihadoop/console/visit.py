"""What a page is given, and what it gives back."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import urlencode

from msgspec.structs import replace

from minihadoop.common.config import Config
from minihadoop.common.errors import InvalidRequest, MiniHadoopError
from minihadoop.gateways.monitoring import Reading
from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.client.admin import Admin
from minihadoop.mapreduce.history.client import HistoryClient

T = TypeVar("T")

PAGE_ROWS = 100
# Longer than the ten seconds for which the ResourceManager may hold its answer to a kill.
_DEADLINE_S = 15.0


class Clients:
    """Clients that do not wait for a daemon to return: a page says that it is away."""

    def __init__(self, config: Config) -> None:
        rpc = replace(config.rpc, patience_s=0.0, deadline_s=_DEADLINE_S)
        self.config = replace(config, rpc=rpc, hdfs=replace(config.hdfs, io_patience_s=0.2))
        self.fs = FileSystem(self.config)
        self.admin = Admin(self.config)
        self.history = HistoryClient(self.config)
        self.yarn = self.history.yarn

    def close(self) -> None:
        self.fs.close()
        self.admin.close()
        self.history.close()


@dataclass(frozen=True)
class Visit:
    """One request for a page."""

    clients: Clients
    daemons: Callable[[], list[Reading]]
    path: str  # as it was sent, with its escapes
    parts: Mapping[str, str]  # those of the path that its route names
    query: Mapping[str, str]  # with the fields of a form, if one was posted

    def number(self, name: str, default: float = 0.0) -> float:
        text = self.query.get(name, "")
        try:
            number = float(text) if text else default
        except ValueError:
            number = math.nan
        if not 0 <= number < 1e15:
            raise InvalidRequest(f"`{name}` must be a number from 0 up, and is {text!r}.")
        return number

    def link(self, **changes: object) -> str:
        """This page's address with other parameters. An empty one is left out."""
        query = {name: value for name, value in {**self.query, **changes}.items() if value}
        return f"{self.path}?{urlencode(query)}" if query else self.path

    def part_of(self, rows: Sequence[T], size: int = PAGE_ROWS) -> "Part[T]":
        """The rows that the parameter `start` asks for, or the last ones if it is past them."""
        start = int(self.number("start"))
        if start >= len(rows):
            start = max(len(rows) - size, 0)
        return Part(rows[start : start + size], start, size, len(rows))


@dataclass(frozen=True)
class Part(Generic[T]):
    rows: Sequence[T]
    start: int
    size: int
    total: int


class Page:
    """A template and its values. The browser keeps asking for a page that is `live`."""

    def __init__(self, template: str, *, live: bool = True, **values: Any) -> None:
        self.template = template
        self.values = {"live": live, **values}


class Redirect(NamedTuple):
    location: str


class PlainText(NamedTuple):
    data: bytes


class Done(NamedTuple):
    """The answer to a form: what to tell the user, and where to go if not to stay."""

    message: str
    location: str = ""


def unless_away(ask: Callable[[], T]) -> T | None:
    """For what a page can do without."""
    try:
        return ask()
    except MiniHadoopError:
        return None

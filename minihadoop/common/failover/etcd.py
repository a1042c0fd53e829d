"""A blocking client of etcd's three members, and the words of their JSON protocol."""

import base64
import threading
import time
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from minihadoop.common.config import Config
from minihadoop.common.errors import ConfigError
from minihadoop.common.failover.errors import EtcdAway, EtcdFull
from minihadoop.common.rpc.transport import split_address

try:
    import requests
    from etcd3gw.client import Etcd3Client
    from etcd3gw.exceptions import Etcd3Exception
except ImportError:
    raise ConfigError(
        "Failover needs the Python package etcd3gw: pip install 'minihadoop[etcd]'"
    ) from None

Json = dict[str, Any]

_PAUSE_S = 0.1
_DEFRAGMENT_S = 60.0
_PROBE_KEY = "/minihadoop/probe"


class Item(NamedTuple):
    key: str
    value: bytes
    created: int  # etcd's revisions
    modified: int
    lease: int


class Outcome(NamedTuple):
    succeeded: bool
    found: list[list[Item]]  # for each operation of the branch that was taken
    revision: int


class Etcd:
    """Thread-safe. A request may be sent more than once, so each must be safe to repeat."""

    def __init__(self, config: Config) -> None:
        assert config.ha
        self.quota = config.ha.etcd_quota
        self._addresses = config.ha.etcd
        self._timeout_s = config.ha.lease_s / 3
        # Enough for etcd to replace a frozen leader of its own.
        self._patience_s = config.ha.lease_s + 3.0
        self._session = requests.Session()
        self._session.trust_env = False  # no proxy
        self._session.verify, self._session.cert = map(str, config.etcd_identity)
        self._preferred = 0
        self._impatient = threading.Event()

    def call(self, path: str, request: Json, *, patient: bool = True) -> Json:
        """Ask one member after another: once each, and on for a while if `patient`."""
        deadline, members = time.monotonic() + self._patience_s * patient, len(self._addresses)
        for round in count(1):
            first = self._preferred
            for member in (turn % members for turn in range(first, first + members)):
                try:
                    reply = self.ask(member, path, request, self._timeout_s * round)
                except EtcdFull:
                    raise
                except EtcdAway as error:
                    failure = error
                    if time.monotonic() > deadline and round > 1:
                        break
                else:
                    self._preferred = member
                    return reply
            if time.monotonic() > deadline or self._impatient.wait(_PAUSE_S):
                break
        raise EtcdAway(
            f"etcd does not answer: two of its three members must be up. `minihadoop status` "
            f"shows them. {failure}"
        )

    def ask(self, member: int, path: str, request: Json, timeout_s: float) -> Json:
        address = self._addresses[member]
        client = Etcd3Client(
            *split_address(address),
            "https",
            timeout=timeout_s,
            api_path="/v3/",
            session=self._session,
        )
        try:
            reply: Json = client.post(client.get_url(path), json=request)
        except (Etcd3Exception, OSError) as error:
            detail = getattr(error, "detail_text", None) or str(error)
            if "database space exceeded" in detail:
                raise EtcdFull(
                    "etcd has reached its quota. If that lasts, stop the cluster, raise "
                    "`ha.etcd_quota` and start it again; nothing acknowledged is lost."
                ) from None
            raise EtcdAway(f"{address}: {_gist(detail)}") from None
        if "error" in reply:  # how a streamed reply fails
            raise EtcdAway(f"{address}: {reply['error']}")
        return reply

    def transact(
        self, conditions: list[Json], then: list[Json], otherwise: list[Json] | None = None
    ) -> Outcome:
        request = {"compare": conditions, "success": then, "failure": otherwise or []}
        reply = self.call("kv/txn", request)
        ranges = (each.get("response_range", {}) for each in reply.get("responses", ()))
        found = [[_item(item) for item in each.get("kvs", ())] for each in ranges]
        return Outcome(reply.get("succeeded", False), found, int(reply["header"]["revision"]))

    def read(self, *gets: Json) -> list[list[Item]]:
        """All from one moment, which is later than this call's start."""
        return self.transact([], list(gets)).found

    def used_size(self) -> int:
        return int(self.call("maintenance/status", {}, patient=False)["dbSizeInUse"])

    def compact(self) -> None:
        """Forget the history of keys, which frees what deleted ones took."""
        revision = self.transact([], [get("/")]).revision
        with suppress(EtcdAway):  # such as when the other master was first
            self.call("kv/compaction", {"revision": revision}, patient=False)

    def reclaim(self) -> None:
        """Shrink etcd's files if that leaves room, and lift its alarms. EtcdFull if it does not."""
        self.compact()
        if self.used_size() <= self.quota * 0.9:
            self._defragment()
        for alarm in self.call("maintenance/alarm", {"action": "GET"}).get("alarms", ()):
            if alarm["alarm"] == "NOSPACE":
                self.call("maintenance/alarm", {**alarm, "action": "DEACTIVATE"})
        # etcd counts freed space only when it next writes, if only to raise the alarm again.
        self.transact([], [put(_PROBE_KEY, b"")])

    def lose_patience(self) -> None:
        """So that threads which are in `call` do not hold up this daemon's end."""
        self._impatient.set()

    def close(self) -> None:
        self._session.close()

    def _defragment(self) -> None:
        for member in range(len(self._addresses)):
            with suppress(EtcdAway):
                status = self.ask(member, "maintenance/status", {}, self._timeout_s)
                if int(status["dbSize"]) > self.quota * 0.9:
                    self.ask(member, "maintenance/defragment", {}, _DEFRAGMENT_S)


def get(key: str, end: str = "") -> Json:
    return {"request_range": _span(key, end)}


def put(key: str, value: bytes, lease: int = 0) -> Json:
    return {"request_put": {"key": _text(key.encode()), "value": _text(value), "lease": lease}}


def delete(key: str, end: str = "") -> Json:
    return {"request_delete_range": _span(key, end)}


def created_at(key: str, revision: int) -> Json:
    """A condition. A key that does not exist was created, and modified, at 0."""
    return {**_span(key), "target": "CREATE", "result": "EQUAL", "create_revision": revision}


def modified_at(key: str, revision: int) -> Json:
    return {**_span(key), "target": "MOD", "result": "EQUAL", "mod_revision": revision}


def exists(key: str) -> Json:
    return {**created_at(key, 0), "result": "GREATER"}


def under(prefix: str) -> tuple[str, str]:
    """The span of the keys that begin with `prefix/`."""
    return f"{prefix}/", f"{prefix}0"


def _span(key: str, end: str = "") -> Json:
    return {"key": _text(key.encode()), "range_end": _text(end.encode())}


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _item(fields: Json) -> Item:
    return Item(
        base64.b64decode(fields["key"]).decode(),
        base64.b64decode(fields.get("value", "")),
        int(fields["create_revision"]),
        int(fields["mod_revision"]),
        int(fields.get("lease", 0)),
    )


def _gist(detail: str) -> str:
    for sign, gist in (("refused", "it is down."), ("timed out", "it did not answer in time.")):
        if sign in detail:
            return gist
    return detail.strip()

"""Asking the masters which of them is active, and having one hand over. It needs no etcd."""

import time
from contextlib import suppress
from typing import Literal, NamedTuple

from minihadoop.common.config import Config
from minihadoop.common.errors import InvalidRequest, Retriable, Standby, Unreachable
from minihadoop.common.rpc import channel
from minihadoop.proto.common_pb2 import Empty
from minihadoop.proto.failover_pb2_grpc import FailoverStub

_ANSWER_S = 3.0
_POLL_S = 0.05


class Member(NamedTuple):
    name: str
    address: str
    state: Literal["active", "standby", "unreachable"]
    problem: str = ""  # what keeps it from serving, or from taking over


class Masters:
    """The two masters of `role`."""

    def __init__(self, config: Config, role: str) -> None:
        if not config.ha:
            raise InvalidRequest(
                f"HA is not enabled for this {role}. `minihadoop up --ha` runs a standby beside it."
            )
        self.addresses = config.members(role)
        self._config = config
        self._role = role

    def state(self, name: str, timeout_s: float = _ANSWER_S) -> Member:
        address = self._address(name)
        try:
            with channel(self._config, address, name, retry=False) as opened:
                reply = FailoverStub(opened).State(Empty(), timeout=timeout_s)
        except Standby as error:
            return Member(name, address, "standby", str(error))
        except Unreachable as error:
            return Member(name, address, "unreachable", str(error))
        return Member(name, address, "active" if reply.active else "standby", reply.problem)

    def other(self, name: str) -> str:
        self._address(name)
        return next(each for each in self.addresses if each != name)

    def active(self) -> str:
        """The active master's name, once there is one."""
        deadline, timeout_s = time.monotonic() + self._config.rpc.patience_s, 0.5
        while True:
            problems = []
            for name in self.addresses:
                if (member := self.state(name, timeout_s)).state == "active":
                    return name
                problems.append(f"{name}: {member.problem or member.state}")
            if time.monotonic() > deadline:
                raise Standby(f"No {self._role} is active. {' '.join(problems)}")
            time.sleep(_POLL_S)
            timeout_s = _ANSWER_S

    def make_active(self, name: str) -> None:
        """Have the other master hand over, and wait until `name` serves."""
        member, other = self.state(name), self.other(name)
        if member.state == "active":
            return
        if member.problem:
            raise InvalidRequest(f"{name} is not ready to take over. {member.problem}")
        with (
            channel(self._config, self.addresses[other], other, retry=False) as opened,
            suppress(Retriable),  # it drops its connections as it steps down
        ):
            FailoverStub(opened).HandOver(Empty(), timeout=_ANSWER_S)
        if (active := self.active()) != name:
            raise InvalidRequest(f"{name} did not take over, and {active} is active. See its log.")

    def _address(self, name: str) -> str:
        if name not in self.addresses:
            raise InvalidRequest(
                f"There is no {self._role} {name!r}. They are {' and '.join(self.addresses)}."
            )
        return self.addresses[name]

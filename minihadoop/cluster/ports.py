"""Ports that no other cluster on this machine will pick.

A port is chosen well before its daemon listens, and is idle again while that daemon restarts. So
it comes from below the range that the system hands out by itself, and is claimed by binding the
UDP port of the same number: a lock that every user sees, and that dies with its process.
"""

import random
import socket

from minihadoop.cluster.errors import ClusterError

_RANGE = range(20000, 32000)
_TRIES = 500


class PortClaims:
    def __init__(self) -> None:
        self._claims: dict[int, socket.socket] = {}
        self._random = random.SystemRandom()  # test suites seed the shared generator

    def claim(self, port: int) -> bool:
        """Take `port`, unless something listens on it or another cluster has claimed it."""
        if port not in self._claims:
            claim = socket.socket(type=socket.SOCK_DGRAM)
            try:
                claim.bind(("127.0.0.1", port))
            except OSError:
                claim.close()
                return False
            self._claims[port] = claim
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            self._claims.pop(port).close()
            return False
        return True

    def pick(self, preferred: int | None = None) -> int:
        if preferred and self.claim(preferred):
            return preferred
        for port in self._random.sample(_RANGE, _TRIES):
            if port not in self._claims and self.claim(port):
                return port
        raise ClusterError(f"Found no free port from {_RANGE.start} to {_RANGE.stop} on 127.0.0.1.")

    def close(self) -> None:
        while self._claims:
            self._claims.popitem()[1].close()

"""Which master is active: the one whose lease holds the leader key.

The key's create revision is that master's epoch. Winning only makes a master likely to be alone;
what keeps a second one harmless is that every write and read of the journal checks the epoch.
"""

import threading
import time
from contextlib import suppress

from minihadoop.common.failover.errors import EtcdAway
from minihadoop.common.failover.etcd import Etcd, created_at, get, put
from minihadoop.common.failover.store import Keys

# A master whose event loop is stuck for this long lets its lease run out.
_STUCK_S = 30.0


class Election:
    """Renews its lease on a thread, so that a long step of work does not cost the lead."""

    def __init__(self, etcd: Etcd, keys: Keys, name: str, lease_s: int) -> None:
        self._etcd = etcd
        self._keys = keys
        self._name = name
        self._lease_s = lease_s
        self._lease = 0
        self._granting = threading.Lock()
        self._pulse_at = time.monotonic()
        self._left = threading.Event()

    def enter(self) -> None:
        """Be listed as ready to take over, from now on."""
        threading.Thread(target=self._keep_lease, name="lease", daemon=True).start()

    def pulse(self) -> None:
        self._pulse_at = time.monotonic()

    def campaign(self) -> int:
        """The epoch that this master has won, or 0."""
        key, lease = self._keys.leader, self._renew()
        claim = put(key, self._name.encode(), lease)
        outcome = self._etcd.transact([created_at(key, 0)], [claim, get(key)], [get(key)])
        leader = outcome.found[-1][0]
        if leader.lease == lease:
            return leader.created
        if leader.value.decode() == self._name:  # an earlier life of ours: no need to wait for it
            self._revoke(leader.lease)
        return 0

    def leave(self) -> None:
        """Give the lease up, so that the other master need not wait for its end."""
        self._left.set()
        with self._granting:
            if self._lease:
                self._revoke(self._lease)

    def _keep_lease(self) -> None:
        while not self._left.is_set():
            if time.monotonic() - self._pulse_at < _STUCK_S:
                with suppress(EtcdAway):
                    self._renew()
            self._left.wait(self._lease_s / 5)

    def _renew(self) -> int:
        """A live lease: the same as before, or a new one if that has run out."""
        with self._granting:
            if self._left.is_set():
                raise EtcdAway("This master has left the election.")
            if self._lease:
                reply = self._etcd.call("lease/keepalive", {"ID": self._lease}, patient=False)
                if int(reply["result"].get("TTL", 0)) > 0:
                    return self._lease
            lease = int(self._etcd.call("lease/grant", {"TTL": self._lease_s}, patient=False)["ID"])
            self._etcd.transact([], [put(f"{self._keys.members}/{self._name}", b"", lease)])
            self._lease = lease
            return lease

    def _revoke(self, lease: int) -> None:
        with suppress(EtcdAway):  # it runs out by itself
            self._etcd.call("kv/lease/revoke", {"ID": lease}, patient=False)

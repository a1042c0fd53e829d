"""What clients have been promised, and whether what they see keeps those promises.

Each path has one writer, so its history is a list of states. An acknowledged change rules out all
the states before it. A change that is under way, or failed, only adds to what may be seen.
"""

import threading
from collections import Counter
from contextlib import contextmanager
from typing import NamedTuple

ABSENT = None


class Prefix(NamedTuple):
    """A file that holds the start of `data`, and at least so many bytes of it."""

    data: bytes
    least: int


def allows(state, seen):
    if isinstance(state, Prefix) and seen is not ABSENT:
        return len(seen) >= state.least and state.data.startswith(seen)
    return state == seen


class Ledger:
    def __init__(self):
        self.objections = []
        self.counts = Counter()
        self._lock = threading.Lock()
        self._histories = {}
        self._floors = {}  # where in its history each path's acknowledged state is
        self._unsettled_moves = {}

    def paths(self):
        with self._lock:
            return list(self._histories)

    def object(self, complaint):
        self.objections.append(complaint)

    def count(self, what):
        with self._lock:
            self.counts[what] += 1

    @contextmanager
    def change(self, outcome, meanwhile=None):
        """Around a call that is to leave paths in the states of `outcome`."""
        with self._lock:
            for path, state in [*(meanwhile or {}).items(), *outcome.items()]:
                self._histories.setdefault(path, [ABSENT]).append(state)
        yield
        with self._lock:
            self._floors |= {path: len(self._histories[path]) - 1 for path in outcome}
        self.count("changes")

    @contextmanager
    def move(self, source, target, data):
        """As `change`. Even if the call fails, the file must be in just one of the two places."""
        self._unsettled_moves[source] = target, data
        with self.change({source: ABSENT, target: data}):
            yield
        del self._unsettled_moves[source]

    def witness(self, path, read):
        """Judge what `read()` gives. Any state that `path` may have had meanwhile will do."""
        floor, seen = self._floors.get(path, 0), ABSENT
        try:
            seen = read()
        except FileNotFoundError:
            if len(self._histories[path]) > floor + 1:
                return  # replaced or cut short under the reader
        possible = self._histories[path][floor:]
        if not any(allows(state, seen) for state in possible):
            self.object(f"{_name_the_fault(possible, seen)}: {path} {_contrast(possible, seen)}")
        self.count("reads")

    def audit(self, files):
        """Judge the whole tree at rest, given as the content of each path."""
        for path in files.keys() - self._histories.keys():
            self.object(f"left behind: {path}")
        for path in self.paths():
            self.witness(path, lambda path=path: files.get(path, ABSENT))
        for source, (target, data) in self._unsettled_moves.items():
            if (files.get(source) == data) == (files.get(target) == data):
                self.object(f"half a rename: {source} to {target}")


def _name_the_fault(possible, seen):
    contents = [getattr(state, "data", state) for state in possible if state is not ABSENT]
    if not contents:
        return "returned after its deletion"
    if seen is ABSENT or any(data.startswith(seen) for data in contents):
        return "lost"
    return "wrong bytes"


def _contrast(possible, seen):
    def describe(state):
        if isinstance(state, Prefix):
            return f"{state.least} to {len(state.data)} bytes long"
        return "absent" if state is ABSENT else f"{len(state)} bytes long"

    return f"is {describe(seen)}, and should be {' or '.join(map(describe, possible))}"

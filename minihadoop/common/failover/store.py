"""A journal's keys in etcd. This is a stored format.

/minihadoop/ROLE/leader          the active master's name, on its lease
/minihadoop/ROLE/members/NAME    each master that could take over, on its lease
/minihadoop/ROLE/log/SLOT        batches of entries; a large batch takes several slots
/minihadoop/ROLE/images/ID/PART  a checkpoint, in parts
/minihadoop/ROLE/checkpoint      which image is current, and the slot that follows it
"""

import os
import struct
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

import msgspec

from minihadoop.common.failover.errors import EtcdAway, StartOver
from minihadoop.common.failover.etcd import (
    Etcd,
    Item,
    Json,
    created_at,
    delete,
    exists,
    get,
    modified_at,
    put,
    under,
)
from minihadoop.common.journal import JournalError

VERSION = 1

_PART_SIZE = 256 << 10
_SLOTS_PER_READ = 1000
_SLOT_HEADER = struct.Struct(">II")  # which part of its batch, of how many

T = TypeVar("T")


class Keys:
    def __init__(self, role: str) -> None:
        self.leader = f"/minihadoop/{role}/leader"
        self.members = f"/minihadoop/{role}/members"
        self.log = f"/minihadoop/{role}/log"
        self.images = f"/minihadoop/{role}/images"
        self.checkpoint = f"/minihadoop/{role}/checkpoint"

    def slot(self, number: int) -> str:
        return f"{self.log}/{number:019d}"

    def part(self, image: str, number: int) -> str:
        return f"{self.images}/{image}/{number:09d}"


class Checkpoint(msgspec.Struct, frozen=True):
    version: int
    journal: str  # an id, which changes only when the whole journal is replaced
    image: str
    parts: int
    size: int
    next_slot: int
    first_kept_slot: int


class _Version(msgspec.Struct):
    version: int


class Content(NamedTuple):
    pages: list[bytes]
    # Those of a journal that was brought in from a disk. The log's come after them.
    entries: list[bytes]


class View(NamedTuple):
    """The journal at one moment."""

    leader: str
    members: list[str]
    checkpoint: Checkpoint | None
    checkpoint_revision: int
    slots: list[bytes]
    has_more_slots: bool


class Store:
    """Blocking, and safe for two masters to use at once."""

    def __init__(self, etcd: Etcd, keys: Keys) -> None:
        self._etcd = etcd
        self._keys = keys

    def view(self, from_slot: int | None = None) -> View:
        keys = self._keys
        gets = [get(keys.leader), get(*under(keys.members)), get(keys.checkpoint)]
        if from_slot is not None:
            gets.append(get(keys.slot(from_slot), keys.slot(from_slot + _SLOTS_PER_READ)))
        leader, members, stored, *log = self._etcd.read(*gets)
        checkpoint, slots = _checkpoint(stored[0]) if stored else None, log[0] if log else []
        if from_slot is not None and checkpoint and from_slot < checkpoint.first_kept_slot:
            raise StartOver("The entries that it needs next are in a checkpoint by now.")
        for number, slot in enumerate(slots, from_slot or 0):
            if slot.key != keys.slot(number):
                raise _damage(keys.slot(number))
        return View(
            leader[0].value.decode() if leader else "",
            [member.key.rpartition("/")[2] for member in members],
            checkpoint,
            stored[0].modified if stored else 0,
            [slot.value for slot in slots],
            len(slots) == _SLOTS_PER_READ,
        )

    def append(self, epoch: int, number: int, value: bytes) -> None:
        """Fill a slot, if `epoch` is still the leader's. A repeat finds its own value there."""
        key, leader = self._keys.slot(number), self._keys.leader
        guards = [created_at(leader, epoch), created_at(key, 0)]
        outcome = self._etcd.transact(guards, [put(key, value)], [get(leader), get(key)])
        if not outcome.succeeded:
            _require_epoch(outcome.found[0], epoch)
            if [item.value for item in outcome.found[1]] != [value]:
                raise StartOver("Another master has written to the journal.")

    def confirm(self, epoch: int) -> None:
        _require_epoch(self._etcd.read(get(self._keys.leader))[0], epoch)

    def read_image(self, checkpoint: Checkpoint) -> Content | None:
        """None if a newer checkpoint has replaced it meanwhile."""
        parts = []
        for number in range(checkpoint.parts):
            key = self._keys.part(checkpoint.image, number)
            if not (found := self._etcd.read(get(key))[0]):
                if self.view().checkpoint == checkpoint:
                    raise _damage(key)
                return None
            parts.append(found[0].value)
        return _unpack(parts, Content, self._keys.checkpoint)

    def write_checkpoint(
        self, journal: str, pages: Sequence[bytes], next_slot: int, *, keep_log: bool
    ) -> None:
        """Store the state as of `next_slot`, unless a later one is stored, and trim the log.

        With `keep_log`, a standby that is a little behind can still read on.
        """
        parts = _pack(Content(list(pages), []))
        while (old := (view := self.view()).checkpoint) and old.journal == journal:
            if old.next_slot > next_slot:
                return
            first_kept = old.next_slot if keep_log else next_slot
            trim = delete(self._keys.slot(0), self._keys.slot(max(first_kept, 1)))
            also = [trim] if first_kept else []
            if self._publish(view, _describe(journal, parts, next_slot, first_kept), parts, also):
                return

    def replace(self, view: View, journal: str, content: Content) -> bool:
        """Begin the journal anew and depose its leader, unless it has changed since `view`."""
        parts, keys = _pack(content), self._keys
        also = [delete(*under(keys.log)), delete(keys.leader)]
        return self._publish(view, _describe(journal, parts, 0, 0), parts, also)

    def _publish(self, view: View, new: Checkpoint, parts: list[bytes], also: list[Json]) -> bool:
        """Write an image's parts, then make it current in one step that deletes all others."""
        keys, etcd = self._keys, self._etcd
        unchanged = modified_at(keys.checkpoint, view.checkpoint_revision)
        first, last = under(keys.images)
        start, end = under(f"{keys.images}/{new.image}")
        pointer = put(keys.checkpoint, msgspec.json.encode(new))
        try:
            for number, part in enumerate(parts):
                if not etcd.transact([unchanged], [put(keys.part(new.image, number), part)])[0]:
                    return False
            # If this request is held up until we have given up, the parts are gone.
            whole = exists(keys.part(new.image, 0))
            etcd.transact(
                [unchanged, whole], [pointer, delete(first, start), delete(end, last), *also]
            )
        except EtcdAway:
            with suppress(EtcdAway):
                etcd.transact([unchanged], [delete(start, end)])
            raise
        etcd.compact()
        return self.view().checkpoint == new


def to_slots(entries: list[bytes]) -> list[bytes]:
    parts = _pack(entries)
    return [_SLOT_HEADER.pack(index, len(parts)) + part for index, part in enumerate(parts)]


class Batches:
    """Puts slots together again. A batch that its writer never finished is passed over."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []

    def add(self, slot: bytes, key: str) -> list[bytes]:
        """The entries that this slot completes."""
        index, count = _SLOT_HEADER.unpack_from(slot)
        self.parts[index:] = [slot[_SLOT_HEADER.size :]]
        if index + 1 != count:
            return []
        parts, self.parts = self.parts, []
        return _unpack(parts, list[bytes], key)


def _describe(journal: str, parts: list[bytes], next_slot: int, first_kept: int) -> Checkpoint:
    size = sum(map(len, parts))
    return Checkpoint(
        VERSION, journal, os.urandom(8).hex(), len(parts), size, next_slot, first_kept
    )


def _pack(value: object) -> list[bytes]:
    data = zlib.compress(msgspec.msgpack.encode(value), 1)  # which adds a checksum
    return [data[start : start + _PART_SIZE] for start in range(0, len(data), _PART_SIZE)]


def _unpack(parts: list[bytes], kind: type[T], key: str) -> T:
    try:
        return msgspec.msgpack.decode(zlib.decompress(b"".join(parts)), type=kind)
    except (zlib.error, msgspec.DecodeError):
        raise _damage(key) from None


def _checkpoint(item: Item) -> Checkpoint:
    version = msgspec.json.decode(item.value, type=_Version).version
    if version > VERSION:
        raise JournalError(
            f"The journal in etcd has format version {version}, and this release reads version "
            f"{VERSION}. Upgrade minihadoop."
        )
    return msgspec.json.decode(item.value, type=Checkpoint)


def _require_epoch(leader: list[Item], epoch: int) -> None:
    if [item.created for item in leader] != [epoch]:
        raise StartOver("This master is no longer the active one.")


def _damage(key: str) -> JournalError:
    return JournalError(
        f"The journal in etcd is damaged at {key}. Nothing was changed. "
        "`minihadoop restore --force` brings the namespace back from a copy."
    )

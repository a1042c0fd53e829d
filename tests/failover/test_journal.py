"""The journal and the election on a real etcd, with the masters played by the test."""

import asyncio
import os
import random
import uuid
from contextlib import closing
from functools import wraps

import pytest

from minihadoop.common.failover.election import Election
from minihadoop.common.failover.errors import StartOver
from minihadoop.common.failover.etcd import Etcd, delete, get, put, under
from minihadoop.common.failover.journal import EtcdJournal
from minihadoop.common.failover.store import Content, Keys, Store, to_slots
from minihadoop.common.journal import JournalError
from tests.failover.rig import ha_cluster

pytestmark = pytest.mark.external


def in_a_loop(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


@pytest.fixture(scope="module")
def shared():
    with ha_cluster(roles=[]) as cluster:
        yield cluster


class Pair:
    """Makes masters of a journal of their own."""

    def __init__(self, etcd):
        self.etcd, self.keys = etcd, Keys(uuid.uuid4().hex)
        self.store = Store(etcd, self.keys)
        self.store.replace(self.store.view(), "first", Content([b"page"], []))
        self._election = None

    async def standby(self):
        journal = EtcdJournal(self.etcd, self.keys, "master")
        await journal.load()
        return journal

    async def active(self):
        """Deposes any other."""
        if self._election:
            self._election.leave()
        self._election = Election(self.etcd, self.keys, "master", 600)
        epoch = self._election.campaign()
        journal = await self.standby()
        journal.lead(epoch)
        return journal

    async def content(self):
        return tuple(map(list, (await self.standby()).recover()))


@pytest.fixture
def pair(shared):
    with closing(Etcd(shared.config)) as etcd:
        yield Pair(etcd)


async def commit(journal, *entries):
    for entry in entries:
        journal.append(entry)
    await journal.sync()


@in_a_loop
async def test_a_deposed_master_can_neither_append_nor_confirm_a_read(pair):
    writer, reader = await pair.active(), await pair.standby()
    reader.lead(writer.epoch)
    await commit(writer, b"acknowledged")
    await pair.active()
    with pytest.raises(StartOver):
        await commit(writer, b"late")
    with pytest.raises(StartOver):
        await reader.sync()
    assert await pair.content() == ([b"page"], [b"acknowledged"])


@in_a_loop
async def test_only_one_of_two_candidates_wins(pair):
    candidates = [Election(pair.etcd, pair.keys, name, 600) for name in "ab"]
    epochs = await asyncio.gather(*(asyncio.to_thread(each.campaign) for each in candidates))
    assert sorted(map(bool, epochs)) == [False, True]
    candidates[epochs.index(max(epochs))].leave()
    assert candidates[epochs.index(0)].campaign() > max(epochs)


@in_a_loop
async def test_an_append_that_is_sent_again_counts_once(pair):
    epoch, (slot,) = (await pair.active()).epoch, to_slots([b"once"])
    pair.store.append(epoch, 0, slot)
    pair.store.append(epoch, 0, slot)
    with pytest.raises(StartOver):
        pair.store.append(epoch, 0, to_slots([b"other"])[0])
    assert await pair.content() == ([b"page"], [b"once"])


@in_a_loop
async def test_a_large_batch_that_its_writer_never_finished_is_passed_over(pair):
    slots, epoch = to_slots([os.urandom(900_000)]), (await pair.active()).epoch
    for number, slot in enumerate(slots[:-1]):
        pair.store.append(epoch, number, slot)
    follower, whole = await pair.standby(), os.urandom(2_000_000)
    await follower.checkpoint([b"amid"])
    await commit(await pair.active(), whole)
    assert await follower.read_on() == [whole]
    assert await pair.content() == ([b"amid"], [whole])


@in_a_loop
async def test_a_follower_that_the_log_was_trimmed_past_starts_over(pair):
    writer, follower = await pair.active(), await pair.standby()
    await commit(writer, b"trimmed")
    await writer.checkpoint([b"newer"])
    with pytest.raises(StartOver):
        await follower.read_on()
    assert pair.etcd.read(get(*under(pair.keys.log))) == [[]]


@in_a_loop
async def test_damage_and_a_later_format_are_named(pair):
    writer = await pair.active()
    for entry in (b"a", b"b"):
        await commit(writer, entry)
    slot = pair.keys.slot(0)
    for harm in (put(slot, to_slots([b"a"])[0][:-1] + b"?"), delete(slot)):
        pair.etcd.transact([], [harm])
        with pytest.raises(JournalError, match=f"damaged at {slot}"):
            await pair.content()
    pair.etcd.transact([], [put(pair.keys.checkpoint, b'{"version": 2}')])
    with pytest.raises(JournalError, match="Upgrade minihadoop"):
        await pair.content()


@pytest.mark.parametrize("seed", range(2))
@in_a_loop
async def test_checkpoints_by_both_masters_amid_appends_and_takeovers_lose_nothing(pair, seed):
    """Here a checkpoint's pages are the entries that it covers."""
    chance, state, writer = random.Random(seed), [b"page"], await pair.active()
    for _ in range(6):
        follower = await pair.standby()
        pages, entries = follower.recover()
        chores = [follower.checkpoint([*pages, *entries])]
        for _ in range(chance.randrange(1, 6)):
            state.append(chance.randbytes(chance.choice([1, 10, 100, 1000, 5000, 270_000])))
            writer.append(state[-1])
            if chance.random() < 0.3:
                chores.append(writer.write_checkpoint(list(state), writer.cut()))
        await asyncio.gather(writer.sync(), *chores)
        pages, entries = await pair.content()
        assert pages + entries == state
        if chance.random() < 0.4:
            writer = await pair.active()
    images = pair.etcd.read(get(*under(pair.keys.images)))[0]
    assert len(images) == pair.store.view().checkpoint.parts

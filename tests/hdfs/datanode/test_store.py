import asyncio
import errno
import os
import random
from functools import partial
from pathlib import Path

import pytest

from minihadoop.common import disk
from minihadoop.common.config.hdfs import Storage
from minihadoop.hdfs import checksums
from minihadoop.hdfs.datanode import early_syncs
from minihadoop.hdfs.datanode.replica import Replica
from minihadoop.hdfs.datanode.store import ReplicaStore
from minihadoop.hdfs.datanode.volumes import Volumes
from minihadoop.hdfs.errors import CorruptReplica, NoSuchReplica, StorageError
from minihadoop.proto.datanode_pb2 import Block, Packet

DATA = random.Random(0).randbytes(300_000)


def load(*folders):
    volumes = Volumes(list(folders), Storage())
    volumes.join("CID-test")
    return ReplicaStore(volumes, io_timeout_s=5)


async def send(store, start, end, then=Packet.CONTINUE, stamp=1):
    sums = checksums.compute(DATA[start:end], start)
    packet = Packet(block_id=7, stamp=stamp, offset=start, sums=sums, then=then)
    await store.append(packet, memoryview(DATA[start:end]), verify=True)


async def content(store):
    size = store.replicas[7].length
    return await store.read(
        Block(id=7, size=size), partial(Replica.read_verified, offset=0, end=size)
    )


def test_packets_are_written_in_order_however_they_arrive(tmp_path):
    async def run():
        store = load(tmp_path)
        late = send(store, 70_000, 300_000, Packet.FINISH), send(store, 5, 70_000)
        await asyncio.gather(*late, send(store, 0, 5))
        assert await content(load(tmp_path)) == DATA

    asyncio.run(run())


def test_a_packet_damaged_on_its_way_is_refused(tmp_path):
    packet = Packet(block_id=7, stamp=1, sums=checksums.compute(b"sent"))
    with pytest.raises(CorruptReplica):
        asyncio.run(load(tmp_path).append(packet, memoryview(b"came"), verify=True))


@pytest.mark.parametrize(("damage_at", "left"), [(None, 140_000), (139_999, 100), (50, 0)])
def test_after_a_crash_an_open_replica_ends_at_its_last_sound_flush(tmp_path, damage_at, left):
    async def run():
        store = load(tmp_path)
        await send(store, 0, 100, Packet.SYNC)
        await send(store, 100, 140_000, Packet.FLUSH)
        await send(store, 140_000, 200_000)
        if damage_at:
            with open(store.replicas[7].path, "r+b") as file:
                os.pwrite(file.fileno(), bytes([DATA[damage_at] ^ 1]), damage_at)
        assert await content(load(tmp_path)) == DATA[:left]

    asyncio.run(run())


@pytest.mark.parametrize("cut", [0, 1, 65_536, 100_000, 200_000])
def test_reopening_cuts_and_shuts_the_old_writer_out(tmp_path, cut):
    async def run():
        store = load(tmp_path)
        await send(store, 0, 200_000, Packet.FINISH)
        await store.reopen(Block(id=7, stamp=1, size=cut), stamp=5, cut=True)
        with pytest.raises(NoSuchReplica):
            await send(store, cut, 250_000, stamp=1)
        with pytest.raises(NoSuchReplica):
            await store.reopen(Block(id=7, stamp=1), stamp=4, cut=True)
        store = load(tmp_path)
        assert await content(store) == DATA[:cut]
        await send(store, cut, 300_000, Packet.FINISH, stamp=5)
        assert await content(load(tmp_path)) == DATA
        assert not os.listdir(tmp_path / "open")

    asyncio.run(run())


def test_cutting_does_not_give_rotten_bytes_a_fresh_checksum(tmp_path):
    async def run():
        store = load(tmp_path)
        await send(store, 0, 1000, Packet.FINISH)
        with open(store.replicas[7].path, "r+b") as file:
            file.write(b"rot")
        with pytest.raises(CorruptReplica):
            await store.seal(Block(id=7, stamp=1, size=500))
        with pytest.raises(CorruptReplica):
            load(tmp_path).find(Block(id=7))
        assert Path(store.replicas[7].path).read_bytes()[3:1000] == DATA[3:1000]

    asyncio.run(run())


def test_folders_of_another_cluster_or_a_later_layout_are_left_alone(tmp_path):
    load(tmp_path / "ours")
    Volumes([tmp_path / "theirs"], Storage()).join("CID-other")
    with pytest.raises(StorageError, match="different clusters"):
        load(tmp_path / "ours", tmp_path / "theirs")
    (tmp_path / "theirs/VERSION").write_text('{"version": 2}')
    with pytest.raises(StorageError, match="Upgrade"):
        load(tmp_path / "theirs")


@pytest.mark.parametrize("step", ["first packet", "first reopening", "reopening"])
def test_a_step_that_meets_a_full_disk_leaves_no_file(tmp_path, monkeypatch, step):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    async def run():
        store = load(tmp_path)
        if step == "reopening":
            await send(store, 0, 10, Packet.FINISH)
        monkeypatch.setattr(os, "pwrite", refuse)
        with pytest.raises(OSError, match="No space"):
            if step == "first packet":
                await send(store, 0, 10)
            else:
                await store.reopen(Block(id=7, stamp=1), 2, cut=False)

    asyncio.run(run())
    assert not os.listdir(tmp_path / "open")


@pytest.mark.parametrize("then", [Packet.SYNC, Packet.FINISH])
def test_a_sync_that_failed_in_the_background_fails_the_writers_own(tmp_path, monkeypatch, then):
    sync_path, failures = disk.sync_path, [OSError(errno.EIO, "lost")]

    def tell_once(path):
        if failures and "blk_7" in str(path):
            raise failures.pop()
        sync_path(path)

    async def run():
        store = load(tmp_path)
        await send(store, 0, 150_000)
        with pytest.raises(OSError, match="lost"):
            await send(store, 150_000, 160_000, then)

    monkeypatch.setattr(early_syncs, "STEP", 100_000)
    monkeypatch.setattr(disk, "sync_path", tell_once)
    asyncio.run(run())

import asyncio
import errno
import os
from contextlib import closing

import pytest

from minihadoop.common import disk
from minihadoop.common.journal import JournalError, LocalJournal, records


def use(folder, *steps):
    """Recover, then append each bytes and checkpoint each list. Returns what was recovered."""

    async def run():
        with closing(LocalJournal(folder)) as journal:
            pages, entries = map(list, journal.recover())
            for step in steps:
                if isinstance(step, list):
                    await journal.checkpoint(step)
                else:
                    journal.append(step)
                    await journal.sync()
            return pages, entries

    return asyncio.run(run())


def newest(folder, kind):
    return max(folder.glob(f"{kind}-*"))


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)


def test_entries_follow_the_last_checkpoint_and_old_files_go(tmp_path):
    assert use(tmp_path, b"a", b"b") == ([], [])
    assert use(tmp_path, [b"one"], b"c", [b"two"], b"d", [b"p", b""], b"e") == ([], [b"a", b"b"])
    assert use(tmp_path) == ([b"p", b""], [b"e"])
    assert len([*tmp_path.glob("checkpoint-*")]) == len([*tmp_path.glob("edits-*")]) == 2


def test_waiters_share_a_sync_and_entries_during_a_checkpoint_are_kept(tmp_path, monkeypatch):
    async def run():
        async def write(entry):
            journal.append(entry)
            await journal.sync()

        with closing(LocalJournal(tmp_path)) as journal:
            list(journal.recover()[1])
            syncs = []
            monkeypatch.setattr(disk, "sync", syncs.append)
            await asyncio.gather(*(write(b"early") for _ in range(50)))
            assert len(syncs) == 1
            await asyncio.gather(write(b"in"), journal.checkpoint([b"page"]), write(b"after"))
            assert [page async for page in journal.last_checkpoint()] == [b"page"]

    asyncio.run(run())
    assert use(tmp_path) == ([b"page"], [b"after"])


def test_a_tail_torn_anywhere_is_dropped_and_writing_goes_on(tmp_path):
    use(tmp_path, b"kept")
    sound = (segment := newest(tmp_path, "edits")).read_bytes()
    use(tmp_path, b"torn")
    whole = segment.read_bytes()
    for torn in [*(whole[:end] for end in range(len(sound), len(whole))), sound + bytes(4096)]:
        segment.write_bytes(torn)
        assert use(tmp_path, b"next")[1] == [b"kept"]
        assert use(tmp_path)[1] == [b"kept", b"next"]


def test_damage_before_the_last_record_is_refused_with_its_offset(tmp_path):
    use(tmp_path, b"first")
    start = (segment := newest(tmp_path, "edits")).stat().st_size
    use(tmp_path, b"second")
    end = segment.stat().st_size
    use(tmp_path, b"third")
    sound = segment.read_bytes()
    for offset in range(start, end):
        flip(segment, offset)
        with pytest.raises(JournalError, match=f"damaged at offset {start}"):
            use(tmp_path)
        flip(segment, offset)
        assert segment.read_bytes() == sound


def test_a_damaged_checkpoint_gives_way_to_the_one_before(tmp_path):
    use(tmp_path, b"a", [b"old"], b"b", [b"new"], b"c")
    flip(newest(tmp_path, "checkpoint"), 30)
    assert use(tmp_path) == ([b"old"], [b"b", b"c"])
    flip(min(tmp_path.glob("checkpoint-*")), 30)
    with pytest.raises(JournalError, match="damaged"):
        use(tmp_path)


def test_a_missing_segment_is_not_taken_for_no_changes(tmp_path):
    use(tmp_path, b"a", [b"state"], b"b")
    newest(tmp_path, "edits").unlink()
    with pytest.raises(JournalError, match="is missing"):
        use(tmp_path)


def test_a_checkpoint_cut_anywhere_or_of_a_later_version_is_refused(tmp_path):
    records.write_checkpoint(path := tmp_path / "image", [b"one", b"two"])
    whole = path.read_bytes()
    for end in range(len(whole)):
        path.write_bytes(whole[:end])
        with pytest.raises(JournalError, match="damaged"):
            records.read_checkpoint(path)
    path.write_bytes(whole[:11] + b"\2" + whole[12:])
    with pytest.raises(JournalError, match=r"version 2.*Upgrade"):
        records.read_checkpoint(path)


def test_after_a_failed_sync_nothing_is_ever_acknowledged(tmp_path, monkeypatch):
    def fail(descriptor):
        monkeypatch.undo()
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    async def run():
        with closing(LocalJournal(tmp_path)) as journal:
            list(journal.recover()[1])
            monkeypatch.setattr(disk, "sync", fail)
            for entry in (b"first", b"second"):
                journal.append(entry)
                with pytest.raises(JournalError, match="Input/output error"):
                    await journal.sync()

    asyncio.run(run())

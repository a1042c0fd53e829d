import asyncio
import io
import os
import tarfile
import zipfile

import pytest

from minihadoop.yarn.errors import LaunchFailed
from minihadoop.yarn.model import LocalFile
from minihadoop.yarn.nodemanager.archives import unpack
from minihadoop.yarn.nodemanager.localizer import Localizer
from minihadoop.yarn.storage import Storage


def test_the_cache_fetches_once_and_evicts_the_longest_unused(cluster, fs, folder, tmp_path):
    fs.write_many({f"{folder}/{name}": bytes(400) for name in "abc"} | {f"{folder}/d": bytes(1001)})

    async def scenario():
        cache = Localizer(tmp_path / "cache", 1000, Storage(cluster.config))

        async def use(holder, name):
            files = {name: LocalFile(f"{folder}/{name}")}
            await cache.provide(holder, fs.user, files, tmp_path / holder)

        await asyncio.gather(use("1", "a"), use("2", "a"), use("3", "b"), use("4", "c"))
        assert (cache.fetches, cache.size) == (3, 1200)  # nothing in use is evicted
        await cache.release("3")
        assert cache.size == 800
        for holder in "124":
            await cache.release(holder)
        await use("5", "a")
        await use("6", "b")  # in place of c
        await use("7", "a")
        assert (cache.fetches, cache.size) == (4, 800)
        with pytest.raises(LaunchFailed, match=r"yarn\.cache_size"):
            await use("8", "d")
        for holder in "567":
            await cache.release(holder)
        await cache.forget([folder])
        assert not os.listdir(tmp_path / "cache")

    asyncio.run(scenario())


def tar_of(*members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, kind, target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            archive.addfile(member)
    return data.getvalue()


def zip_of(name, content=b""):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return data.getvalue()


BAD_ARCHIVES = {
    "tar with ..": tar_of(("../escaped", tarfile.REGTYPE, "")),
    "tar through a link": tar_of(
        ("up", tarfile.SYMTYPE, ".."), ("up/escaped", tarfile.REGTYPE, "")
    ),
    "tar with a hard link": tar_of(("link", tarfile.LNKTYPE, "../archive")),
    "tar with a hard link to nothing": tar_of(("link", tarfile.LNKTYPE, "missing")),
    "tar with a device": tar_of(("device", tarfile.CHRTYPE, "")),
    "zip with ..": zip_of("a/../../escaped"),
    "zip that grows too large": zip_of("zeroes", bytes(10_001)),
    "zip cut short": zip_of("file", os.urandom(500))[100:],
    "not an archive": b"words",
}


@pytest.mark.parametrize("case", BAD_ARCHIVES)
def test_a_bad_archive_is_refused_and_writes_nothing_outside(tmp_path, case):
    (tmp_path / "archive").write_bytes(BAD_ARCHIVES[case])
    with pytest.raises(LaunchFailed, match="bad-archive"):
        unpack(tmp_path / "archive", "bad-archive", tmp_path / "content", max_size=10_000)
    assert sorted(os.listdir(tmp_path)) == ["archive", "content"]

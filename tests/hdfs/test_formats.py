"""version1/ was written by the first release. It is never regenerated: every release reads it."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from minihadoop.common.config.hdfs import HdfsConfig, Storage
from minihadoop.common.journal import LocalJournal
from minihadoop.hdfs.datanode.store import ReplicaStore
from minihadoop.hdfs.datanode.volumes import Volumes
from minihadoop.hdfs.namenode.core import Core
from minihadoop.hdfs.namenode.inodes import Access
from minihadoop.proto.datanode_pb2 import Block


@pytest.mark.parametrize("source", ["image", "edits"])
def test_version_1_opens(tmp_path, source):
    shutil.copytree(Path(__file__).parent / "version1", tmp_path, dirs_exist_ok=True)
    with closing(LocalJournal(tmp_path / "journal")) as journal:
        core = Core.load(*journal.recover(), HdfsConfig(), "root", float)
    store = ReplicaStore(Volumes([tmp_path / "data"], Storage()), io_timeout_s=1)
    core.check_invariants()
    assert store.volumes.cluster_id == core.namespace.cluster_id

    def read(block):
        replica = store.find(Block(id=block.id, stamp=block.stamp, size=block.size))
        return replica.read_verified(0, block.size)

    folder = core.tree.find(core.users.superuser, f"/user/ann/{source}")[1]
    assert {name: b"".join(map(read, file.blocks)) for name, file in folder.children.items()} == {
        "small": b"small",
        "blocks": b"01234567890123456789!",
        "recovered": b"synced",
        "open": b"synced",
    }
    small, open_files = folder.children["small"], core.namespace.open_files
    assert small.access == Access("ann", "supergroup", 0o600)
    assert (small.mtime_ms, small.atime_ms, small.replication) == (10**12, 2 * 10**12, 2)
    assert (folder.name_quota, folder.space_quota) == (9, 999)
    assert [name for name, file in folder.children.items() if file.id in open_files] == ["open"]

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from minihadoop.common import disk
from minihadoop.common.config.hdfs import Storage
from minihadoop.hdfs.datanode.volumes import Volumes


def test_two_namenodes_greeting_a_new_node_label_it_once(tmp_path, monkeypatch):
    """Two writers of the label would share one draft, and one would find it gone."""
    volumes, write, written = Volumes([tmp_path], Storage()), disk.write_atomically, []
    both_writing = threading.Barrier(2)

    def write_together_if_possible(path, parts):
        written.append(path.name)
        with suppress(threading.BrokenBarrierError):
            both_writing.wait(0.2)
        write(path, parts)

    monkeypatch.setattr(disk, "write_atomically", write_together_if_possible)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(volumes.join, ["CID-test"] * 2))
    assert written == ["VERSION"]
    again = Volumes([tmp_path], Storage())
    assert (again.cluster_id, again.storage_id) == ("CID-test", volumes.storage_id)

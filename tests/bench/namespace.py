"""Very many files: the NameNode with a million, and the shell in large folders."""

import asyncio
import multiprocessing
import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil

from minihadoop import MiniCluster
from minihadoop.common.daemon import daemon_folder
from minihadoop.common.journal import LocalJournal
from minihadoop.hdfs.client.admin import Admin
from minihadoop.hdfs.datanode.attendant import Attendant
from minihadoop.hdfs.datanode.fence import Fence
from minihadoop.hdfs.datanode.replica import Replica
from minihadoop.hdfs.datanode.store import ReplicaStore
from minihadoop.hdfs.datanode.volumes import Volumes
from minihadoop.hdfs.identity import os_user
from minihadoop.hdfs.namenode import edits, image
from minihadoop.hdfs.namenode.inodes import Access
from minihadoop.hdfs.namenode.namespace import Namespace
from minihadoop.hdfs.replica_file import FIRST_STAMP
from minihadoop.hdfs.storage import JOURNAL_FOLDER
from tests.bench.timing import best_seconds
from tests.support import wait_until

HDFS = ["namenode", "datanode"]
FILES, IN_CHECKPOINT, PER_FOLDER, SIZE = 1_000_000, 800_000, 1000, 4096


def million():
    """A million files: seconds from a killed NameNode's start to its first change, and its memory

    The restart is that of a real process, with the page cache warm. It includes loading a
    checkpoint of 800,000 files, replaying a journal of 200,000 (about the longest before the next
    checkpoint), taking three reports of a million replicas over gRPC, and leaving safe mode.
    It leaves out the start of the DataNodes. They run their real reporting code, in one process,
    but hold their replicas only in memory. Memory is the whole process's, after a new checkpoint.
    """
    with MiniCluster(nodes=3, roles=["namenode"]) as cluster, Admin(cluster.config) as admin:
        cluster.kill("namenode")
        block_ids = _write_journal(cluster.config)
        with _reporting_nodes(cluster.config, block_ids):
            os.sync()
            start = time.perf_counter()
            cluster.start_daemon("namenode")
            loaded_s = time.perf_counter() - start
            cluster.fs.mkdir("/after")
            restart_s = time.perf_counter() - start

            admin.save_namespace()
            wait_until(lambda: admin.report().checkpoint_copies == 3)
            report = admin.report()
            assert [node.state for node in report.nodes] == ["live"] * 3
            assert (report.files, report.blocks) == (FILES, FILES)
            assert not report.missing_blocks + report.under_replicated_blocks
            [last] = cluster.fs.block_locations(_path(FILES - 1))
            assert (last.block_id, len(last.nodes)) == (block_ids[-1], 3)
            resident = psutil.Process(cluster.pid("namenode")).memory_info().rss
    return (
        f"{restart_s:.1f} s, of which {loaded_s:.1f} s to load; {resident / FILES:.0f} bytes a file"
    )


def _path(number):
    return f"/table-{number // PER_FOLDER:04d}/part-{number:07d}.snappy.parquet"


def _write_journal(config):
    """Gives the ids of the files' blocks. Making them through a cluster would take minutes."""
    now_ms, access = time.time_ns() // 1_000_000, Access(os_user(), "supergroup", 0o755)
    namespace = Namespace("CID-bench", os_user(), now_ms)
    block_ids = range(namespace.block_id_limit, namespace.block_id_limit + FILES)
    namespace.apply(edits.Issue(block_ids.stop, FIRST_STAMP))
    for node in config.nodes:
        namespace.apply(edits.SetNode(node.name, node.rack, True))

    def one_folder(first):
        folder_id = 2 + first + first // PER_FOLDER
        layout = access, 3, int(config.hdfs.block_size)
        return [edits.MakeFolder(_path(first).rpartition("/")[0], folder_id, access)] + [
            edits.CreateFile(_path(n), folder_id + 1 + n - first, *layout, block_ids[n], SIZE)
            for n in range(first, first + PER_FOLDER)
        ]

    for first in range(0, IN_CHECKPOINT, PER_FOLDER):
        namespace.time_ms += 1
        for edit in one_folder(first):
            namespace.apply(edit)
    folder = daemon_folder(config, "namenode") / JOURNAL_FOLDER
    shutil.rmtree(folder)
    LocalJournal.seed(folder, list(image.save(namespace, {}, now_ms)))
    with closing(LocalJournal(folder)) as journal:
        list(journal.recover()[1])
        for first in range(IN_CHECKPOINT, FILES, PER_FOLDER):
            journal.append(edits.encode(edits.Transaction(now_ms + first, one_folder(first))))
        asyncio.run(journal.sync())
    return block_ids


@contextmanager
def _reporting_nodes(config, block_ids):
    spawn = multiprocessing.get_context("spawn")
    ready = spawn.Event()
    process = spawn.Process(target=_report, args=(config, block_ids, ready), daemon=True)
    process.start()
    try:
        assert ready.wait(60), "the DataNodes did not start"
        yield
    finally:
        process.kill()
        process.join()


def _report(config, block_ids, ready):
    async def attend():
        attendants, replicas = [], {}
        for node in config.nodes:
            folder = daemon_folder(config, "datanode", node.name)
            store = ReplicaStore(Volumes([folder], config.hdfs.storage), config.hdfs.io_timeout_s)
            [volume] = store.volumes
            replicas = replicas or {i: Replica(i, FIRST_STAMP, SIZE, volume) for i in block_ids}
            store.replicas = replicas
            daemon = SimpleNamespace(
                config=config, node=node, address="", spawn=asyncio.create_task
            )
            fence = Fence(folder / "epoch.json")
            attendants.append(Attendant(daemon, store, None, config.namenode, fence, 0))
        ready.set()
        await asyncio.gather(*(each.attend_forever() for each in attendants))

    asyncio.run(attend())


def _dfs(cluster, *words):
    done = subprocess.run(["hdfs", "dfs", *map(str, words)], env=cluster.env, capture_output=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


def _time(run, check, runs=2):
    """The best time of `run`, whose every result `check` must pass."""
    results = []

    def verify():
        assert check(results.pop()), f"{run} gave a wrong result"

    return best_seconds(lambda: results.append(run()), verify, runs)


def _in_words(seconds):
    return ", ".join(f"{name} {each:.2f}" for name, each in seconds.items())


def large_folder(count=100_000):
    """Seconds in a folder of 100,000 entries, of which a tenth are folders and the rest files"""
    names = [f"part-{number:06d}" for number in range(count)]
    paths, folders = [f"/d/{name}" for name in names], count // 10
    with MiniCluster(nodes=3, roles=HDFS) as cluster:
        fs, dfs = cluster.fs, partial(_dfs, cluster)
        fs.write_many((path + "/f" * (n < folders), b"") for n, path in enumerate(paths))

        def shows(expected):
            return lambda out: re.findall(r"(?m)/d/\S+$", out.decode()) == expected

        def has(path, entries):
            return lambda _: fs.stat(path).children == entries

        def counts_all(out):
            return out.split()[:2] == [b"%d" % (folders + 1), b"%d" % count]

        def is_private(_):
            return {status.mode for status in fs.walk("/d")} == {0o700}

        seconds = {
            "listdir": _time(partial(fs.listdir, "/d"), lambda s: [x.path for x in s] == paths),
            "-ls": _time(partial(dfs, "-ls", "/d"), shows(paths)),
            "-du": _time(partial(dfs, "-du", "/d"), shows(paths)),
            "-count": _time(partial(dfs, "-count", "/d"), counts_all),
            "-ls -d '*7'": _time(partial(dfs, "-ls", "-d", "/d/*7"), shows(paths[7::10])),
            "-ls -d 'part-0001*'": _time(
                partial(dfs, "-ls", "-d", "/d/part-0001*"), shows(paths[100:200])
            ),
            "-chmod -R": _time(partial(dfs, "-chmod", "-R", "700", "/d"), is_private, runs=1),
        }
        fs.mkdir("/e")
        trash = f"{fs.home}/.Trash"
        for name, words, check in [
            ("-mv '*'", ["-mv", "/d/*", "/e"], has("/e", count)),
            ("-rm -r '*'", ["-rm", "-r", "/e/*"], has(f"{trash}/Current/e", count)),
            ("-rm -r", ["-rm", "-r", "-skipTrash", trash], has(fs.home, 0)),
        ]:
            seconds[name] = _time(partial(dfs, *words), check, runs=1)
    return _in_words(seconds)


def small_reads(counts=(1000, 10_000)):
    """Seconds to read 1,000 files of 4 KiB, then 10,000, on the cluster's machine"""
    return _time_reads(counts, short_circuit=True, runs=2)


def small_reads_remote(counts=(1000, 10_000)):
    """Seconds to read 1,000 files of 4 KiB, then 10,000, through the DataNodes"""
    return _time_reads(counts, short_circuit=False, runs=1)


def _time_reads(counts, short_circuit, runs):
    config = {"hdfs": {"short_circuit": short_circuit}}
    with MiniCluster(nodes=3, roles=HDFS, config=config) as cluster:
        return "; ".join(_in_words(_read_folder(cluster, count, runs)) for count in counts)


def _read_folder(cluster, count, runs):
    files = {f"{number:05d}.bin": os.urandom(SIZE) for number in range(count)}
    dfs, folder = partial(_dfs, cluster), f"/in{count}"
    cluster.fs.write_many({f"{folder}/{name}": data for name, data in files.items()})
    with tempfile.TemporaryDirectory() as scratch:

        def get(source):
            dfs("-get", source, target := tempfile.mkdtemp(dir=scratch))
            return Path(target)

        def arrived(target):
            return {file.name: file.read_bytes() for file in target.rglob("*.bin")} == files

        return {
            "-get": _time(partial(get, folder), arrived, runs),
            "-get '*'": _time(partial(get, f"{folder}/*"), arrived, runs),
            "-cat '*'": _time(
                partial(dfs, "-cat", f"{folder}/*"), b"".join(files.values()).__eq__, runs
            ),
        }


FINDINGS = (million, large_folder, small_reads, small_reads_remote)

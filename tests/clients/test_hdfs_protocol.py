"""Hadoop's Java client and Rust's hdfs-native, unmodified, over hdfs://."""

import random
import shutil

import pytest
from crc32c import crc32c

from minihadoop import MiniCluster
from minihadoop.hdfs.client.admin import Admin
from tests.support import find, require, wait_until
from tests.support.java import JavaFailed

pytestmark = pytest.mark.external

BLOCK = 1 << 20
SMALL_BLOCKS = ("-D", f"dfs.blocksize={BLOCK}")
DATA = random.Random(9).randbytes(3 * BLOCK + 70_001)
HDFS = ["namenode", "datanode"]


@pytest.fixture
def hadoop(java, cluster):
    return java.client(cluster.hadoop_conf_dir)


@pytest.fixture
def native():
    try:
        import hdfs_native
    except ImportError:
        require(False, "needs hdfs-native")
    return hdfs_native


@pytest.fixture
def rust(native, cluster):
    return native.Client(cluster.hdfs_uri)


@pytest.mark.parametrize("first", range(3))
def test_each_client_reads_and_appends_to_what_the_others_wrote(
    first, fs, folder, hadoop, native, rust
):
    path = f"{folder}/f"

    def by_rust(data, is_new):
        options = native.WriteOptions(block_size=BLOCK)
        with rust.create(path, options) if is_new else rust.append(path) as file:
            file.write(data)

    def by_java(data, is_new):
        hadoop("fs", *SMALL_BLOCKS, "-put" if is_new else "-appendToFile", "-", path, input=data)

    def by_us(data, is_new):
        with fs.open(path, "wb", block_size=BLOCK) if is_new else fs.open(path, "ab") as file:
            file.write(data)

    writers, size = [by_rust, by_java, by_us] * 3, 0
    # Appends begin inside a chunk, at a chunk's end and at a block's end, and cross blocks.
    ends = [BLOCK + 777, BLOCK + 800, BLOCK + 65536, 2 * BLOCK, 2 * BLOCK + 1, len(DATA)]
    for write, end in zip(writers[first:], ends, strict=False):
        write(DATA[size:end], is_new=not size)
        size = end
        assert fs.read_bytes(path) == DATA[:size]
        assert hadoop("fs", "-cat", path) == DATA[:size]
        assert rust.read(path).read() == DATA[:size]
    assert [len(block.nodes) for block in fs.block_locations(path)] == [3] * 4


def test_any_range_reads_back(fs, folder, hadoop, rust):
    fs.write_bytes(path := f"{folder}/f", DATA, block_size=BLOCK)
    fs.truncate(path, size := len(DATA) - 3000)
    pick = random.Random(1).randrange
    ranges = [(start := pick(size), pick(min(size - start, 200_000)) + 1) for _ in range(30)]
    ranges += [(size - 1, 1), (BLOCK - 1, 2), (0, size)]
    expected = [DATA[start : start + length] for start, length in ranges]
    assert hadoop("ranges", path, *(n for pair in ranges for n in pair)) == b"".join(expected)
    assert [rust.read(path).read_range(*pair) for pair in ranges] == expected


def test_rust_manages_names_and_attributes(fs, folder, rust):
    rust.mkdirs(f"{folder}/a/b", 0o750, True)
    rust.create(f"{folder}/a/empty").close()
    rust.rename(f"{folder}/a/empty", path := f"{folder}/a/b/é 1")
    rust.set_permission(path, 0o600)
    rust.set_owner(path, "ada", "staff")
    rust.set_times(path, 5000, 7000)
    assert rust.set_replication(path, 2)
    file = fs.stat(path)
    assert (file.mode, file.owner, file.group, file.replication) == (0o600, "ada", "staff", 2)
    assert (file.mtime, file.atime, fs.stat(f"{folder}/a/b").mode) == (5, 7, 0o750)
    assert [each.path for each in rust.list_status(f"{folder}/a/b")] == [path]
    assert rust.get_content_summary(folder).directory_count == 3
    with pytest.raises(FileExistsError):
        rust.create(path)
    with pytest.raises(FileNotFoundError):
        rust.read(f"{folder}/nope")
    assert rust.delete(f"{folder}/a", True) and not rust.delete(f"{folder}/a", True)


def test_a_long_listing_comes_in_pages(fs, folder, hadoop):
    paths = [f"{folder}/{n:05}" for n in range(2500)]
    fs.write_many(dict.fromkeys(paths, b""))
    assert hadoop("fs", "-ls", "-C", folder).decode().split() == paths


def test_java_sees_locations_checksums_and_space(cluster, fs, folder, hadoop):
    fs.write_bytes(path := f"{folder}/f", DATA, block_size=BLOCK, replication=1)
    hosts = {node.name: node.host for node in cluster.config.nodes}
    expected = [f"{block.offset} {hosts[block.nodes[0]]}" for block in fs.block_locations(path)]
    assert hadoop("hosts", folder).decode().splitlines() == expected

    ours = fs.checksum(path)
    assert hadoop("fs", "-checksum", path).decode().split() == [
        path,
        ours.algorithm,
        ours.digest.hex(),
    ]
    composite = hadoop("fs", "-D", "dfs.checksum.combine.mode=COMPOSITE_CRC", "-checksum", path)
    assert int(composite.split()[-1], 16) == crc32c(DATA)

    assert int(hadoop("fs", "-df", "/").split()[6]) > len(DATA)
    assert hadoop("fs", "-count", "-u", folder).split()[:2] == [b"none", b"inf"]


def test_java_is_refused_in_its_own_terms(java, cluster, fs, folder, hadoop):
    fs.write_bytes(path := f"{folder}/f", b"x")
    fs.chmod(path, 0o600)
    with pytest.raises(JavaFailed, match="Permission denied: user=guest, access=READ"):
        java.client(cluster.hadoop_conf_dir, user="guest")("fs", "-cat", path)
    with pytest.raises(JavaFailed, match="Unknown method createSnapshot"):
        hadoop("fs", "-createSnapshot", folder)
    with fs.open(path, "ab"), pytest.raises(JavaFailed, match="AlreadyBeingCreatedException"):
        hadoop("append", path)
    with Admin(cluster.config) as admin:
        admin.set_quota(folder, space=BLOCK)
    with pytest.raises(JavaFailed, match="quota"):
        hadoop("fs", "-put", "-", f"{folder}/big", input=DATA)


def test_java_replaces_truncates_and_uses_the_trash(fs, folder, hadoop):
    fs.write_many({f"{folder}/new": b"new text", f"{folder}/old": b"old"})
    hadoop("replace", f"{folder}/new", f"{folder}/old")
    hadoop("fs", "-truncate", "-w", 3, f"{folder}/old")
    hadoop("fs", "-rm", f"{folder}/old")
    assert fs.listdir(folder) == []
    assert fs.read_bytes(f"{fs.home}/.Trash/Current{folder}/old") == b"new"


@pytest.mark.parametrize("kind", ["CRC32", "NULL"])
def test_a_writer_may_choose_its_checksum(kind, fs, folder, hadoop):
    hadoop("fs", "-D", f"dfs.checksum.type={kind}", "-put", "-", f"{folder}/f", input=DATA)
    assert fs.read_bytes(f"{folder}/f") == DATA


def test_what_java_flushes_is_seen_at_once_and_outlives_its_lease(fs, folder, hadoop, rust):
    hadoop("create", *SMALL_BLOCKS, path := f"{folder}/log")
    size = 0
    for end, flush in [(5, "hflush"), (700, "hsync"), (BLOCK, "hflush"), (BLOCK + 9, "hflush")]:
        hadoop("write", path, "-", input=DATA[size:end])
        hadoop(flush, path)
        size = end
        assert fs.read_bytes(path) == hadoop("fs", "-cat", path) == DATA[:size]
        assert rust.read(path).read() == DATA[:size]
    assert hadoop("visible", path) == b"9"

    assert hadoop("recover", path) == b"true"
    hadoop("write", path, "-", input=b"too late")
    with pytest.raises(JavaFailed):
        hadoop("close", path)
    assert not fs.stat(path).is_open
    assert fs.read_bytes(path) == DATA[:size]


def test_a_corrupt_replica_is_read_around_and_replaced(cluster, fs, folder, hadoop):
    fs.write_bytes(path := f"{folder}/f", DATA)
    [block] = fs.block_locations(path)
    pattern = f"nodes/*/datanode/**/blk_{block.block_id}_*[0-9]"
    for replica in sorted(find(cluster.home, pattern))[:2]:
        with replica.open("r+b") as file:
            file.seek(2 * BLOCK)
            file.write(b"rot")
    assert hadoop("fs", "-cat", path) == DATA


@pytest.fixture(scope="module")
def four_nodes():
    with MiniCluster(nodes=4, roles=HDFS) as cluster:
        yield cluster


@pytest.mark.parametrize("place", range(3))
def test_a_java_write_survives_a_datanodes_death(place, four_nodes, java):
    """With none of our settings, Java has the dead node replaced by the spare one."""
    cluster, hadoop = four_nodes.start(), java.client("")
    uri = cluster.hdfs_uri + (path := f"/f{place}")
    hadoop("create", "-D", f"dfs.blocksize={2 * BLOCK}", uri)
    hadoop("write", uri, "-", input=DATA[:300_001])
    hadoop("hflush", uri)
    victim = cluster.fs.block_locations(path)[0].nodes[place]
    cluster.kill("datanode", victim)
    hadoop("write", uri, "-", input=DATA[300_001:BLOCK])
    hadoop("hflush", uri)
    assert hadoop("pipeline", uri) == b"3"
    hadoop("write", uri, "-", input=DATA[BLOCK:])
    hadoop("close", uri)

    first = cluster.fs.block_locations(path)[0]
    assert len(first.nodes) == 3 and victim not in first.nodes
    for node in first.nodes[:2]:  # which leaves the replica that was copied
        cluster.kill("datanode", node)
    assert hadoop("ranges", uri, 0, 2 * BLOCK) == DATA[: 2 * BLOCK]
    assert cluster.start().fs.read_bytes(path) == DATA


def test_with_our_settings_a_write_needs_no_spare_node(four_nodes, java):
    cluster = four_nodes.start()
    hadoop = java.client(cluster.hadoop_conf_dir)
    hadoop("create", "/few")
    hadoop("write", "/few", "-", input=DATA[:BLOCK])
    hadoop("hflush", "/few")
    survivor = cluster.fs.block_locations("/few")[0].nodes[1]
    for node in cluster.config.nodes:
        if node.name != survivor:
            cluster.kill("datanode", node.name)
    hadoop("write", "/few", "-", input=DATA[BLOCK:])
    hadoop("close", "/few")
    assert cluster.fs.read_bytes("/few") == DATA
    cluster.start()
    wait_until(lambda: len(cluster.fs.block_locations("/few")[0].nodes) == 3)


def test_a_replica_that_missed_an_append_by_rust_is_outdated(four_nodes, native):
    """Rust keeps the block's stamp, so by size alone the absent node's replica would pass."""
    cluster = four_nodes.start()
    cluster.fs.write_bytes("/stale", b"old old old")
    [before] = cluster.fs.block_locations("/stale")
    cluster.kill("datanode", before.nodes[0])
    with Admin(cluster.config) as admin:
        wait_until(lambda: any(node.state != "live" for node in admin.report().nodes))
    cluster.fs.truncate("/stale", 4)
    with native.Client(cluster.hdfs_uri).append("/stale") as file:
        file.write(b"new")
    assert cluster.fs.block_locations("/stale")[0].stamp > before.stamp
    assert cluster.start().fs.read_bytes("/stale") == b"old new"


def test_clients_follow_a_failover(java, native):
    require(shutil.which("etcd"), "needs etcd")
    with MiniCluster(ha=True, roles=[*HDFS, "etcd"]) as cluster:
        hadoop = java.client(cluster.hadoop_conf_dir)
        standby = cluster.config.hdfs_addresses[cluster.active("namenode") == "nn1"]
        with pytest.raises(JavaFailed, match="StandbyException"):
            java.client("")("hosts", f"hdfs://{standby}/")

        hadoop("create", *SMALL_BLOCKS, "/f")
        hadoop("write", "/f", "-", input=DATA[:1000])
        hadoop("hflush", "/f")
        cluster.kill("namenode")
        hadoop("write", "/f", "-", input=DATA[1000:])
        hadoop("close", "/f")
        assert hadoop("fs", "-cat", f"{cluster.hdfs_uri}/f") == DATA
        assert native.Client().read("/f").read() == DATA  # by HADOOP_CONF_DIR alone
        assert cluster.fs.read_bytes(f"{cluster.hdfs_uri}/f") == DATA

"""The rows of the table. Each gives our figure, and how to get each peer's.

Ours runs on a default three-node cluster, from HDFS to HDFS, and every run's output is checked.
"""

import os
import runpy
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil

from minihadoop import MiniCluster
from tests.bench import compute_peers, inputs, seaweedfs
from tests.bench.java_client import java_read, java_write
from tests.bench.timing import RUNS, best_seconds, pss_mb

HERE = Path(__file__).parent
USER_JOB = HERE / "user_job/wordcount.py"
STREAMING = HERE / "streaming_job"
NAMES = {
    "hadoop": "Hadoop",
    "spark_rdd": "Spark RDD",
    "spark_sql": "Spark SQL",
    "spark_cold": "Spark",
    "duckdb": "DuckDB",
}


def peers(workload, source, *names, **options):
    time = partial(compute_peers.seconds, workload=workload, folder=inputs.local(source), **options)
    return {NAMES[name]: partial(time, name) for name in names}


@contextmanager
def cluster_with(source):
    with MiniCluster(nodes=3) as cluster:
        cluster.fs.put(inputs.local(source), "/in")
        yield cluster


def command(cluster, *words, **options):
    options.setdefault("stdout", subprocess.DEVNULL)
    done = subprocess.run(list(map(str, words)), env=cluster.env, stderr=subprocess.PIPE, **options)
    assert done.returncode == 0, done.stderr.decode()


def take_output(fs):
    """The bytes of the parts, in order. The folder is then removed."""
    assert fs.exists("/out/_SUCCESS")
    for file in fs.listdir("/out"):
        yield from fs.read_range(file.path, 0, file.size)
    fs.delete("/out", recursive=True)


def time_counting(cluster, source, run, **options):
    def check():
        inputs.check_counts(source, b"".join(take_output(cluster.fs)))

    return best_seconds(run, check, **options)


def time_sorting(cluster, source, run, **options):
    def check():
        assert inputs.digest(take_output(cluster.fs)) == inputs.sorted_digest(source), "not sorted"

    return best_seconds(run, check, **options)


def user_job():
    return runpy.run_path(str(USER_JOB))["job"]


def example(cluster, name):
    return partial(command, cluster, "minihadoop", "example", name, "/in", "/out", "--reducers=2")


def wordcount():
    """Word count on `text`, per-record Python functions"""
    with cluster_with("text") as cluster:
        ours = time_counting(cluster, "text", partial(user_job().run, "/in", "/out"))
    return ours, peers("wordcount", "text", "spark_rdd", "hadoop")


def batch():
    """Word count on `text`, batch form (`example wordcount`)"""
    with cluster_with("text") as cluster:
        ours = time_counting(cluster, "text", example(cluster, "wordcount"))
    return ours, peers("wordcount", "text", "spark_sql", "duckdb")


def sort():
    """Total-order sort of `records` (`example sort`)"""
    with cluster_with("records") as cluster:
        ours = time_sorting(cluster, "records", example(cluster, "sort"))
    return ours, peers("sort", "records", "spark_sql", "hadoop", "duckdb")


def streaming():
    """Streaming word count, Python scripts, two files of `text`"""
    with cluster_with("text2") as cluster:
        words = ["mapred", "streaming", "-files", "mapper.py,reducer.py", "-numReduceTasks", "2"]
        words += [
            "-mapper",
            f"{sys.executable} mapper.py",
            "-reducer",
            f"{sys.executable} reducer.py",
        ]
        words += ["-input", "/in", "-output", "/out", "-cmdenv", "LC_ALL=C"]
        ours = time_counting(cluster, "text2", partial(command, cluster, *words, cwd=STREAMING))

    def pipe():
        with tempfile.NamedTemporaryFile() as out:
            script = 'cat "$1"/* | "$0" mapper.py | sort | "$0" reducer.py > "$2"'
            words = ["sh", "-c", script, sys.executable, inputs.local("text2"), out.name]
            # Unbuffered scripts would be several times slower. Streaming drops that setting too.
            env = os.environ | {"LC_ALL": "C", "PYTHONUNBUFFERED": ""}
            return best_seconds(
                partial(subprocess.run, words, cwd=STREAMING, env=env, check=True),
                lambda: inputs.check_counts("text2", Path(out.name).read_bytes()),
            )

    return ours, {"a shell pipe": pipe}


def tiny():
    """Word count on `tiny`, from Python"""
    with cluster_with("tiny") as cluster:
        ours = time_counting(cluster, "tiny", partial(user_job().run, "/in", "/out"), runs=10)
    return ours, peers("wordcount", "tiny", "spark_rdd", "hadoop", runs=10)


def nothing():
    """From nothing: start a cluster, put `tiny`, count, stop"""
    outputs = []
    ours = best_seconds(
        lambda: outputs.append(
            subprocess.check_output([sys.executable, USER_JOB, inputs.local("tiny")])
        ),
        lambda: inputs.check_counts("tiny", outputs.pop()),
    )
    return ours, peers("wordcount", "tiny", "spark_cold")


def _time_put(source):
    folder = inputs.local(source)
    files = sorted(folder.iterdir())
    expected = inputs.digest(file.read_bytes() for file in files)

    def check():
        stored = cluster.fs.listdir("/in")
        assert [(file.name, file.replication) for file in stored] == [(f.name, 3) for f in files]
        assert inputs.digest(cluster.fs.read_bytes(file.path) for file in stored) == expected
        cluster.fs.delete("/in", recursive=True)

    def peer():
        with seaweedfs.running():
            return seaweedfs.copy_seconds(folder, RUNS)

    with MiniCluster(nodes=3) as cluster:
        ours = best_seconds(partial(command, cluster, "hdfs", "dfs", "-put", folder, "/in"), check)
    return ours, {"SeaweedFS": peer}


def put():
    """`-put` of 1 GB of random bytes"""

    def copies():
        with tempfile.TemporaryDirectory(dir=inputs.FOLDER) as folder:
            script = 'for n in 1 2 3; do cp --reflink=never "$0"/* "$1/$n"; done; sync'
            return best_seconds(
                partial(subprocess.run, ["sh", "-ec", script, inputs.local("gigabyte"), folder]),
                lambda: [file.unlink() for file in Path(folder).iterdir()],
            )

    ours, peers = _time_put("gigabyte")
    return ours, peers | {"three `cp` and a `sync`": copies}


def small():
    """`-put` of a folder of 10,000 files of 4 KiB"""
    return _time_put("small")


def cat():
    """`-cat` of that gigabyte"""
    file = inputs.local("gigabyte") / "random.bin"

    def time_cat(run):
        with tempfile.TemporaryFile() as copy:
            run(stdout=copy)
            copy.seek(0)
            assert copy.read() == file.read_bytes()
        return best_seconds(run)

    def peer():
        with seaweedfs.running():
            seaweedfs.copy_seconds(file.parent, runs=1)
            curl = [
                "curl",
                "-sf",
                "--noproxy",
                "*",
                f"{seaweedfs.FILER_URL}/in/gigabyte/{file.name}",
            ]
            return time_cat(partial(subprocess.run, curl, stdout=subprocess.DEVNULL, check=True))

    with cluster_with("gigabyte") as cluster:
        ours = time_cat(partial(command, cluster, "hdfs", "dfs", "-cat", f"/in/{file.name}"))
    return ours, {"SeaweedFS": peer}


def memory():
    """Memory of the idle cluster, as summed PSS in MB"""

    def peer():
        with seaweedfs.running() as processes:
            return pss_mb(processes)

    with cluster_with("tiny") as cluster:
        assert cluster.console_url  # which starts the one daemon that MiniCluster leaves out
        ours = pss_mb(psutil.Process().children(recursive=True))
    return ours, {"SeaweedFS": peer}


ROWS = {
    row.__name__: row
    for row in (wordcount, batch, sort, streaming, tiny, nothing, put, cat, small, memory)
} | {row.__name__: row for row in (java_write, java_read)}

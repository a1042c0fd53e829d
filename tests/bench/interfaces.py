"""Each way in, on small and large inputs: the four file system clients, and the console."""

import shutil
import statistics
import time
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from itertools import count
from typing import NamedTuple
from urllib.parse import urljoin

import fsspec
import numpy as np

from minihadoop import Job, MiniCluster
from tests.bench.inputs import digest, local
from tests.bench.timing import Missing, best_seconds

MEGABYTE = 1_000_000


class Client(NamedTuple):
    size: Callable  # of a path
    names: Callable  # in a folder
    write: Callable  # a new file, from an iterator of pieces
    open: Callable  # a file to read


def python_client():
    """`FileSystem`: a stat, 4 KiB, 500 MB in pieces of 1 MB, and a folder of 10,000 entries"""
    with _storage() as cluster:
        fs = cluster.fs
        client = Client(
            lambda path: fs.stat(path).size,
            lambda path: [entry.name for entry in fs.listdir(path)],
            _through(partial(fs.open, mode="wb")),
            fs.open,
        )
        return _time_client(client, fs)


def fsspec_client():
    """As `FileSystem`, through fsspec's `minihadoop://`"""
    with _storage() as cluster:
        fs = fsspec.filesystem("minihadoop", config=cluster.config)
        client = Client(
            fs.size,
            lambda path: [entry["name"].rpartition("/")[2] for entry in fs.ls(path)],
            _through(partial(fs.open, mode="wb")),
            fs.open,
        )
        with fs.client:
            return _time_client(client, cluster.fs)


def fsspec_folder():
    """fsspec's recursive `put` of 10,000 files of 4 KiB"""
    source = local("small")
    expected = digest(file.read_bytes() for file in sorted(source.iterdir()))
    with _storage() as cluster:
        fs = fsspec.filesystem("minihadoop", config=cluster.config)

        def check():
            stored = cluster.fs.listdir("/in", locations=True)
            assert digest(map(cluster.fs.read_bytes, stored)) == expected
            cluster.fs.delete("/in", recursive=True)

        with fs.client:
            put = partial(fs.put, str(source), "/in", recursive=True)
            return f"{best_seconds(put, check, runs=2):.1f} s"


def webhdfs():
    """As `FileSystem`, through WebHDFS with the `hdfs` package"""
    hdfs = _package("hdfs")
    with _storage() as cluster, _http() as session:
        web = hdfs.InsecureClient(cluster.webhdfs_url, session=session)
        client = Client(lambda path: web.status(path)["length"], web.list, web.write, web.read)
        return _time_client(client, cluster.fs)


def hdfs_protocol():
    """As `FileSystem`, through hdfs:// with `hdfs-native`"""
    hdfs_native = _package("hdfs_native")
    with _storage() as cluster:
        native = hdfs_native.Client(cluster.hdfs_uri)
        client = Client(
            lambda path: native.get_file_info(path).length,
            lambda path: [entry.path.rpartition("/")[2] for entry in native.list_status(path)],
            _through(native.create),
            native.read,
        )
        return _time_client(client, cluster.fs)


def console_job():
    """The console and the history's REST calls, for a job of 5,000 maps and 4 reducers"""
    with _browser() as browser, MiniCluster(nodes=3) as cluster:
        cluster.fs.write_bytes("/in", b"".join(b"%09d\n" % n for n in range(100_000)))
        job = Job(lambda offset, line: [(line, 1)], sum, reducers=4, split_size=200)
        job_id = job.run("/in", "/out").id
        page, rest = f"/jobs/{job_id}", f"/ws/v1/history/mapreduce/jobs/{job_id}"
        last_map = f"task_{job_id.removeprefix('job_')}_m_004999"
        pages = {
            "the job": (page, "5,000 of 5,000 tasks"),
            "its attempts": (f"{page}/attempts?start=4900", "Map 4999"),
            "its counters": (f"{page}/counters", "100,000"),
            "the job list": ("/jobs", job_id),
        }
        calls = {
            "REST job": (rest, "successfulMapAttempts"),
            "REST tasks": (f"{rest}/tasks", last_map),
            "REST counters": (f"{rest}/counters", "MAP_INPUT_RECORDS"),
            "REST task": (f"{rest}/tasks/{last_map}", last_map),
        }
        return f"{_time_pages(cluster, pages, browser)}; {_time_pages(cluster, calls)}"


def console_folder():
    """The console and WebHDFS, for a folder of 100,000 entries"""
    with _browser() as browser, MiniCluster(nodes=3) as cluster:
        names = _fill(cluster.fs, "/many", 100_000)
        pages = {
            "the first page": ("/files/many", "100,000 entries"),
            "the last page": (f"/files/many?after={names[-101]}", names[-1]),
            "a search": (f"/files/many?prefix={names[77_777]}", f"/files/many/{names[77_777]}"),
        }
        calls = {"LISTSTATUS": ("/webhdfs/v1/many?op=LISTSTATUS", names[-1])}
        return f"{_time_pages(cluster, pages, browser)}; {_time_pages(cluster, calls)}"


def _through(create):
    def write(path, pieces):
        with create(path) as file:
            for piece in pieces:
                file.write(piece)

    return write


def _time_client(client, fs):
    dice = np.random.default_rng(4)
    small, large = dice.bytes(4096), [dice.bytes(MEGABYTE) for _ in range(500)]
    names, expected = _fill(fs, "/many", 10_000), digest(large)
    small_paths = map("/small/{}".format, count())

    def read(path):
        with client.open(path) as file:
            yield from iter(partial(file.read, MEGABYTE), b"")

    def take_large():
        assert digest(fs.read_range("/large")) == expected
        fs.delete("/large")

    fs.mkdir("/small")
    write_ms = _median_ms(lambda: client.write(next(small_paths), iter([small])), None)
    assert {fs.read_bytes(file) for file in fs.listdir("/small")} == {small}
    stat_ms = _median_ms(partial(client.size, "/small/0"), len(small))
    read_ms = _median_ms(lambda: b"".join(read("/small/0")), small)
    list_ms = _median_ms(partial(client.names, "/many"), names, runs=5)

    write_s = best_seconds(lambda: client.write("/large", iter(large)), take_large, runs=2)
    with fs.open("/large", "wb") as file:
        file.writelines(large)
    assert digest(read("/large")) == expected
    read_ms_large = _median_ms(lambda: sum(map(len, read("/large"))), 500 * MEGABYTE, runs=3)
    return (
        f"stat {stat_ms:.2g} ms; 4 KiB written in {write_ms:.3g} ms and read in {read_ms:.2g} ms; "
        f"500 MB written in {write_s:.2f} s and read in {read_ms_large / 1000:.2f} s; "
        f"listing {list_ms:.0f} ms"
    )


def _time_pages(cluster, pages, browser=None):
    """`pages` gives each one's address, and a text that it must hold."""
    findings = []
    with _http() as session:
        for name, (path, text) in pages.items():
            url = urljoin(cluster.console_url, path)
            body = session.get(url).content
            assert text.encode() in body, f"{url} lacks {text!r}"
            made_ms = _median_ms(lambda url=url: session.get(url).status_code, 200, runs=5)
            finding = f"{name} {made_ms:.0f} ms, {len(body) / 1000:,.0f} kB"
            if browser:
                shown_ms = _median_ms(lambda url=url: browser.goto(url).status, 200, runs=3)
                browser.goto("about:blank")  # a live page would go on asking
                finding += f", {shown_ms:.0f} ms in Chromium"
            findings.append(finding)
    return "; ".join(findings)


def _median_ms(call, expected, runs=100):
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
        assert result == expected
    return 1000 * statistics.median(seconds)


def _fill(fs, folder, entries):
    names = [f"file-{number:06d}" for number in range(entries)]
    fs.write_many((f"{folder}/{name}", b"") for name in names)
    return names


def _storage():
    return MiniCluster(nodes=3, roles=["namenode", "datanode"])


def _http():
    session = _package("requests").Session()
    session.trust_env = False  # no proxy
    return session


@contextmanager
def _browser():
    if not (chromium := shutil.which("chromium")):
        raise Missing("apt-get install chromium")
    with (
        _package("playwright.sync_api").sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        yield browser.new_page()


def _package(module):
    try:
        return import_module(module)
    except ImportError:
        raise Missing(f"pip install {module.partition('.')[0].replace('_', '-')}") from None


FINDINGS = (
    python_client,
    fsspec_client,
    fsspec_folder,
    webhdfs,
    hdfs_protocol,
    console_job,
    console_folder,
)

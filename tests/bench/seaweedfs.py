"""SeaweedFS with three replicas, on loopback: the peer of the file system."""

import json
import os
import shutil
import subprocess
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.bench.timing import Missing, best_seconds

_MASTER, _FILER, _FIRST_VOLUME = 9533, 9588, 9581
FILER_URL = f"http://127.0.0.1:{_FILER}"

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def weed(*arguments, **options):
    options.setdefault("stdout", subprocess.DEVNULL)
    subprocess.run(["weed", *map(str, arguments)], stderr=subprocess.DEVNULL, check=True, **options)


def request(method, path, data=None):
    headers = {"Accept": "application/json"}
    with _direct.open(
        urllib.request.Request(FILER_URL + path, data, headers, method=method)
    ) as reply:
        return reply.read()


def copy_seconds(folder, runs):
    """The least time that a whole copy of `folder` into /in took. The last copy stays.

    `weed filer.copy` sometimes gives up and still exits with 0, so such runs are not counted.
    """
    size, seconds = sum(file.stat().st_size for file in folder.iterdir()), []
    for _ in range(4 * runs):
        request("DELETE", "/in?recursive=true")
        took_s = best_seconds(lambda: weed("filer.copy", folder, f"{FILER_URL}/in/"), runs=1)
        listing = json.loads(request("GET", f"/in/{folder.name}/?limit=100000"))
        if sum(entry["FileSize"] for entry in listing["Entries"] or ()) == size:
            seconds.append(took_s)
        if len(seconds) == runs:
            return min(seconds)
    raise AssertionError("SeaweedFS keeps failing to copy the folder")


@contextmanager
def running():
    """Gives its processes, once it has stored a file."""
    if not shutil.which("weed"):
        raise Missing("put `weed` on PATH; conda-forge has it as seaweedfs")
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        master = f"-master=127.0.0.1:{_MASTER}"
        commands = [
            [
                "master",
                f"-port={_MASTER}",
                "-mdir=.",
                "-defaultReplication=002",
                "-telemetry=false",
            ],
            *(
                [
                    "volume",
                    f"-port={_FIRST_VOLUME + n}",
                    "-dir=.",
                    "-max=30",
                    "-minFreeSpace=0",
                    master,
                ]
                for n in range(3)
            ),
            ["filer", f"-port={_FILER}", "-defaultReplicaPlacement=002", master],
        ]
        processes = []
        for index, command in enumerate(commands):
            os.mkdir(home / str(index))
            process = psutil.Popen(
                ["weed", *command, "-ip=127.0.0.1", "-ip.bind=127.0.0.1"],
                cwd=home / str(index),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            processes.append(process)
        deadline = time.monotonic() + 120
        while not _stores_a_file():
            assert time.monotonic() < deadline, "SeaweedFS did not start"
            time.sleep(0.5)
        yield processes


def _stores_a_file():
    with suppress(OSError):
        return json.loads(request("PUT", "/ready", b"x" * 4096))["size"] == 4096
    return False

"""Masters and containers for tests on real clusters, and ways to follow them."""

import json
import os
import sys
from contextlib import suppress

import msgspec
import psutil

from minihadoop.yarn.client import (
    ApplicationMaster,
    ApplicationSpec,
    ContainerSpec,
    Finished,
    Granted,
    NodeLost,
    Request,
    Resources,
    this_container,
)

ROOT = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
SMALL = Resources(1, 128)
MASTER = Resources(0, 128)


class Work(msgspec.Struct):
    spec: ContainerSpec
    resources: Resources
    nodes: list[str]  # one container on each; "" is anywhere


class Outcome(msgspec.Struct):
    finished: list[Finished] = []
    lost: list[str] = []


def entry(function, **options):
    return ContainerSpec(
        entry=f"{__name__}:{function.__name__}", env={"PYTHONPATH": ROOT}, **options
    )


def shell(script, **options):
    return ContainerSpec(command=["sh", "-c", script], **options)


def start(yarn, spec, nodes=("",), resources=SMALL, master=MASTER, **options):
    """Run `spec` once on each of `nodes`, under a master that reports how each ended."""
    leader = entry(lead, payload=msgspec.json.encode(Work(spec, resources, list(nodes))))
    return yarn.submit(ApplicationSpec("test", leader, master, **options))


def outcome(application):
    report = application.wait()
    assert report.succeeded, report.diagnostics
    return msgspec.json.decode(report.detail, type=Outcome)


def run_one(yarn, spec, node="", **options):
    """How one container ended, and its standard output."""
    application = start(yarn, spec, [node], **options)
    (finished,) = outcome(application).finished
    return finished, text_of(application, container=finished.container.id, name="stdout")


def text_of(application, **selection):
    return b"".join(chunk.data for chunk in application.logs(**selection)).decode()


def printed_pids(application, count):
    """The processes whose pids the application has printed, once there are `count` of them."""
    words = text_of(application, name="stdout").split()
    return len(words) >= count and [psutil.Process(int(word)) for word in words]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def lead():
    work, seen = msgspec.json.decode(this_container().payload, type=Work), Outcome()
    with ApplicationMaster() as master:
        for number, node in enumerate(work.nodes):
            nodes = [node] if node else []
            master.request(Request(str(number), work.resources, nodes=nodes, strict=bool(node)))
        for event in master.events():
            if isinstance(event, Granted):
                master.launch(event.container, work.spec)
            elif isinstance(event, NodeLost):
                seen.lost.append(event.node)
            elif isinstance(event, Finished):
                seen.finished.append(event)
                master.report(len(seen.finished) / len(work.nodes))
                if len(seen.finished) == len(work.nodes):
                    master.finish(True, detail=msgspec.json.encode(seen))


def describe():
    here = this_container()
    facts = {name: getattr(here, name) for name in ("id", "user", "node", "rack", "attempt")}
    facts |= {"payload": here.payload.decode(), "memory_mb": here.resources.memory_mb}
    held = psutil.Process().open_files() + psutil.Process().net_connections("all")
    facts |= {"warm": "pyarrow" in sys.modules, "open": len(held)}
    print(json.dumps(facts))


def draw_a_number():
    import numpy

    print(numpy.random.random())


def raise_an_error():
    raise KeyError("the user's own")


def fail_at_first():
    with ApplicationMaster() as master:
        if this_container().attempt > 1:
            master.finish(True)


def stop_at_once():
    reasons = []
    with ApplicationMaster() as master:
        master.request(Request("many", Resources(0, 16), count=40))
        for event in master.events():
            if isinstance(event, Granted):
                master.launch(event.container, shell("sleep 60"))
                master.stop(event.container)
            elif isinstance(event, Finished):
                reasons.append(event.reason)
                if len(reasons) == 40:
                    master.finish(set(reasons) == {"STOPPED"}, str(reasons))


def map_a_large_file():
    import mmap
    import time

    with open("large", "wb+") as file:
        file.truncate(200 << 20)
        pages = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        print(sum(pages[offset] for offset in range(0, len(pages), 4096)))
        time.sleep(3 * this_container().config.yarn.memory_check_s)  # to be weighed meanwhile


def pipe_through_an_image():
    import subprocess

    here = this_container()
    command = here.in_image(["sh", "-c", "cat; exit 5"], here.payload.decode())
    data = os.urandom(3 << 20)
    result = subprocess.run(command, input=data, stdout=subprocess.PIPE)
    print(result.returncode, result.stdout == data)


def use_hdfs_from_an_image():
    from minihadoop import FileSystem

    print(os.path.exists("/only-in-the-image"), FileSystem().exists("/"))

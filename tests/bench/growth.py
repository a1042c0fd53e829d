"""How time and memory grow with the work. Each function gives its finding in words."""

import resource
from dataclasses import replace
from functools import partial

from minihadoop import Job, MiniCluster
from minihadoop.examples import sort
from tests.bench import scheduler
from tests.bench.rows import cluster_with, time_sorting


def bigsort():
    """Sort of 500 MB and of 5 GB, with 512 MB containers and no retries"""
    job = replace(sort.job(reducers=2), memory_mb=512, tuning={"max_attempts": 1})
    seconds = []
    for source in ("records", "records10"):
        with cluster_with(source) as cluster:
            seconds.append(time_sorting(cluster, source, partial(job.run, "/in", "/out"), runs=1))
    return f"{seconds[0]:.1f} s and {seconds[1]:.1f} s: {seconds[1] / seconds[0]:.1f} times as long"


def tasks():
    """500 maps and 20 reducers, then 5,000 and 200, within 256 open files a process"""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    findings = []
    with MiniCluster(nodes=3) as cluster:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        for maps, reducers in ((500, 20), (5000, 200)):
            cluster.fs.write_bytes("/in", b"".join(b"%09d\n" % n for n in range(20 * maps)))
            job = Job(lambda offset, line: [(line, 1)], sum, reducers=reducers, split_size=200)
            result = job.run("/in", f"/out{maps}")
            assert (result.maps, result.counters["REDUCE_OUTPUT_RECORDS"]) == (maps, 20 * maps)
            each_ms = 1000 * result.elapsed_s / (maps + reducers)
            findings.append(f"{result.elapsed_s:.1f} s ({each_ms:.1f} ms a task)")
    return ", then ".join(findings)


def scheduling():
    """Microseconds of CPU on 100 simulated nodes, then on 1,000 with 100,000 pending containers"""
    rows = scheduler.measure()
    return "; ".join(
        f"{small['scheduler']}: a placement {small['placement_us']:.0f} and "
        f"{large['placement_us']:.0f}, a heartbeat {small['heartbeat_us']:.1f} and "
        f"{large['heartbeat_us']:.1f}"
        for small, large in zip(rows[::2], rows[1::2], strict=True)
    )


FINDINGS = (bigsort, tasks, scheduling)

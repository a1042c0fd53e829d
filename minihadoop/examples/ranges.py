"""Jobs that make their own data: each map is given a range of numbers to work on."""

import secrets
from collections.abc import Callable, Iterator
from dataclasses import replace

from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce.client.running import JobResult
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats.inputs import MAX_NLINE_MAPS, NLineInput
from minihadoop.mapreduce.job import Job

Runner = Callable[[Job, str, str], JobResult]  # such as Job.run


def run_on_ranges(job: Job, count: int, maps: int, output: str, run: Runner) -> JobResult:
    """Share the numbers below `count` among the maps. Each reads one line, for `range_of`."""
    if maps > MAX_NLINE_MAPS:
        raise InvalidJob(f"{maps} maps are too many: the limit is {MAX_NLINE_MAPS}.")
    bounds = [-(-count * index // maps) for index in range(maps + 1)]
    lines = "".join(f"{bounds[index]} {bounds[index + 1]}\n" for index in range(maps))
    path = f"/tmp/ranges-{secrets.token_hex(6)}"
    with FileSystem() as fs:
        fs.write_bytes(path, lines.encode())
        try:
            return run(replace(job, input_format=NLineInput()), path, output)
        finally:
            fs.delete(path, missing_ok=True)


def range_of(line: str, step: int) -> Iterator[range]:
    """A map's numbers, in stretches of `step`."""
    start, stop = map(int, line.split())
    return (range(first, min(first + step, stop)) for first in range(start, stop, step))

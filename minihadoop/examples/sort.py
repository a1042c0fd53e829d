"""Sort lines by their bytes. Read in order, the parts are the whole input sorted."""

from typing import Any

from minihadoop.mapreduce.api import batch
from minihadoop.mapreduce.job import Job


@batch
def line_as_key(offsets: Any, lines: Any) -> tuple[Any, None]:
    return lines, None


def job(reducers: int = 1) -> Job:
    return Job(line_as_key, reducers=reducers, total_order=True, name="sort")

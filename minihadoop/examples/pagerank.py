"""PageRank, as an iteration: one job for each round, each reading what the last one wrote.

Each line of input is a page and the pages that it links to. Between rounds a line is a rank, a tab,
and the same. What all tasks must agree on, such as the number of pages, is added up in counters and
handed to the next round in its settings.
"""

from collections.abc import Iterable, Sequence

from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce.api import Pairs
from minihadoop.mapreduce.client.running import JobResult
from minihadoop.mapreduce.context import task_context
from minihadoop.mapreduce.job import Job
from minihadoop.mapreduce.output import refuse_existing
from minihadoop.mapreduce.pipeline import scratch_folder

DAMPING = 0.85
# Counters hold whole numbers, so rank is counted in small parts. A page's mean rank is 1.
PARTS = 10**9


def links(offset: int, line: str) -> Pairs:
    page, *targets = line.replace(",", " ").split() or ["#"]
    if not page.startswith("#"):
        for target in targets:
            yield page, target
            yield target, ""  # some pages are only linked to
        yield page, ""


def first_rank(page: str, targets: Iterable[str]) -> Pairs:
    task_context().count("PageRank", "pages")
    yield counted(1.0, " ".join([page, *sorted(set(targets) - {""})]), before=0.0)


def share_out(offset: int, line: str) -> Pairs:
    rank, page, *targets = line.split()
    yield page, line
    share = float(rank) / max(len(targets), 1)
    for target in targets:
        yield target, share


def next_rank(page: str, values: Iterable[str | float]) -> Pairs:
    received = task_context().settings["stranded per page"]
    for value in values:
        if isinstance(value, float):
            received += value
        else:
            before, page_and_links = value.split("\t")
    yield counted(1 - DAMPING + DAMPING * received, page_and_links, float(before))


def counted(rank: float, page_and_links: str, before: float) -> tuple[float, str]:
    context = task_context()
    context.count("PageRank", "change", round(PARTS * abs(rank - before)))
    if " " not in page_and_links:  # without links, it shares its rank among all pages
        context.count("PageRank", "stranded", round(PARTS * rank))
    return rank, page_and_links


def share_of_all(offset: int, line: str) -> Pairs:
    rank, page, *_ = line.split()
    yield page, float(rank) / task_context().settings["pages"]


def run(
    inputs: Sequence[str], output: str, rounds: int, tolerance: float, reducers: int = 1
) -> list[JobResult]:
    """Stops early once a round moves no more than `tolerance` of all rank."""
    with FileSystem() as fs, scratch_folder(fs) as scratch:
        refuse_existing(fs, output)
        job = Job(links, first_rank, reducers=reducers, name="pagerank links")
        results = [last := job.run(inputs, f"{scratch}/0")]
        pages = last.counters.get("PageRank.pages", 0)
        while pages and len(results) <= rounds:
            stranded = last.counters.get("PageRank.stranded", 0) / PARTS
            job = Job(
                share_out,
                next_rank,
                reducers=reducers,
                settings={"stranded per page": stranded / pages},
                name=f"pagerank round {len(results)}",
            )
            results.append(job.run(last.output, f"{scratch}/{len(results)}"))
            fs.delete(last.output, recursive=True)
            last = results[-1]
            if last.counters["change"] / PARTS / pages <= tolerance:
                break
        job = Job(share_of_all, settings={"pages": pages}, name="pagerank")
        return [*results, job.run(last.output, output)]

"""PageRank, as an iteration: one job for each round, each reading what the last one wrote.

Each line of input is a page and the pages that it links to. What all tasks must agree on, such as
the number of pages, is added up in counters and handed to the next round in its settings.
"""

from collections.abc import Iterable, Sequence
from typing import Any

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

Page = dict[str, Any]  # its name as "key", its "links" and its "rank"


def links(offset: int, line: str) -> Pairs:
    page, *targets = line.replace(",", " ").split() or ["#"]
    if not page.startswith("#"):
        for target in targets:
            yield page, target
            yield target, ""  # some pages are only linked to
        yield page, ""


def first_rank(page: str, targets: Iterable[str]) -> Pairs:
    task_context().count("PageRank", "pages")
    yield page, counted(sorted(set(targets) - {""}), rank=1.0, before=0.0)


def share_out(offset: int, page: Page) -> Pairs:
    yield page["key"], page
    share = page["rank"] / max(len(page["links"]), 1)
    for target in page["links"]:
        yield target, share


def next_rank(name: str, values: Iterable[Page | float]) -> Pairs:
    received = task_context().settings["stranded per page"]
    for value in values:
        if isinstance(value, float):
            received += value
        else:
            page = value
    yield name, counted(page["links"], 1 - DAMPING + DAMPING * received, before=page["rank"])


def counted(links: list[str], rank: float, before: float) -> Page:
    context = task_context()
    context.count("PageRank", "change", round(PARTS * abs(rank - before)))
    if not links:  # then it shares its rank among all pages
        context.count("PageRank", "stranded", round(PARTS * rank))
    return {"links": links, "rank": rank}


def share_of_all(offset: int, page: Page) -> Pairs:
    yield page["key"], page["rank"] / task_context().settings["pages"]


def run(
    inputs: Sequence[str], output: str, rounds: int, tolerance: float, reducers: int = 1
) -> list[JobResult]:
    """Stops early once a round moves no more than `tolerance` of all rank."""
    common: dict[str, Any] = {"reducers": reducers, "output_format": "jsonl"}
    with FileSystem() as fs, scratch_folder(fs) as scratch:
        refuse_existing(fs, output)
        last = Job(links, first_rank, name="pagerank links", **common).run(inputs, f"{scratch}/0")
        results, pages = [last], last.counters.get("PageRank.pages", 0)
        while pages and len(results) <= rounds:
            settings = {
                "stranded per page": last.counters.get("PageRank.stranded", 0) / PARTS / pages
            }
            name = f"pagerank round {len(results)}"
            job = Job(
                share_out, next_rank, input_format="jsonl", settings=settings, name=name, **common
            )
            results.append(job.run(last.output, f"{scratch}/{len(results)}"))
            fs.delete(last.output, recursive=True)
            last = results[-1]
            if last.counters["change"] / PARTS / pages <= tolerance:
                break
        job = Job(share_of_all, input_format="jsonl", settings={"pages": pages}, name="pagerank")
        return [*results, job.run(last.output, output)]

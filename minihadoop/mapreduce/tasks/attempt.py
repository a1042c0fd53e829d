"""One attempt at a map or a reduce, from its input to its files."""

import tempfile
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue

from minihadoop.common.text import printable
from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.counters import Standard, messages_of
from minihadoop.mapreduce.program import Program
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.groups import Groups, sorted_groups
from minihadoop.mapreduce.records.merge import merge, narrow
from minihadoop.mapreduce.records.runs import Run
from minihadoop.mapreduce.shuffle.fetcher import Fetcher, Inbox
from minihadoop.mapreduce.shuffle.layout import output_path
from minihadoop.mapreduce.tasks.arrangement import Arrangement
from minihadoop.mapreduce.tasks.budget import Budget
from minihadoop.mapreduce.tasks.operators import run_mapper, run_reducer
from minihadoop.mapreduce.tasks.parts import Parts
from minihadoop.mapreduce.tasks.spills import Spiller
from minihadoop.proto.mapreduce_pb2 import (
    MAP,
    REDUCE,
    SHUFFLE,
    Assignment,
    Piece,
    Progress,
    Success,
)


@dataclass(frozen=True)
class Site:
    """Where a job's attempts run, one after another."""

    job_id: str
    fs: FileSystem
    app_folder: Path
    fetcher: Fetcher
    budget: Budget
    reducers: int


class Attempt:
    def __init__(self, site: Site, assignment: Assignment) -> None:
        self._site = site
        self._assignment = assignment
        self._phase = MAP if assignment.is_map else SHUFFLE
        self._last_activity: object = None
        self.inbox: Inbox = SimpleQueue()
        self.context = Context(
            fs=site.fs,
            settings={},
            job_id=site.job_id,
            attempt_id=assignment.attempt,
            is_map=assignment.is_map,
            index=assignment.index,
            maps=assignment.maps,
            reducers=site.reducers,
        )
        if assignment.pieces:
            _enter(assignment.pieces[0], self.context)

    def run(self, program: Program, report: Callable[[list[str]], None]) -> Success:
        """`report` is called when the shuffle ends, and with map outputs that cannot be fetched."""
        context, started, success = self.context, time.process_time(), Success()
        context.settings = program.job.settings
        with context.current(), Parts(program.job, context, self._assignment.work_folder) as parts:
            context.write = parts.write_pair
            if self._assignment.is_map:
                success.empty_partitions = _all_but(self._map(program, parts), context.reducers)
            else:
                with tempfile.TemporaryDirectory(dir=self._site.app_folder) as scratch:
                    self._reduce(program, parts, Path(scratch), report)
            parts.finish()
        context.add(Standard.CPU_MILLISECONDS, round(1000 * (time.process_time() - started)))
        context.fraction_done = 1.0
        success.files.extend(parts.names)
        return success

    def progress(self) -> Progress:
        """Any thread may ask."""
        context = self.context
        before, self._last_activity = self._last_activity, context.activity()
        return Progress(
            phase=self._phase,
            fraction=context.fraction_done,
            status=printable(context.status)[:1000],
            active=before != self._last_activity,
            counters=messages_of(dict(context.counters)),
            shuffled=dict(context.shuffled),
        )

    def _map(self, program: Program, parts: Parts) -> set[int]:
        """Returns the partitions that it has records for."""
        context, job = self.context, program.job
        output = map_pieces(program, self._assignment.pieces, context)
        output = _counted(output, Standard.MAP_OUTPUT_RECORDS, context)
        if not job.reducers:
            _write(output, parts, job.empty_parts)
            return set()
        arrangement = Arrangement(job, self._assignment.cuts)
        spiller = Spiller(arrangement, job.reduce_steps()[0], self._site.budget, context)
        with output_path(self._site.app_folder, context.attempt_id).open("wb") as file:
            return spiller.write(output, file)

    def _reduce(
        self, program: Program, parts: Parts, scratch: Path, report: Callable[[list[str]], None]
    ) -> None:
        context, job, budget = self.context, program.job, self._site.budget
        runs = self._site.fetcher.gather(context, self.inbox, scratch, report)
        self._phase = REDUCE
        report([])
        runs = narrow(runs, budget.merge_width, budget.chunk, scratch / "merged", context.progress)
        failures: list[Exception] = []
        slices = self._slices(runs, job.group_key is not None, failures)
        with closing(slices):
            output = run_reducer(job.reduce_steps()[1], slices, context)
            _write(
                _counted(output, Standard.REDUCE_OUTPUT_RECORDS, context), parts, job.empty_parts
            )
        if failures:  # it passed through the reducer, which caught it and so missed records
            raise failures[0]

    def _slices(
        self, runs: list[Run], by_group_key: bool, failures: list[Exception]
    ) -> Generator[Groups, None, None]:
        context, budget = self.context, self._site.budget
        total, merged = sum(run.size for run in runs), 0
        context.add(Standard.REDUCE_INPUT_GROUPS, 0)
        context.add(Standard.REDUCE_INPUT_RECORDS, 0)
        try:
            for groups in sorted_groups(merge(runs), budget.slice, by_group_key=by_group_key):
                context.add(Standard.REDUCE_INPUT_GROUPS, len(groups.starts) - groups.continues)
                context.add(Standard.REDUCE_INPUT_RECORDS, len(groups.order))
                yield groups
                merged += groups.source.nbytes * len(groups.order) // len(groups.source)
                context.fraction_done = (1 + 2 * min(merged / total, 1)) / 3
        except Exception as error:
            failures.append(error)
            raise


def map_pieces(program: Program, pieces: Sequence[Piece], context: Context) -> Iterator[Batch]:
    """The output of the mappers, for pieces of one input."""
    source = program.sources[pieces[0].input]
    total = max(1, sum(piece.length for piece in pieces))

    def records() -> Iterator[Batch]:
        files = context.fs.stat_many((piece.path for piece in pieces), locations=True)
        for piece, file in zip(pieces, files, strict=True):
            context.located = file
            _enter(piece, context)
            for batch in source.format.read(piece, context):
                yield batch
                read = context.counters[Standard.HDFS_BYTES_READ.key]
                context.fraction_done = 0.9 * min(read / total, 1)  # the sort is still to come

    batches = _counted(records(), Standard.MAP_INPUT_RECORDS, context)
    for mapper in source.mappers:
        batches = run_mapper(mapper, batches, context)
    return batches


def _all_but(partitions: set[int], count: int) -> bytes:
    bits = (1 << count) - 1 - sum(1 << partition for partition in partitions)
    return bits.to_bytes(-(-count // 8), "little")


def _enter(piece: Piece, context: Context) -> None:
    context.input_file = piece.path
    context.input_start, context.input_length = piece.start, piece.length


def _counted(batches: Iterable[Batch], counter: Standard, context: Context) -> Iterator[Batch]:
    context.add(counter, 0)
    for batch in filter(None, batches):
        context.add(counter, len(batch))
        yield batch


def _write(batches: Iterable[Batch], parts: Parts, even_if_empty: bool) -> None:
    for batch in batches:
        parts.writer().write(batch)
    if even_if_empty and parts.format().may_be_empty:
        parts.writer()

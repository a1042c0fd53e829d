"""Records into a command's input, and out of its output."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.formats.lines import split_lines, whole_lines
from minihadoop.mapreduce.formats.text import format_lines
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import BYTES, Column
from minihadoop.mapreduce.records.groups import Groups
from minihadoop.mapreduce.streaming.fields import Fields, cut
from minihadoop.mapreduce.streaming.process import run_command
from minihadoop.mapreduce.streaming.steps import Cut, Piped


def pipe_map(step: Piped, batches: Iterable[Batch], context: Context) -> Iterator[Batch]:
    chunks = (_as_lines(batch, step.input_separator) for batch in batches)
    with closing(run_command(step.command, chunks, context)) as output:
        for text in whole_lines(output):
            _, lines = split_lines(text)
            if step.mappers_cut:
                yield _cut_combined(lines, step.cut, step.mappers_cut)
            else:
                yield cut(lines, step.cut.separator, step.cut.key_fields)


def pipe_reduce(step: Piped, slices: Iterator[Groups], context: Context) -> Iterator[Batch]:
    if first := next(slices, None):
        slices, first = chain([first], slices), None
        yield from pipe_map(step, (groups.rows() for groups in slices), context)
    else:
        # Hadoop runs a reducer that has no input, and keeps nothing of it but its exit code.
        for _ in run_command(step.command, (), context, keep_counters=False):
            pass


def _as_lines(batch: Batch, separator: bytes | None) -> memoryview:
    if separator is None:
        return format_lines(Batch(pa.nulls(len(batch)), batch.values), b"")
    return format_lines(batch, separator)


def _cut_combined(lines: Column, reducers: Cut, mappers: Cut) -> Batch:
    """Cut a combiner's lines so that each gets back the key that the mapper gave it."""
    fields = Fields(lines, mappers.separator)
    separators = fields.end_of(mappers.key_fields)
    if reducers.separator == mappers.separator:
        # A key with too few fields was given a separator on its way in.
        padded = pc.ends_with(lines.view(BYTES), mappers.separator).to_numpy(zero_copy_only=False)
        unpadded = fields.ends - len(mappers.separator) * padded
        return fields.cut_at(np.where(separators < fields.ends, separators, unpadded))
    # The combiner may be the reducer's script, with the reducer's separator.
    theirs = Fields(lines, reducers.separator)
    found = theirs.end_of(reducers.key_fields)
    has_theirs = pa.array(found < theirs.ends)
    sides = zip(theirs.cut_at(found).columns(), fields.cut_at(separators).columns(), strict=True)
    return Batch(*(pc.if_else(has_theirs, *choices) for choices in sides))

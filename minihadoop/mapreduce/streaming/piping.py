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
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import BYTES, Column
from minihadoop.mapreduce.records.groups import Groups
from minihadoop.mapreduce.streaming.fields import Fields
from minihadoop.mapreduce.streaming.process import run_command
from minihadoop.mapreduce.streaming.steps import Cut, Piped


def pipe_map(step: Piped, batches: Iterable[Batch], context: Context) -> Iterator[Batch]:
    if step.input_separator is None:
        chunks = (columns.as_lines(batch.values) for batch in batches)
    else:
        chunks = (format_lines(batch, step.input_separator) for batch in batches)
    return _pipe(step, chunks, context)


def pipe_reduce(step: Piped, slices: Iterator[Groups], context: Context) -> Iterator[Batch]:
    chunks = (_lines_of(groups, step.input_separator or b"") for groups in slices)
    if first := next(chunks, None):
        yield from _pipe(step, chain([first], chunks), context)
    else:
        # Hadoop runs a reducer that has no input, and keeps nothing of it but its exit code.
        for _ in run_command(step.command, (), context, keep_counters=False):
            pass


def _pipe(step: Piped, chunks: Iterable[memoryview], context: Context) -> Iterator[Batch]:
    with closing(run_command(step.command, chunks, context)) as output:
        for text in whole_lines(output):
            if step.mappers_cut:
                yield _cut_combined(split_lines(text)[1], step.cut, step.mappers_cut)
            else:
                yield Fields.of_lines(text, step.cut.separator).cut_after(step.cut.key_fields)


def _lines_of(groups: Groups, separator: bytes) -> memoryview:
    """What `format_lines` would give. Where keys repeat, all between two values is made once."""
    rows, count = len(groups.order), len(groups.starts)
    if 2 * count > rows:
        return format_lines(groups.rows(), separator)
    leads = columns.join_bytes(b"\n", groups.keys(), separator)
    pieces = pa.concat_arrays([leads, groups.values().view(BYTES)])
    in_turn = np.zeros(2 * rows + 1, np.int64)
    in_turn[:-1:2] = np.repeat(np.arange(count), np.diff(groups.bounds()))
    in_turn[1::2] = np.arange(count, count + rows)
    # A lead begins with the end of the line before. One more lead ends the last line.
    offsets, data = columns.layout(columns.take(pieces, in_turn))
    return data[1 : offsets[-2] + 1].data


def _cut_combined(lines: Column, reducers: Cut, mappers: Cut) -> Batch:
    """Cut a combiner's lines so that each gets back the key that the mapper gave it."""
    fields = Fields.of_column(lines, mappers.separator)
    separators = fields.end_of(mappers.key_fields)
    if reducers.separator == mappers.separator:
        # A key with too few fields was given a separator on its way in.
        padded = pc.ends_with(lines.view(BYTES), mappers.separator).to_numpy(zero_copy_only=False)
        unpadded = fields.ends - len(mappers.separator) * padded
        return fields.cut_at(np.where(separators < fields.ends, separators, unpadded))
    # The combiner may be the reducer's script, with the reducer's separator.
    theirs = Fields.of_column(lines, reducers.separator)
    found = theirs.end_of(reducers.key_fields)
    has_theirs = pa.array(found < theirs.ends)
    sides = zip(theirs.cut_at(found).columns(), fields.cut_at(separators).columns(), strict=True)
    return Batch(*(pc.if_else(has_theirs, *choices) for choices in sides))

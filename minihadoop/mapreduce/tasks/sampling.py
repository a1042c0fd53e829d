"""Choosing the key ranges of a total order, by mapping a little of the input."""

from bisect import bisect_right
from itertools import accumulate, islice

import numpy as np

from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.program import Program
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.spec import JobSpec
from minihadoop.mapreduce.tasks.arrangement import Arrangement, choose_cuts
from minihadoop.mapreduce.tasks.attempt import map_pieces
from minihadoop.proto.mapreduce_pb2 import Piece

_PROBE_SIZE = 32 << 10
_KEYS_PER_BATCH = 128
_MAX_BATCHES = 4
_MIN_PROBES, _MAX_PROBES = 32, 500


def sample_cuts(program: Program, spec: JobSpec, fs: FileSystem, job_id: str) -> list[bytes]:
    """The same input always gives the same cuts. They decide only how even the parts are."""
    if not spec.total_order or spec.reducers < 2:
        return []
    context = Context(
        fs, program.job.settings, job_id, "sample", True, 0, maps=1, reducers=spec.reducers
    )
    arrangement, samples = Arrangement(program.job), []
    with context.current():
        pieces = (
            program.sources[each.input].format.around(each, context) for each in _probes(spec)
        )
        for piece in {(piece.input, piece.path, piece.start): piece for piece in pieces}.values():
            # A piece that cannot be entered in the middle is long: its beginning must do.
            for batch in islice(filter(None, map_pieces(program, [piece], context)), _MAX_BATCHES):
                rows = np.arange(0, len(batch), -(-len(batch) // _KEYS_PER_BATCH))
                samples.append(arrangement.with_sort_keys(Batch(batch.keys, batch.keys).take(rows)))
    return choose_cuts(Batch.concat(samples), spec.reducers) if samples else []


def _probes(spec: JobSpec) -> list[Piece]:
    """Short ranges, evenly spaced over all of the input's bytes."""
    ends = list(accumulate(file.size for file in spec.files))
    count = min(max(_MIN_PROBES, 4 * spec.reducers), _MAX_PROBES)
    probes = {}
    for position in range(0, sum(ends[-1:]), max(_PROBE_SIZE, sum(ends[-1:]) // count)):
        index = bisect_right(ends, position)
        file = spec.files[index]
        start = position - (ends[index] - file.size)
        start = 0 if start < _PROBE_SIZE else start
        end = min(start + _PROBE_SIZE, file.size)
        if file.cuts is not None:
            bounds = [0, *file.cuts, file.size]
            start, end = bounds[bisect_right(bounds, start) - 1 :][:2]
        probes[index, start] = Piece(
            path=file.path, start=start, length=end - start, file_size=file.size, input=file.input
        )
    return list(probes.values())

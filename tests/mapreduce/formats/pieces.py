"""Running a format's reader and writer on bytes in memory."""

import io
from itertools import pairwise

from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.proto.mapreduce_pb2 import Piece

BOM = b"\xef\xbb\xbf"


class OneFile:
    """Serves what readers ask of HDFS, in chunks of a chosen size."""

    def __init__(self, data, chunk_size=None):
        self.data, self.chunk_size, self.bytes_read = data, chunk_size, 0

    def read_range(self, path, offset, length, chunk_size=1 << 20):
        assert 0 <= offset <= offset + length <= len(self.data)
        step = self.chunk_size or chunk_size
        for at in range(offset, offset + length, step):
            chunk = memoryview(self.data)[at : min(at + step, offset + length)]
            self.bytes_read += len(chunk)
            yield chunk

    def open(self, path, mode):
        return io.BytesIO(self.data)


def context_of(file):
    return Context(file, {}, "job", "attempt", True, 0, maps=1, reducers=1)


def batches(format, file, start, end, path="/data"):
    piece = Piece(path=path, start=start, length=end - start, file_size=len(file.data))
    return list(format.read(piece, context_of(file)))


def pairs_of(batches):
    return [
        pair
        for batch in batches
        for pair in zip(*map(columns.to_python, (batch.keys, batch.values)), strict=True)
    ]


def read(format, data, cuts=(), chunk_size=None, path="/data"):
    file = OneFile(data, chunk_size)
    ranges = pairwise([0, *cuts, len(data)])
    return pairs_of(b for start, end in ranges for b in batches(format, file, start, end, path))


def values(format, data, **options):
    return [value for _, value in read(format, data, **options)]


def write(format, *batches):
    """Each batch is a Batch or a list of pairs."""
    file = io.BytesIO()
    writer = format.writer(file)
    for batch in batches:
        writer.write(
            batch if isinstance(batch, Batch) else Batch.from_python(*zip(*batch, strict=True))
        )
    writer.close()
    return file.getvalue()


def random_cuts(dice, data, most=12):
    inner = range(1, len(data))
    return sorted(dice.sample(inner, dice.randint(0, min(most, len(inner)))))

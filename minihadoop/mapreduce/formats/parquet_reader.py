"""The rows of a Parquet file as records. A piece owns the row groups whose middle it holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.counters import Standard
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats.inputs import ParquetInput
from minihadoop.mapreduce.formats.options import check_columns
from minihadoop.mapreduce.formats.source import CHUNK_SIZE, read_range
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.proto.mapreduce_pb2 import Piece

# What a row takes in memory is known only once some are read: encoded, it may take next to nothing.
_FIRST_ROWS, _MAX_ROWS = 16, 1 << 16
_COLUMN_BUFFER_SIZE = 256 << 10


def read_parquet(format: ParquetInput, piece: Piece, context: Context) -> Iterator[Batch]:
    if not piece.file_size:
        return
    with _opened(piece, context) as file:
        check_columns(piece.path, format.columns, file.schema_arrow.names)
        sizes = [file.metadata.row_group(each).num_rows for each in range(file.num_row_groups)]
        firsts = list(accumulate(sizes, initial=0))
        for group, middle in enumerate(_middles(file, piece.file_size)):
            if piece.start <= middle < piece.start + piece.length:
                row = firsts[group]
                for table in _tables(file, group, list(format.columns) or None):
                    numbers = pa.array(np.arange(row, row + len(table)))
                    yield Batch(numbers, columns.rows_column(table))
                    row += len(table)


def row_group_around(probe: Piece, context: Context) -> Piece:
    with _opened(probe, context) as file:
        middles = _middles(file, probe.file_size)
    nearest = min(middles, key=lambda middle: abs(middle - probe.start), default=0)
    return Piece(
        path=probe.path, start=nearest, length=1, file_size=probe.file_size, input=probe.input
    )


def _tables(file: Any, group: int, names: list[str] | None) -> Iterator[Any]:
    for table in file.iter_batches(_FIRST_ROWS, [group], names, use_threads=False):
        fitting = CHUNK_SIZE * len(table) // max(table.nbytes, 1)
        file.reader.set_batch_size(max(1, min(fitting, 64 * len(table), _MAX_ROWS)))
        yield table


def _middles(file: Any, file_size: int) -> list[int]:
    """Row groups lie one after another. Their sizes place them, as writers botch their offsets."""
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    sizes = [
        sum(group.column(index).total_compressed_size for index in range(group.num_columns))
        for group in groups
    ]
    ends = accumulate(sizes)
    return [min(end - size // 2, file_size - 1) for end, size in zip(ends, sizes, strict=True)]


@contextmanager
def _opened(piece: Piece, context: Context) -> Iterator[Any]:
    context.add(Standard.HDFS_BYTES_READ, 0)
    try:
        with pq.ParquetFile(
            _File(piece, context),
            buffer_size=_COLUMN_BUFFER_SIZE,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",  # as Spark writes them; ns would wrap before 1678
            page_checksum_verification=True,
        ) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, OSError) and (type(error) is not OSError or error.errno):
            raise  # from HDFS
        raise InvalidJob(
            f"{piece.path} is damaged, or is not Parquet: {str(error).strip()} "
            "If the folder holds other files too, name the input with a pattern, as in *.parquet."
        ) from None


class _File:
    """What Arrow needs of a file. It reads only the ranges asked for, and counts them."""

    closed = False

    def __init__(self, piece: Piece, context: Context) -> None:
        self._piece = piece
        self._context = context
        self._position = 0

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._piece.file_size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        size = min(size, self._piece.file_size - self._position)
        data = b"".join(read_range(self._piece, self._position, size, self._context))
        self._position += len(data)
        return data

    def close(self) -> None:
        self.closed = True

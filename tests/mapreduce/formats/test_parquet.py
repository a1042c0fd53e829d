import datetime
import io
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats import ParquetInput, ParquetOutput
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.runs import Run, read_run, write_run
from minihadoop.proto.mapreduce_pb2 import Piece
from tests.mapreduce.formats.pieces import (
    OneFile,
    batches,
    context_of,
    pairs_of,
    random_cuts,
    read,
    values,
    write,
)

ROWS = [
    {
        "n": 2**62 + index if index % 3 else None,
        "x": index / 2,
        "zip": f"{index % 7:05}",
        "at": datetime.datetime(1500, 1, 1, microsecond=index, tzinfo=datetime.UTC),
        "price": Decimal(f"{index**3}.10"),
        "tags": [{"a": index, "b": None}] * (index % 3),
        "raw": b"\xff" * (index % 2),
    }
    for index in range(60)
]


def parquet_of(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()


def rows_in(data):
    return pq.ParquetFile(io.BytesIO(data)).read().to_pylist()


@pytest.mark.parametrize("seed", range(6))
def test_each_row_is_read_once_and_exactly(seed):
    dice = random.Random(seed)
    table = pa.Table.from_pylist(ROWS)
    table = table.set_column(2, "zip", table["zip"].dictionary_encode())
    data = parquet_of(table, row_group_size=dice.choice([1, 7, 25, 100]))
    found = read(ParquetInput(), data, random_cuts(dice, data))
    assert found == list(enumerate(ROWS))
    assert [list(map(type, row.values())) for _, row in found] == [
        list(map(type, row.values())) for row in ROWS
    ]


def test_a_piece_reads_only_its_own_row_groups_and_columns():
    dice = random.Random(0)
    table = pa.table({name: [dice.randbytes(100) for _ in range(8000)] for name in "ab"})
    file = OneFile(parquet_of(table, row_group_size=1000))
    found = pairs_of(batches(ParquetInput(columns="b"), file, 0, len(file.data) // 4))
    assert [row for _, row in found] == table.select(["b"])[:2000].to_pylist()
    assert file.bytes_read < len(file.data) / 5

    probe = Piece(path="/data", start=len(file.data) - 9, length=9, file_size=len(file.data))
    piece = ParquetInput().around(probe, context_of(file))
    found = pairs_of(batches(ParquetInput(), file, piece.start, piece.start + piece.length))
    assert [number for number, _ in found] == list(range(7000, 8000))


def test_batches_stay_small_however_well_the_rows_pack():
    file = OneFile(parquet_of(pa.table({"text": ["x" * 10_000] * 3000})))
    found = batches(ParquetInput(), file, 0, len(file.data))
    assert sum(map(len, found)) == 3000
    assert max(batch.nbytes for batch in found) < 2 << 20
    assert len(found) < 50


def test_rows_survive_the_shuffle(tmp_path):
    file = OneFile(parquet_of(pa.Table.from_pylist(ROWS)))
    whole = Batch.concat(batches(ParquetInput(), file, 0, len(file.data)))
    order = pa.array(range(59, -1, -1)).to_numpy()
    with (tmp_path / "run").open("wb") as run:
        span = write_run(run, whole.in_order(order, 500))
    assert [row for _, row in pairs_of(read_run(Run(tmp_path / "run", *span)))] == ROWS[::-1]


def test_what_is_not_parquet_is_named():
    with pytest.raises(InvalidJob, match="/data is damaged, or is not Parquet"):
        read(ParquetInput(), b"a,b\n1,2\n3,4\n")
    with pytest.raises(InvalidJob, match=r"no column 'zap'. Did you mean `zip`"):
        read(ParquetInput(columns=["zap"]), parquet_of(pa.Table.from_pylist(ROWS)))


@pytest.mark.parametrize("compression", [None, "snappy", "gzip", "zstd", "lz4"])
def test_what_is_written_is_read_back(compression):
    pairs = [(None, row) for row in ROWS]
    format = ParquetOutput(compression=compression, row_group_size=500)
    data = write(format, pairs[:1], pairs[1:20], pairs[20:])
    assert pq.ParquetFile(io.BytesIO(data)).num_row_groups == 2
    assert rows_in(data) == values(ParquetInput(), data) == ROWS


def test_columns_may_come_late_and_in_any_order():
    data = write(ParquetOutput(), [("a", {"x": None})], [("b", {"y": 1, "x": "é"})], [("c", None)])
    assert rows_in(data) == [
        {"key": "a", "x": None, "y": None},
        {"key": "b", "x": "é", "y": 1},
        {"key": "c", "x": None, "y": None},
    ]


@pytest.mark.parametrize(
    "groups",
    [
        [[1, 2.5]],
        [[1], [2.5]],
        [[{"a": [1, 2.5]}]],
        [["a", b"b"]],
        [[True, 1]],
        [[datetime.date(2024, 1, 1), datetime.datetime(2024, 1, 1, 12)]],
        [[2**70]],
        [["caf\udce9"]],
        [[1j]],
    ],
)
def test_no_value_is_changed_in_silence(groups):
    with pytest.raises(InvalidJob, match=r"field '(value|a)'.*types="):
        write(ParquetOutput(), *([("k", value) for value in group] for group in groups))


def test_types_can_be_chosen():
    format = ParquetOutput(key=None, types={"value": float, "late": str}, row_group_size=1)
    data = write(format, [(0, 1), (0, 2.5)], [(0, {"late": "x"})])
    assert repr([tuple(row.values()) for row in rows_in(data)]) == (
        "[(1.0, None), (2.5, None), (None, 'x')]"
    )
    with pytest.raises(InvalidJob, match="truncated"):
        write(ParquetOutput(types={"value": int}), [("k", 2.5)])
    with pytest.raises(InvalidJob, match="field 'other'"):
        write(format, [(0, 1)], [(0, {"other": 1})])

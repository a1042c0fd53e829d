import datetime
import json
import random
from collections import namedtuple
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats import JsonLinesInput, JsonLinesOutput
from minihadoop.mapreduce.records import tables
from tests.mapreduce.formats.pieces import BOM, OneFile, batches, random_cuts, read, values, write

SCALARS = [None, True, 1, 1.0, -0.0, 2**70, -(2**63) - 1, 1e300, float("nan"), float("inf")]
TEXTS = ["007", "2024-01-01", "a\nb\u2028", "é", "\udcff"]


def random_value(dice, depth=2):
    kind = dice.randrange(4 if depth else 2)
    if kind < 2:
        return dice.choice([SCALARS, TEXTS][kind])
    items = [random_value(dice, depth - 1) for _ in range(dice.randint(0, 3))]
    return items if kind == 2 else dict(zip(TEXTS, items, strict=False))


@pytest.mark.parametrize("seed", range(6))
def test_each_value_is_read_once_and_exactly(seed):
    dice = random.Random(seed)
    for _ in range(20):
        expected = [random_value(dice) for _ in range(dice.randint(0, 8))]
        lines = (json.dumps(each) + dice.choice(["\n", "\r\n", " \n\t\n"]) for each in expected)
        data = dice.choice([b"", BOM]) + "".join(lines).encode()
        found = values(JsonLinesInput(), data, cuts=random_cuts(dice, data), chunk_size=20)
        assert repr(found) == repr(expected)
        rows = [{"v": each} for each in expected or [0]]
        data = write(JsonLinesOutput(), [(None, row) for row in rows])
        assert repr([json.loads(line) for line in data.splitlines()]) == repr(rows)
        assert repr(values(JsonLinesInput(), data)) == repr(rows)


@pytest.mark.parametrize(
    "lines", [b'{"a":', b"1 2", b"1,2", b'{"a":\n1}\n2 3', b'"caf\xe9"', b"[" * 100_000]
)
def test_a_line_that_is_not_json_is_named(lines):
    with pytest.raises(InvalidJob, match="/data: the line at offset 3,"):
        read(JsonLinesInput(), b"{}\n" + lines)


def test_fields_are_chosen_and_typed():
    format = JsonLinesInput(fields={"n": float, "s": str})
    data = b'{"s": "2024-01-01", "n": 1, "other": [1, "x"]}\n{"n": 2.5}\n'
    assert repr(values(format, data)) == "[{'n': 1.0, 's': '2024-01-01'}, {'n': 2.5, 's': None}]"
    with pytest.raises(InvalidJob, match=f"offset {len(data)} does not fit"):
        read(format, data + b'{"n": "x"}\n{"n": 1}')


def table_of(data):
    (batch,) = batches(JsonLinesInput(), OneFile(data), 0, len(data))
    return tables.for_mapper(batch.values)


def test_batch_steps_get_columns_with_nothing_guessed():
    rows = [
        {"day": "2024-01-01", "n": 2**62 + 1, "x": 1.0, "in": {"at": ["2024-01-01 10:00:00"]}},
        {"day": "2024-01-02", "n": None, "x": 2e-5, "in": {"at": []}},
    ]
    table = table_of("".join(json.dumps(row) + "\n" for row in rows).encode())
    assert isinstance(table, pa.RecordBatch)
    assert repr(table.to_pylist()) == repr(rows)


@pytest.mark.parametrize(
    "data",
    [b'{"x": 1}\n{"x": 2.5}\n', b'{"x": [{"y": [0.5, 3]}]}\n'],
)
def test_ints_do_not_become_floats_for_a_batch_step(data):
    with pytest.raises(InvalidJob, match=r"field 'x.* whole numbers.*fields="):
        table_of(data)


@pytest.mark.parametrize(
    "data", [b'{"x": 1}\n{"x": "a"}\n', b"[1]\n", b"null\n{}\n", b'{"x": 99999999999999999999}']
)
def test_lines_that_make_no_table(data):
    with pytest.raises(InvalidJob, match="one record at a time"):
        table_of(data)


@dataclass
class Sale:
    day: datetime.date
    price: Decimal


Point = namedtuple("Point", "x y")


def test_values_that_json_lacks():
    pairs = [
        ("a", Sale(datetime.date(2024, 1, 2), Decimal("1.10"))),
        ("b", np.arange(1, 3)),
        ("c", Point(1, 2)),
    ]
    assert write(JsonLinesOutput(key="id"), pairs).decode().splitlines() == [
        '{"id":"a","day":"2024-01-02","price":"1.10"}',
        '{"id":"b","value":[1,2]}',
        '{"id":"c","x":1,"y":2}',
    ]
    with pytest.raises(InvalidJob, match="convert the complex"):
        write(JsonLinesOutput(), [("a", 1j)])


def random_of_shape(dice, shape):
    if dice.random() < 0.3:
        return None
    if isinstance(shape, list):
        return [random_of_shape(dice, shape[0]) for _ in range(dice.randint(0, 3))]
    if isinstance(shape, dict):
        return {name: random_of_shape(dice, each) for name, each in shape.items()}
    return shape


def test_tables_hold_what_the_lines_do_wherever_null_is():
    dice = random.Random(0)
    shape = {"a": [1], "b": {"c": [["2024-01-01"]], "d": 2.0}, "e": [{"f": True, "g": None}]}
    for _ in range(100):
        rows = [{"row": random_of_shape(dice, shape)} for _ in range(dice.randint(1, 3))]
        table = table_of("".join(json.dumps(row) + "\n" for row in rows).encode())
        table.validate(full=True)
        assert repr(table.to_pylist()) == repr(rows)

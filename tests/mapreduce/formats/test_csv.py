import csv
import datetime
import gzip
import io
import random

import pyarrow as pa
import pytest

from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats import CsvInput, CsvOutput, csv_rows
from minihadoop.mapreduce.records import columns, tables
from minihadoop.mapreduce.records.batch import Batch
from tests.mapreduce.formats.pieces import (
    BOM,
    OneFile,
    batches,
    pairs_of,
    random_cuts,
    read,
    values,
    write,
)


def random_field(dice):
    kind = dice.randrange(4)
    if kind == 0:  # quotes inside a plain field are plain characters
        return "x" + "".join(dice.choices(['"', "a", " "], k=dice.randint(0, 3)))
    if kind == 1:
        return dice.choice(["", "007", "é", "\ufeff"])
    inner = dice.choices(['""', ",", "\n", "\r\n", "\r", "b", "1,2\n"], k=dice.randint(0, 5))
    return '"' + "".join(inner) + '"' + dice.choice(["", "", "", 'tail"'])


@pytest.mark.parametrize("seed", range(8))
def test_each_row_is_read_once_wherever_the_file_is_cut(seed, monkeypatch):
    dice = random.Random(seed)
    for _ in range(15):
        monkeypatch.setattr(csv_rows, "_FIRST_LOOK_BACK", dice.choice([1, 3, 16, 4096]))
        ends = dice.choice([["\n"], ["\r\n"], ["\n", "\r", "\r\n", "\n\n"]])
        rows = ['"a\nb",c', *(f"{random_field(dice)},{random_field(dice)}" for _ in range(12))]
        rows = rows[: dice.randint(1, len(rows))]
        text = "".join(row + dice.choice(ends) for row in rows[:-1]) + rows[-1]
        text += dice.choice(["", *ends])
        data = dice.choice([b"", BOM]) + text.encode()
        # The lower limit is just above the longest row, so looking back often stops early.
        format = CsvInput(max_row_size=dice.choice([max(len(r.encode()) for r in rows) + 2, 999]))
        whole = read(format, data)
        assert [row for _, row in whole] == list(csv.DictReader(io.StringIO(text, newline="")))
        cuts, size = random_cuts(dice, data, 8), dice.choice([1, 7, 1000])
        assert read(format, data, cuts, size) == whole, (data, cuts, size)


@pytest.mark.parametrize("top", [b"", BOM, b"\r\n"])
@pytest.mark.parametrize("header", [True, False])
def test_a_cut_at_every_byte(top, header):
    data = top + b'"a",b\r\n"\r\n1,2\r\n",""\r\n\r\n"""",",\n"\n3,4'
    format = CsvInput(header=header)
    assert len(whole := read(format, data)) == 4 - header
    assert read(format, data, range(1, len(data))) == whole


@pytest.mark.parametrize("row", [b"12345,plain\n", b'1,"in, quotes"\n'])
def test_a_piece_does_not_read_its_file_from_the_start(row):
    file = OneFile(b"a,b\n" + row * 400_000)
    start = len(file.data) - 100 * len(row) - 1
    format = CsvInput(max_row_size=100_000)
    assert len(pairs_of(batches(format, file, start, len(file.data)))) == 100
    assert file.bytes_read < len(file.data) / 10


def test_fields_are_text_unless_a_type_is_asked_for():
    data = b"zip,n,x,day,ok\n00501,9007199254740993,1.50,2024-02-29,true\nNA,,NA,,\n"
    assert values(CsvInput(columns=["zip", "x"]), data) == [
        {"zip": "00501", "x": "1.50"},
        {"zip": "NA", "x": "NA"},
    ]
    types = {"n": int, "x": float, "day": datetime.date, "ok": pa.bool_()}
    first, second = values(CsvInput(types=types, missing=["", "NA"]), data)
    day = datetime.date(2024, 2, 29)
    assert first == {"zip": "00501", "n": 9007199254740993, "x": 1.5, "day": day, "ok": True}
    assert second == {"zip": "NA", "n": None, "x": None, "day": None, "ok": None}


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (BOM + b'"a","b"\r\n1,\xc3\xa9\r\n', {}),
        (b"\n \na , b\n\n1,\xc3\xa9\n  \n", {}),
        (b"a,b,,\n1,\xc3\xa9,,\n", {}),
        (b"a;b\n1;\xe9", {"delimiter": ";", "encoding": "cp1252"}),
        (b"Sales\n\nin 2024,\na,b\n1,\xc3\xa9\n", {"skip_rows": 2}),
        (b"1\t\xc3\xa9\n", {"delimiter": "\t", "header": False, "names": ["a", "b"]}),
        (b"x,x\n1,\xc3\xa9\n", {"names": ["a", "b"], "encoding": "UTF-8-SIG"}),
    ],
)
def test_files_as_people_save_them(data, options):
    for cuts in ([], range(1, len(data))):
        assert values(CsvInput(**options), data, cuts=cuts) == [{"a": "1", "b": "é"}]


def test_columns_with_awkward_names_or_none():
    assert values(CsvInput(), b",0,pickle\n1,2,3") == [{"_c0": "1", "0": "2", "pickle": "3"}]
    assert values(CsvInput(header=False, quote=None), b'"a,b') == [{"_c0": '"a', "_c1": "b"}]
    assert values(CsvInput(), b"") == values(CsvInput(), b"a,b\n") == []
    assert values(CsvInput(), gzip.compress(b'a\n"x\ny"'), path="/a.csv.gz") == [{"a": "x\ny"}]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (b'a,b\n"x\ny",1\n\n1,2,3\n', {}, r"offset 13, '1,2,3', has 3 fields.* 2 columns"),
        (b"Sales\na,b\n1,2\n", {}, "skip_rows"),
        (b"Sales,\n,\na,b\n1,2\n", {}, "offset 9.* no name.*skip_rows"),
        (b"a;b\n1;2\n", {}, r"CsvInput\(delimiter=';'\)"),
        (b"a,a\n1,2\n", {}, "2 columns called 'a'"),
        (b'a,b\n1,2\n3,"4\n5,6\n', {}, "offset 8 is never closed"),
        (b'a,b\n3,"4\n' + b"5,6\n" * 50, {"max_row_size": 99}, "offset 4 is over 99 bytes"),
        (b"a,b\n1,2\n1,caf\xe9\n", {}, "offset 8.* is not utf-8.*encoding="),
        ("a,b\n1,2\n".encode("utf-16"), {}, "is not utf-8"),
        (b"a,b\n1,2\n1,2.5\n", {"types": {"b": int}}, "offset 8.*'2.5' in the column 'b'"),
        (b"price\n1\n", {"types": {"prise": int}}, "no column 'prise'. Did you mean `price`"),
    ],
)
def test_what_is_wrong_is_named(data, options, message):
    with pytest.raises(InvalidJob, match=message):
        read(CsvInput(**options), data)


@pytest.mark.parametrize(
    "options",
    [{"delimiter": "::"}, {"quote": ","}, {"encoding": "utf-16"}, {"types": {"a": "int"}}],
)
def test_bad_settings_are_refused_at_once(options):
    with pytest.raises(InvalidJob):
        CsvInput(**options)


def test_batch_steps_get_columns_by_name():
    (batch,) = batches(CsvInput(types={"n": int}), OneFile(b"s,n\n01,1\n02,\n"), 0, 13)
    table = tables.for_mapper(batch[1:].values)
    assert (table["s"].to_pylist(), table["n"].to_pylist()) == (["02"], [None])
    assert table["n"].type == pa.int64()


@pytest.mark.parametrize("seed", range(4))
def test_what_is_written_is_read_back_by_python_and_by_us(seed):
    dice = random.Random(seed)
    for _ in range(20):
        names, delimiter = ["a", 'b,"', "c"][: dice.randint(1, 3)], dice.choice(",\t|^")
        texts = ("".join(dice.choices('",\n\r\t |^é0', k=dice.randint(0, 3))) for _ in range(99))
        rows = [{name: next(texts) for name in names} for _ in range(8)]
        arrow = Batch(pa.nulls(4), columns.rows_column(pa.Table.from_pylist(rows[4:])))
        data = write(CsvOutput(delimiter=delimiter), [(None, row) for row in rows[:4]], arrow)
        text = io.StringIO(data.decode(), newline="")
        assert list(csv.DictReader(text, delimiter=delimiter)) == rows
        assert values(CsvInput(delimiter=delimiter), data) == rows


@pytest.mark.parametrize(
    ("options", "pairs", "text"),
    [
        ({}, [("a", 1), ("b", 2)], "key,value\na,1\nb,2\n"),
        ({}, [("a", 1), ("b", 2.0), ("c", None)], "key,value\na,1\nb,2.0\nc,\n"),
        ({}, [((1, "x"), 0.1)], "key_0,key_1,value\n1,x,0.1\n"),
        ({"key": ["y", "m"], "value": "n"}, [((24, 1), 10**20)], f"y,m,n\n24,1,{10**20}\n"),
        ({"key": None}, [(7, {"a": [1, "x"]}), (8, {"b": True})], 'a,b\n"[1,""x""]",\n,True\n'),
        ({"columns": ["b", "key"], "header": False}, [("k", {"b": 1})], "1,k\n"),
    ],
)
def test_how_records_become_rows(options, pairs, text):
    assert write(CsvOutput(**options), pairs).decode() == text


def test_no_field_is_dropped_in_silence():
    with pytest.raises(InvalidJob, match=r"field 'b'.*columns="):
        write(CsvOutput(), [(None, {"a": 1})], [(None, {"b": 1})])
    with pytest.raises(InvalidJob, match=r"Both .* 'key'"):
        write(CsvOutput(), [("k", {"key": 1})])
    with pytest.raises(InvalidJob, match="names 2 fields"):
        write(CsvOutput(value=["a", "b"]), [("k", (1, 2, 3))])

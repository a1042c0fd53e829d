"""The formats on a real cluster, with files of many blocks."""

import csv
import io
import json
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from minihadoop import Job, JobFailed, batch, formats, steps, task_context

BLOCK = 64 << 10
ROWS = [
    {
        "id": number,
        "zip": f"{number % 7:05}",
        "note": f'line one\n{number},"two"\r\n' * (number % 3),
    }
    for number in range(6000)
]
INPUTS = {
    "csv": formats.CsvInput(types={"id": int}),
    "jsonl": formats.JsonLinesInput(),
    "parquet": formats.ParquetInput(),
}


def encoded(kind):
    if kind == "jsonl":
        return "".join(json.dumps(row) + "\n" for row in ROWS)
    if kind == "parquet":
        file = io.BytesIO()
        pq.write_table(pa.Table.from_pylist(ROWS), file, row_group_size=500, compression="none")
        return file.getvalue()
    writer = csv.DictWriter(text := io.StringIO(), list(ROWS[0]))
    writer.writeheader()
    writer.writerows(ROWS)
    return text.getvalue()


def parquet_rows(bench):
    paths = [f"{bench.output}/{name}" for name in bench.names() if name != "_SUCCESS"]
    return [pq.read_table(pa.BufferReader(bench.fs.read_bytes(path))).to_pylist() for path in paths]


@pytest.mark.parametrize("kind", INPUTS)
def test_rows_are_split_among_maps_and_sorted_whole(bench, kind):
    bench.put(encoded(kind), f"a.{kind}", block_size=BLOCK)
    job = Job(
        lambda offset, row: [(-row["id"], row)],
        input_format=INPUTS[kind],
        output_format=formats.ParquetOutput(key=None),
        reducers=2,
        total_order=True,
    )
    maps = job.run(bench.input, bench.new_output()).maps
    first, second = parquet_rows(bench)
    assert maps >= 3 and first + second == ROWS[::-1]
    assert min(len(first), len(second)) > len(ROWS) / 4


@batch
def by_zip(offsets, rows):
    return rows["zip"], rows.select(["id"])


@batch
def totals(zips, groups):
    ids = groups.flatten().field("id")
    sums = pa.table({"of": pc.list_parent_indices(groups), "id": ids}).group_by(
        "of", use_threads=False
    )
    return zips, {
        "rows": groups.value_lengths(),
        "total": sums.aggregate([("id", "sum")])["id_sum"],
    }


@pytest.mark.parametrize("kind", INPUTS)
def test_batch_steps_take_and_give_columns(bench, kind):
    bench.put(encoded(kind), f"a.{kind}", block_size=BLOCK)
    job = Job(by_zip, totals, input_format=INPUTS[kind], output_format=formats.CsvOutput(key="zip"))
    ids = [range(start, len(ROWS), 7) for start in range(7)]
    expected = [f"{each[0]:05},{len(each)},{sum(each)}" for each in ids]
    assert bench.run(job, inline=True) == ["zip,rows,total", *expected]


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_one_job_reads_what_another_wrote_even_if_parts_are_empty(bench, format):
    bench.put("a\t007\n")
    Job(input_format="keyvalue", output_format=format, reducers=3).run(
        bench.input, bench.new_output(), inline=True
    )
    assert len(bench.names()) == (4 if format == "jsonl" else 2)
    job = Job(lambda _, row: [(None, row)], input_format=format)
    assert bench.run(job, bench.output, inline=True) == ["{'key': 'a', 'value': '007'}"]


def test_n_line_gives_a_map_to_every_few_lines(bench):
    bench.put("a\nb\r\nc\nd\ne")
    job = Job(
        lambda _, line: [(task_context().index, line)],
        input_format=formats.NLineInput(2),
        reducers=0,
    )
    assert bench.run(job) == ["0\ta", "0\tb", "1\tc", "1\td", "2\te"]


def test_whole_files_are_never_split(bench):
    sizes = Counter(
        {bench.put("x\n" * BLOCK, "a", block_size=BLOCK): 2 * BLOCK, bench.put("", "b"): 0}
    )
    job = Job(lambda path, text: [(path, len(text))], steps.sum, input_format="wholefile")
    assert bench.run(job) == [f"{path}\t{size}" for path, size in sizes.items()]


def test_a_bad_row_fails_the_job_once_and_is_named(bench):
    path = bench.put(encoded("csv") + "1,2\n", "a.csv", block_size=BLOCK)
    with pytest.raises(JobFailed, match=rf"failed on node\d:\n{path}: the row at .*'1,2', has 2"):
        bench.run(Job(input_format="csv", reducers=0))

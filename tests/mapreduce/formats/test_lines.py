import random
import re
from itertools import pairwise

import pytest

from minihadoop.mapreduce.formats.lines import lines_between
from minihadoop.mapreduce.formats.text import format_lines
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch

BOM = b"\xef\xbb\xbf"


def reference_lines(data):
    found = re.finditer(rb"([^\r\n]*)(?:\r\n|\r|\n)|([^\r\n]+)", data)
    lines = [(each.start(), each[1] if each[2] is None else each[2]) for each in found]
    if data.startswith(BOM):
        lines[0] = 0, lines[0][1].removeprefix(BOM)
    return [] if data == BOM else lines


@pytest.mark.parametrize("seed", range(10))
def test_each_line_is_read_once_wherever_the_file_is_cut(seed):
    dice = random.Random(seed)
    for _ in range(40):
        tokens = dice.choice([[b"\n"], [b"\r\n"], [b"\n", b"\r", b"\r\n", BOM]])
        data = b"".join(dice.choices([*tokens, b"a", b"b\t\xff"], k=dice.randint(0, 25)))
        data = dice.choice([b"", BOM]) + data
        cuts = sorted(dice.sample(range(1, len(data) + 1), dice.randint(0, len(data))))
        size = dice.choice([1, 2, 5, 100])
        read = []
        for start, end in pairwise([0, *(cut for cut in cuts if cut < len(data)), len(data)]):
            chunks = (memoryview(data)[at : at + size] for at in range(start, len(data), size))
            for batch in lines_between(chunks, start, end):
                lines = batch.values.view(columns.BYTES).to_pylist()
                read += zip(batch.keys.to_pylist(), lines, strict=True)
        assert read == reference_lines(data), (data, cuts, size)


@pytest.mark.parametrize(
    ("pairs", "text"),
    [
        ([("a", 1), ("b\udcff", -2)], b"a\t1\nb\xff\t-2\n"),
        ([("a", None)], b"a\n"),
        ([(None, b"\xff")], b"\xff\n"),
        ([("a", None), (None, 1), (None, None), ("b", "")], b"a\n1\nb\t\n"),
        ([((1, "x"), 1.0), ((2, "y"), 1e22)], b"(1, 'x')\t1.0\n(2, 'y')\t1e+22\n"),
        ([(True, [1, 2]), (False, 10**20)], b"True\t[1, 2]\nFalse\t100000000000000000000\n"),
    ],
)
def test_text_output(pairs, text):
    assert format_lines(Batch.from_python(*zip(*pairs, strict=True)), b"\t") == text

import bz2
import gzip
import random
import zlib
from itertools import pairwise
from types import SimpleNamespace

import pyarrow as pa
import pytest

from minihadoop.mapreduce import formats
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats import KeyValueTextInput, NLineInput, TextInput, WholeFileInput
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


def random_text(dice):
    tokens = [b"\n", b"\r", b"\r\n", b"a", b"\t", b"::", b"\xff"]
    return dice.choice([b"", BOM]) + b"".join(dice.choices(tokens, k=dice.randint(0, 30)))


def status(path, data=b""):
    return SimpleNamespace(path=path, size=len(data))


@pytest.mark.parametrize("separator", ["\t", "::"])
def test_key_value_text_is_cut_at_the_first_separator(separator):
    dice = random.Random(separator)
    for _ in range(60):
        data = random_text(dice)
        expected = [line.partition(separator)[::2] for line in values(TextInput(), data)]
        assert read(KeyValueTextInput(separator), data, random_cuts(dice, data, 4)) == expected


@pytest.mark.parametrize("lines", [1, 2, 5])
def test_each_map_gets_n_lines(lines):
    dice, format = random.Random(lines), NLineInput(lines)
    for _ in range(60):
        data = random_text(dice)
        file = OneFile(data, dice.choice([1, 3, 100]))
        ranges = pairwise([0, *format.cuts(file, status("/data", data)), len(data)])
        found = [pairs_of(batches(format, file, start, end)) for start, end in ranges]
        whole = read(TextInput(), data)
        assert found == ([whole[at : at + lines] for at in range(0, len(whole), lines)] or [[]]), (
            data
        )


def test_a_whole_file_is_one_record():
    data = BOM + b"a\r\n\xff"
    assert read(WholeFileInput(), data, chunk_size=2) == [("/data", "a\r\n\udcff")]
    assert read(WholeFileInput(binary=True), data) == [("/data", data)]
    assert read(WholeFileInput(), b"") == [("/data", "")]
    assert read(WholeFileInput(), gzip.compress(b"a"), path="/a.gz") == [("/a.gz", "a")]


def unpack_with_arrow(codec):
    return lambda data: pa.CompressedInputStream(pa.BufferReader(data), codec).read()


UNPACKERS = {
    "gzip": gzip.decompress,
    "bzip2": bz2.decompress,
    "deflate": zlib.decompress,
    "zstd": unpack_with_arrow("zstd"),
    "lz4": unpack_with_arrow("lz4"),
}


@pytest.mark.parametrize("codec", UNPACKERS)
@pytest.mark.parametrize("kind", ["Text", "Csv", "JsonLines"])
def test_compression_both_ways(kind, codec):
    pairs = [(str(number), "x" * (number % 50)) for number in range(2000)]
    output, input = (getattr(formats, kind + side) for side in ("Output", "Input"))
    packing = output(compression=codec)
    plain, packed = write(output(), pairs), write(packing, pairs[:9], pairs[9:])
    assert len(packed) < len(plain) / 2
    assert UNPACKERS[codec](packed) == plain
    assert read(input(), packed, path="/part" + packing.extension) == read(input(), plain)


@pytest.mark.parametrize("codec", UNPACKERS)
def test_packed_files_that_are_joined_empty_or_cut_short(codec):
    format = formats.TextOutput(compression=codec)
    path, packed = "/part" + format.extension.upper(), write(format, [("a", None)] * 99)
    assert values(TextInput(), packed * 2, path=path) == ["a"] * 198
    assert values(TextInput(), write(format), path=path) == []
    assert UNPACKERS[codec](write(format)) == b""
    for damaged in (packed[:-3], b"plain text, wrongly named\n"):
        with pytest.raises(InvalidJob, match=f"cut short or not {codec}"):
            read(TextInput(), damaged, path=path)


@pytest.mark.parametrize("format", [TextInput(), NLineInput(), formats.CsvInput()])
def test_packed_bytes_are_never_taken_for_lines(format):
    with pytest.raises(InvalidJob, match=r"\.snappy files are not unpacked"):
        format.cuts(None, status("/part.snappy"))


@pytest.mark.parametrize("choice", ["cvs", formats.CsvInput, formats.CsvOutput()])
def test_a_wrong_format_is_refused(choice):
    with pytest.raises(InvalidJob, match="csv"):
        formats.named(choice, formats.INPUT_FORMATS)

"""Fields, order, partitions and aggregates: against Hadoop's recorded answers, and plain Python."""

import json
import random
from collections import Counter
from decimal import Decimal
from itertools import product
from pathlib import Path

import pytest

from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.groups import sorted_groups
from minihadoop.mapreduce.streaming import aggregate
from minihadoop.mapreduce.streaming.fields import Fields
from minihadoop.mapreduce.streaming.key_specs import KeyFields, KeySpec, parse_key_specs

RECORDED = json.loads((Path(__file__).parent / "recorded/hadoop.json").read_text())


def recorded(question):
    rows = [row[1:] for row in RECORDED if row[0] == question]
    return pytest.mark.parametrize(
        "option, separator, items, answer", rows, ids=[r[0] for r in rows]
    )


def column(texts):
    """A slice, so that no offset is zero by luck."""
    return columns.from_python(["\t|:", *texts, "\t|:"])[1:-1]


def pairs(batches):
    return [
        pair for b in batches for pair in zip(*map(columns.to_python, b.columns()), strict=True)
    ]


def sort_keys(option, separator, keys):
    specs, _ = parse_key_specs(option)
    fields = KeyFields(specs or [KeySpec()], separator.encode())
    return fields.sort_keys(column(keys)).to_pylist()


@recorded("partition")
def test_partitions_are_hadoops(option, separator, items, answer):
    fields = KeyFields(parse_key_specs(option)[0], separator.encode())
    assert fields.partitions(column(items), 1009).tolist() == list(map(int, answer.split()))


@recorded("compare")
def test_order_is_hadoops(option, separator, items, answer):
    keys, signs, checked = sort_keys(option, separator, items), answer.split(), 0
    for a, b in product(range(len(keys)), repeat=2):
        # Of two keys that both lack a field, Hadoop calls each the lesser.
        if signs[a][b] + signs[b][a] == "<>":
            assert keys[a] <= keys[b], (items[a], items[b])
            assert keys[a] < keys[b] or "n" in option, (items[a], items[b])
            checked += keys[a] < keys[b]
        elif signs[a][b] == "=":
            assert keys[a] == keys[b], (items[a], items[b])
    assert checked > 100


def test_numbers_of_any_length_sort_by_value():
    rng = random.Random(1)

    def digits():
        return "".join(rng.choices("0019", k=rng.choice([1, 2, 3, 300])))

    numbers = [
        rng.choice(["", "-"]) + digits() + rng.choice(["", "." + digits()]) for _ in range(999)
    ]
    for option, reverse in ("-n", False), ("-nr", True):
        by_key = [
            text for _, text in sorted(zip(sort_keys(option, "\t", numbers), numbers, strict=True))
        ]
        assert list(map(Decimal, by_key)) == sorted(map(Decimal, numbers), reverse=reverse)


def test_fields_are_found_after_a_separator_of_several_bytes():
    keys = ["1::b::20::x", "2::a::100::x", "3::c::3"]
    assert [k for _, k in sorted(zip(sort_keys("-k3,3n", "::", keys), keys, strict=True))] == [
        "3::c::3",
        "1::b::20::x",
        "2::a::100::x",
    ]


@pytest.mark.parametrize("options", ["-k0", "-k1,", "-kx", "-k1,1,-k2,2", "-k1.0", "-k1,1g"])
def test_a_bad_range_is_refused(options):
    with pytest.raises(InvalidJob, match="is not a key range"):
        parse_key_specs(options)


@pytest.mark.parametrize("separator", ["\t", "::", "é", "ab"])
def test_a_line_is_cut_at_the_nth_separator(separator):
    rng = random.Random(separator)
    for _ in range(200):
        lines = [
            "".join(rng.choices("\t:éab", k=rng.randint(0, 7))) for _ in range(rng.randint(1, 4))
        ]
        count = rng.choice([1, 1, 2, 3, 10**9])
        parts = [line.split(separator) for line in lines]
        expected = [(separator.join(p[:count]), separator.join(p[count:])) for p in parts]
        text = memoryview("".join(line + rng.choice(["\n", "\r\n"]) for line in lines).encode())
        for make, source in (Fields.of_column, column(lines)), (Fields.of_lines, text):
            assert pairs([make(source, separator.encode()).cut_after(count)]) == expected


def aggregated(rows, weight=1 << 20, spills=1):
    def slices(batch):
        return sorted_groups([batch], weight)

    batches = [Batch.from_python(*zip(*rows[at::spills], strict=True)) for at in range(spills)]
    combined = [each for batch in batches for each in aggregate.combine(slices(batch))]
    return pairs(aggregate.reduce(slices(Batch.concat(combined))))


@recorded("aggregate")
def test_aggregates_are_hadoops(option, separator, items, answer):
    assert aggregated([(f"{option}:a:b", value) for value in items]) == [("a:b", answer)]


@pytest.mark.parametrize("weight", [100, 1000, 1 << 20])
def test_aggregates_do_not_depend_on_slices_or_spills(weight):
    rng = random.Random(weight)
    kinds = {
        "longvaluesum": lambda values: str(sum(map(int, values))),
        "LongValueMin": lambda values: str(min(map(int, values))),
        "DoubleValueSum": lambda values: str(float(sum(map(int, values)))),
        "StringValueMax": max,
        "UniqValueCount": lambda values: str(len(set(values))),
        "ValueHistogram": lambda values: f"{len(set(values))}\t{min(Counter(values).values())}",
    }
    rows = [
        (f"{rng.choice([*kinds])}:{rng.randrange(4)}", str(rng.randint(-9, 20))) for _ in range(400)
    ]
    expected = []
    for key in sorted({key for key, _ in rows}):
        kind, name = key.split(":")
        expected.append((name, kinds[kind]([value for each, value in rows if each == key])))
    results = aggregated(rows, weight, spills=3)
    assert [(name, "\t".join(text.split("\t")[:2])) for name, text in results] == expected


@pytest.mark.parametrize(
    "rows, message",
    [
        ([("word", "1")], "must be KIND:name, but one begins with 'word'"),
        ([("LongValueSum:a", "1.5")], "LongValueSum is not a number.*1.5"),
        ([("LongValueSum:a", str(2**63 - 1))] * 2, "does not fit in 64 bits"),
    ],
)
def test_a_bad_aggregate_is_named(rows, message):
    with pytest.raises(InvalidJob, match=message):
        aggregated(rows)

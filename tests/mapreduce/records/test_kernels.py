import math
import random
import struct
import tracemalloc
from collections import Counter, namedtuple

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minihadoop.mapreduce.errors import DamagedRun, InvalidJob
from minihadoop.mapreduce.records import columns, keys, sorting, words
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.groups import sorted_groups
from minihadoop.mapreduce.records.hashing import hash_bytes, hash_partitions
from minihadoop.mapreduce.records.merge import merge, narrow
from minihadoop.mapreduce.records.runs import Run, read_run, write_run

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)

EDGES = [2**53, 2**53 + 1, 2**63 - 1, -(2**63), 2**63, 2**80 + 1, -(2**80) - 1, 10**400, -(10**400)]
SCALARS = [
    st.none(),
    st.booleans(),
    st.integers(-(2**63), 2**63 - 1),
    st.integers(-3, 3) | st.sampled_from(EDGES),
    st.floats(allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0, 2.0**53, 2.0**63, 2.0**80]),
    st.text("ab\0é😀", max_size=4),
    st.text(["a", "\udcc3", "\udca9", "\udcff", "\ud800"], max_size=3),
    st.binary(max_size=3),
]
any_key = st.recursive(st.one_of(SCALARS), lambda inner: st.lists(inner, max_size=3).map(tuple))
alike = st.sampled_from(SCALARS)
kinds = alike | st.builds(st.tuples, alike, alike) | st.just(any_key)
key_lists = kinds.flatmap(lambda kind: st.lists(kind, min_size=1, max_size=12))


def documented_order(key):
    if key is None:
        return (0,)
    if isinstance(key, int | float):
        return 1, key
    if isinstance(key, str):
        raw = columns.text_bytes(key)
        return (3, key) if raw is None else (2, raw)
    return (4, key) if isinstance(key, bytes) else (5, [documented_order(each) for each in key])


@seeded
@given(key_lists, key_lists)
def test_values_come_back_as_they_went_in(first, second):
    joined = columns.concat([columns.from_python(first)[1:], columns.from_python(second)])
    assert repr(columns.to_python(joined)) == repr(first[1:] + second)


def test_floats_among_other_values_come_back_exactly():
    values = [0.5, [1.5], -0.0, (), math.inf, "G", math.nan, np.float64(2), 7, np.zeros(2), 1e-320]
    column = columns.from_python(values)
    for first in range(len(values)):
        assert repr(columns.to_python(column[first:])) == repr(values[first:])


Point = namedtuple("Point", "x y")


def test_lookalike_values_keep_their_types():
    for values in ([1, 2.5], [1, True], ["a", b"a"], [(1, 2), [1, 2]], [Point(1, 2)], [(), ()]):
        assert repr(columns.to_python(columns.from_python(values))) == repr(values)


@pytest.mark.parametrize(
    ("array", "values"),
    [
        (pa.array([1, None, 3], pa.int8()), [1, None, 3]),
        (pa.array([2**64 - 1], pa.uint64()), [2**64 - 1]),
        (pa.array(["a", "b", "a"]).dictionary_encode(), ["a", "b", "a"]),
        (pa.chunked_array([["a"], ["b"]]), ["a", "b"]),
        (pa.array([{"x": 1, "y": "a"}, None]), [(1, "a"), None]),
        (pa.array([[1, 2], []]), [[1, 2], []]),
        (np.array([0.5], np.float32), [0.5]),
        (np.array(["a", "bc"]), ["a", "bc"]),
    ],
)
def test_arrow_arrays_keep_their_values(array, values):
    assert repr(columns.to_python(columns.from_arrow(array))) == repr(values)


@seeded
@given(key_lists, key_lists)
def test_encodings_compare_as_the_keys_do(first, second):
    for left in first:
        for right in first + second:
            assert (keys.encode(left) == keys.encode(right)) == (left == right)
            expected = documented_order(left) < documented_order(right)
            assert (keys.encode(left) < keys.encode(right)) == expected


@seeded
@given(key_lists)
def test_the_typed_paths_agree_with_the_plain_one(some):
    column = columns.from_python(some)
    assert keys.encode_column(column).to_pylist() == [keys.encode(key) for key in some]
    mixed = columns.from_python([*some, None, 0])
    assert hash_partitions(column, 97).tolist() == hash_partitions(mixed, 97).tolist()[:-2]


def test_every_nan_is_one_key_after_infinity():
    (other_nan,) = struct.unpack(">d", b"\xff" * 8)
    encoded = keys.encode_column(pa.array([math.nan, other_nan])).to_pylist()
    assert encoded == [keys.encode(other_nan)] * 2
    assert sorting.sort(pa.array([other_nan, math.inf, math.nan])).starts.tolist() == [0, 1]
    assert encoded[0] > keys.encode(math.inf)


def test_a_list_is_refused_as_a_key():
    with pytest.raises(InvalidJob, match="Use a tuple"):
        keys.encode([1])


def test_text_is_partitioned_as_hadoop_does():
    words = columns.from_python(["a", "b", "c", "hello", "é", "mapreduce"])
    assert hash_partitions(words, 3).tolist() == [2, 0, 1, 2, 2, 0]


def test_the_hash_of_long_rows():
    dice = random.Random(1)
    rows = [dice.randbytes(size) for size in (0, 300_000, 5, 0, 100_000, 200_000, 1)]
    expected = []
    for row in rows:
        value = 7
        for byte in struct.unpack(f"{len(row)}b", row):
            value = (31 * value + byte) % 2**32
        expected.append(value)
    assert hash_bytes(pa.array([b"x", *rows], columns.BYTES)[1:], 7).tolist() == expected


@pytest.mark.parametrize("partitions", [2, 4, 31, 64])
def test_small_numbers_spread_evenly(partitions):
    counts = Counter(hash_partitions(pa.array(range(100 * partitions)), partitions).tolist())
    assert len(counts) == partitions
    assert max(counts.values()) < 160


@pytest.mark.parametrize("seed", range(30))
def test_the_sort_is_stable_and_finds_equal_keys(seed):
    dice = random.Random(seed)
    alphabet = dice.choice([b"\0", b"\0\1", b"ab\xff", bytes(range(256))])
    stems = [bytes(dice.choices(alphabet, k=dice.choice([0, 3, 90]))) for _ in range(seed % 3 + 1)]
    longest = dice.choice([0, 2, 9, 20])
    pool = [
        dice.choice(stems) + bytes(dice.choices(alphabet, k=dice.randint(0, longest)))
        for _ in range(dice.choice([5, 700, 5000]))
    ]
    rows = dice.choices(pool, k=dice.choice([1, 600, 4000, 20_000]))
    order, starts = sorting.sort(pa.array([b"sliced off", *rows], columns.BYTES)[1:])
    assert order.tolist() == sorted(range(len(rows)), key=rows.__getitem__)
    assert [rows[row] for row in order[starts]] == sorted(set(rows))


@seeded
@given(key_lists, st.integers(0, 2**32))
def test_keys_of_any_type_sort_as_their_encodings_do(some, seed):
    rows = random.Random(seed).choices(some, k=40)
    column = columns.from_python([rows[0], *rows])[1:]
    encodings = [keys.encode(key) for key in rows]
    order, starts = sorting.sort(column)
    assert order.tolist() == sorted(range(len(rows)), key=encodings.__getitem__)
    assert [encodings[row] for row in order[starts]] == sorted(set(encodings))
    assert sorting.run_starts(columns.take(column, order)).tolist() == starts.tolist()
    assert [keys.Encodings(column)[row] for row in range(len(rows))] == encodings


@pytest.mark.parametrize("seed", range(8))
def test_many_wide_tuples_sort_field_by_field(seed):
    dice = random.Random(seed)
    makers = [
        lambda: dice.randint(-(2**63), 2**63 - 1),
        lambda: dice.uniform(-1e9, 1e9),
        lambda: dice.randint(0, 10**6),
        lambda: f"shared/{dice.randint(0, 3)}/{'middle' * 12}/{dice.randint(0, 10**4)}",
    ]
    pools = [
        [make() for _ in range(dice.choice([1, 3, 9000]))] for make in dice.choices(makers, k=4)
    ]
    rows = [tuple(map(dice.choice, pools)) for _ in range(9000)]
    order, starts = sorting.sort(columns.from_python(rows))
    assert order.tolist() == sorted(range(len(rows)), key=rows.__getitem__)
    assert [rows[row] for row in order[starts]] == sorted(set(rows))


@seeded
@given(
    st.lists(st.text("ab \t\v\r\0\x08\x0e\x1fé\udcff", max_size=30) | st.text("ab", max_size=10))
)
def test_words_are_counted_as_python_splits_them(lines):
    column = columns.from_python(["sliced off", *lines], str)[1:]
    found, counts = words.tally(column)
    expected = Counter(word for line in lines for word in columns.text_bytes(line).split())
    assert sorted(zip(found.view(columns.BYTES).tolist(), counts.tolist(), strict=True)) == sorted(
        expected.items()
    )


def test_keys_of_mixed_types_are_never_all_python_objects_at_once():
    column = columns.from_python([(f"key {n}", n) if n % 2 else n for n in range(60_000)])
    tracemalloc.start()
    order = sorting.sort(column).order
    partitions = hash_partitions(column, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert order[:3].tolist() == [0, 2, 4] and len(partitions) == len(column)
    assert peak < 3 * Batch(column, pa.nulls(len(column))).weight


def store(path, pairs, rows_per_chunk):
    parts = [pairs[at : at + rows_per_chunk] for at in range(0, len(pairs), rows_per_chunk)]
    with path.open("ab") as file:
        chunks = (Batch.from_python(*zip(*part, strict=True)) for part in parts)
        return Run(path, *write_run(file, chunks))


@pytest.mark.parametrize("seed", range(20))
def test_a_merge_keeps_equal_keys_in_the_order_of_their_runs(tmp_path, seed):
    dice = random.Random(seed)
    pool = dice.choice([["hot"] * 9 + ["a", "z"], list(range(50)), [None, 1, "1", b"1", (1, "a")]])
    everything, runs = [], []
    for run in range(dice.randint(1, 12)):
        pairs = [(dice.choice(pool), (run, row)) for row in range(dice.randint(0, 40))]
        pairs.sort(key=lambda pair: documented_order(pair[0]))
        everything += pairs
        runs.append(store(tmp_path / "runs", pairs, dice.randint(1, 9)))
    runs = narrow(runs, width := dice.randint(2, 5), 200, tmp_path / "merged", lambda: None)
    slices = list(sorted_groups(merge(runs), 300))
    merged = [
        pair
        for rows in (groups.rows() for groups in slices)
        for pair in zip(columns.to_python(rows.keys), columns.to_python(rows.values), strict=True)
    ]
    assert len(runs) <= width
    assert merged == sorted(everything, key=lambda pair: documented_order(pair[0]))
    assert sum(len(each.starts) - each.continues for each in slices) == len(dict(everything))


def test_any_damage_to_a_run_is_noticed(tmp_path):
    run = store(tmp_path / "run", [("a", 1), ("b", 2)], 1)._replace(origin="attempt_1")
    whole = run.path.read_bytes()
    flipped = [
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(0, run.size, 7)
    ]
    for damaged in (*flipped, whole[:-1], b"", bytes(run.size)):
        run.path.write_bytes(damaged)
        with pytest.raises(DamagedRun) as caught:
            list(read_run(run))
        assert caught.value.origin == "attempt_1"

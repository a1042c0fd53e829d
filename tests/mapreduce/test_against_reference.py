"""The engine against a MapReduce too plain to be wrong, with blocks and buffers of a few bytes."""

import random
import re
from collections import defaultdict

import pytest

from minihadoop import Job, steps

POOLS = {
    "words": ["", "a", "b", "ab", "é", "a\udcff", "a\0", "long " * 9],
    "ints": [-(2**63), -1, 0, 1, 7, 2**53 + 1, 2**63 - 1],
    "floats": [-1e300, -0.5, 0.25, 3.0, float("inf")],
    "tuples": [("a", 1), ("a", 2), ("a\0", 0), ("b", -1), ("", 9)],
    "mixed": [None, False, 2, 2.5, 10**30, "2", b"2", (), (1, "a"), (1, (None,))],
}
VALUES = [
    [1, 2, 300],
    [2**62, -5],
    [0.5, 2.0],
    [1, 2.5, True],
    ["x", b"x", None, (1, 2), [3], {4: 5}],
]


def reference(files, mapper, reducer):
    groups = defaultdict(list)
    for data in files:
        for line in re.finditer(rb"([^\r\n]*)(?:\r\n|\r|\n)|([^\r\n]+)", data):
            text = (line[1] or line[2] or b"").decode(errors="surrogateescape")
            for key, value in mapper(line.start(), text):
                groups[key].append(value)
    return [pair for key in sorted(groups, key=rank) for pair in reducer(key, iter(groups[key]))]


def rank(key):
    if isinstance(key, tuple):
        return 4, [rank(field) for field in key]
    if isinstance(key, str):
        return 2, key.encode(errors="surrogateescape")
    return (0,) if key is None else (3, key) if isinstance(key, bytes) else (1, key)


def as_line(pair):
    def text(side):
        return side.decode() if isinstance(side, bytes) else str(side)

    return "\t".join(text(side) for side in pair if side is not None)


def list_values(key, values):
    yield repr(key), sorted(map(repr, values))


def pass_values(key, values):
    for value in values:
        yield key, value


def total(key, values):
    yield key, sum(values)


def random_case(seed):
    dice = random.Random(seed)
    keys, values = POOLS[dice.choice(list(POOLS))], dice.choice(VALUES)

    def mapper(offset, line):
        for character in line:
            yield keys[(ord(character) + offset) % len(keys)], values[len(line) % len(values)]

    choices = [(None, list_values), (pass_values, list_values), (None, steps.count)]
    if values is not VALUES[-1]:
        choices += [(total, total), (None, steps.sum), (steps.sum, total)]
    if len({type(value) for value in values}) == 1:
        choices += [(None, steps.min), (None, steps.max)]
    combiner, reducer = dice.choice(choices)
    job = Job(
        mapper,
        reducer,
        combiner=combiner,
        reducers=dice.randint(1, 4),
        total_order=dice.random() < 0.3,
        tuning={"sort_buffer_size": dice.choice([600, 3000]), "merge_width": dice.choice([2, 5])},
    )
    tokens = [b"a", b"bc", b"\xff", "é".encode(), b"defgh" * 3, b"\n", b"\r\n", b"\r"]
    files = [b"".join(dice.choices(tokens, k=dice.choice([0, 20, 90]))) for _ in range(2)]
    return job, files, dice.choice([37, 64])


@pytest.mark.parametrize(("seed", "inline"), [(seed, seed >= 6) for seed in range(30)])
def test_the_engine_agrees_with_the_reference(bench, seed, inline):
    job, files, block_size = random_case(seed)
    for index, data in enumerate(files):
        bench.put(data, f"{index}.txt", block_size=block_size, replication=1)
    lines = bench.run(job, inline=inline)
    expected = list(map(as_line, reference(files, job.mapper, job.reducer)))
    if job.total_order:
        assert lines == expected
    assert sorted(lines) == sorted(expected)
    for part in bench.parts():
        remaining = iter(expected)
        assert all(line in remaining for line in part), "a part is out of order"


def test_the_cases_do_spill_and_merge(bench):
    bench.put("a b c d e f g h\n" * 40, block_size=256)
    job = Job(
        lambda offset, line: [(word, 1) for word in line.split()],
        sum,
        tuning={"sort_buffer_size": 600, "merge_width": 2},
    )
    assert bench.run(job, inline=True) == [f"{word}\t40" for word in "abcdefgh"]
    assert bench.result.counters["COMBINE_OUTPUT_RECORDS"] > 3 * 8 * bench.result.maps

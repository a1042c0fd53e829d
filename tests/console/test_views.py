import bz2
import gzip
import random
from itertools import pairwise

import pytest

from minihadoop.console import words
from minihadoop.console.views import balance, timeline
from minihadoop.console.views.preview import PREVIEW_SIZE, bytes_needed, log_text, preview_of
from minihadoop.console.views.timeline import Window
from minihadoop.proto import mapreduce_pb2 as pb

BEGAN = 1000.0


def attempt(index, start, end, node="node1", rack="/a", is_map=True, shuffled=None, **fields):
    return pb.AttemptRecord(
        id=f"attempt_1_0001_{'m' if is_map else 'r'}_{index:06}_0",
        index=index,
        is_map=is_map,
        node=node,
        rack=rack,
        started_at=BEGAN + start,
        finished_at=end and BEGAN + end,
        progress=pb.Progress(shuffled=shuffled),
        **{"state": pb.SUCCEEDED if end else pb.RUNNING} | fields,
    )


def bars_of(drawn):
    return [bar for row in drawn.rows for bar in row.bars]


def test_a_reducer_is_drawn_as_its_shuffle_and_then_its_reduce():
    attempts = [
        attempt(0, 0, 2, locality=pb.DATA_LOCAL),
        attempt(1, 1, 3, locality=pb.OFF_RACK),
        attempt(0, 2, 10, is_map=False, shuffled_at=BEGAN + 4),
        attempt(1, 5, 0, is_map=False),
    ]
    drawn = timeline.lay_out(attempts, BEGAN, BEGAN + 10)
    assert [(bar.lane, bar.segments) for bar in bars_of(drawn)] == [
        (0, [("local", 0, 20)]),
        (0, [("shuffle", 20, 20), ("reduce", 40, 60)]),
        (1, [("remote", 10, 20)]),
        (1, [("shuffle", 50, 50)]),
    ]
    assert [label for _, label in drawn.ticks] == ["0 s", "2 s", "4 s", "6 s", "8 s", "10 s"]


@pytest.mark.parametrize("seed", range(20))
def test_bars_stay_in_view_and_apart(seed):
    dice = random.Random(seed)
    length = 10 ** dice.uniform(-2, 6)
    starts = [dice.uniform(0, length) for _ in range(dice.randrange(200))]
    attempts = [
        attempt(i, start, start + dice.expovariate(20 / length), f"node{dice.randrange(12)}")
        for i, start in enumerate(starts)
    ]
    window = dice.choice([None, Window(*sorted(dice.uniform(0, 2 * length) for _ in "ab"))])
    drawn = timeline.lay_out(attempts, BEGAN, BEGAN + length, window)
    assert [row.node for row in drawn.rows] == sorted(
        {each.node for each in attempts}, key=lambda name: int(name[4:])
    )
    if not window:
        assert len(bars_of(drawn)) == len(attempts)
    for row in drawn.rows:
        assert all(a.lane < b.lane or a.span.end <= b.span.start for a, b in pairwise(row.bars))
        assert all(0 <= s.x < s.x + s.width <= 100.02 for bar in row.bars for s in bar.segments)
    assert 2 <= len(drawn.ticks) <= 9


def test_a_crowd_shares_bars_but_a_failure_keeps_its_own():
    attempts = [attempt(i, i // 4, i // 4 + 1, f"node{i % 4}") for i in range(5000)]
    attempts[2501].state = pb.FAILED
    drawn = timeline.lay_out(attempts, BEGAN, BEGAN + 1250)
    assert len(bars_of(drawn)) <= timeline.MAX_BARS
    assert [bar.attempt.index for bar in bars_of(drawn) if bar.segments[0].kind == "failed"] == [
        2501
    ]
    assert sum(1 if bar.attempt else int(bar.caption.split()[0]) for bar in bars_of(drawn)) == 5000

    closer = timeline.lay_out(attempts, BEGAN, BEGAN + 1250, bars_of(drawn)[3].span)
    assert bars_of(closer) and all(bar.attempt for bar in bars_of(closer))
    assert closer.moved(scale=1000) == {"from": 0, "to": 0}


def test_shuffled_bytes_are_told_apart_by_distance():
    shuffle = balance.shuffle_of(
        [
            attempt(0, 0, 1, "node2", "/a"),
            attempt(1, 0, 1, "node3", "/b"),
            attempt(0, 1, 2, is_map=False, shuffled={"node1": 1, "node2": 20, "node3": 300}),
            attempt(1, 1, 2, is_map=False, shuffled={"node3": 4000}),
        ]
    )
    assert shuffle.flows["node3", "node1"] == 4300
    assert shuffle.by_distance == {"local": 1, "rack": 20, "remote": 4300}


def test_skew_names_the_task_that_is_out_of_line():
    sizes = [1 << 20, 1 << 20, 5 << 20]
    reducers = [
        attempt(i, 0, 2, is_map=False, shuffled_at=BEGAN + 1, shuffled={"node1": size})
        for i, size in enumerate(sizes)
    ]
    maps = [attempt(i, 0, 0.3 if i == 777 else 0.01) for i in range(5000)]
    of_maps, of_inputs, of_reduces = balance.spreads(maps + reducers, BEGAN + 2)
    assert of_inputs.advice.startswith("Reducer 2 is 5.0 times the median.")
    assert not of_maps.advice and not of_reduces.advice
    assert len(of_maps.columns) <= balance.MAX_COLUMNS
    assert max(of_maps.columns, key=lambda column: column.share).attempt.index == 777


@pytest.mark.parametrize(
    ("name", "data", "kind", "text"),
    [
        ("a.txt", b"\xef\xbb\xbfone\n\xff", "text", "one\n\ufffd"),
        ("a.GZ", gzip.compress(b"packed"), "text", "packed"),
        ("a.bz2", bz2.compress(b"packed"), "text", "packed"),
        ("misnamed.gz", b"plain", "text", "plain"),
        ("a.svg", b"<svg/>", "text", "<svg/>"),
        ("a", b"\x89PNG\r\n\x1a\n\0", "image", ""),
        ("a", b"A\0", "hex", f"00000000  {'41 00':47}  A."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_previews(name, data, kind, text):
    assert preview_of(name, len(data), data)[:2] == (kind, text)


@pytest.mark.parametrize(("name", "pack"), [("a", bytes), ("a.gz", gzip.compress)])
def test_a_preview_is_short_and_ends_on_a_whole_letter(name, pack):
    data = pack("€".encode() * 1_000_000)
    shown = preview_of(name, len(data), data[: bytes_needed(name)])
    assert shown.text == "€" * (PREVIEW_SIZE // 3) and not shown.is_whole


def test_words():
    times = [words.duration(s) for s in (-1, 0.9999, 59.99, 3725, 90_000)]
    assert times == ["0 ms", "1.0 s", "1 min 0 s", "1 h 2 min", "1 d 1 h"]
    assert [words.percent(share) for share in (0, 0.999, 1)] == ["0%", "99%", "100%"]
    assert log_text(b"\x1b[1;31mred\x1b[0m") == "red"
    traceback = (
        'Traceback:\n  File "a.py", line 1\n    1/0\n    ~^~\nZeroDivisionError: no\nInput: a'
    )
    assert words.gist(traceback) == "ZeroDivisionError: no"
    assert words.gist("It timed out.\nMore") == "It timed out."

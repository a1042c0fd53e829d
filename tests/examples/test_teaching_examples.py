import csv
import io

import numpy as np
import pytest
from click.testing import CliRunner

from minihadoop import JobFailed
from minihadoop.cli.examples import example
from tests.support.jobs import Workbench


@pytest.fixture
def bench(fs, folder):
    return Workbench(fs, folder)


def run_example(*words):
    result = CliRunner().invoke(example, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_grep(bench):
    bench.put("ab1 ab2\tab1\nb3 ab1 ab2\n")
    run_example("grep", bench.input, bench.new_output(), r"\w+(\d)", "1")
    assert bench.lines() == ["3\t1", "2\t2", "1\t3"]


def test_inverted_index(bench):
    b, a = bench.put("The cat's the end.\nthe\n", "b"), bench.put("THE end\n", "a")
    run_example("inverted-index", bench.input, bench.new_output(), "--reducers", "2")
    assert sorted(bench.lines()) == [f"cat's\t{b}:1", f"end\t{a}:1, {b}:1", f"the\t{a}:1, {b}:3"]


def test_join(bench):
    users = bench.put('name,id\r\n"Ada, L",007\r\nBob,7\r\nBo,7\r\nNobody,\r\nIdle,9\r\n', "u.csv")
    orders = bench.put('id,name\n7,"tea\nbags"\n007,ink\n007,pen\n,lost\n8,stray\n', "o.csv")
    run_example("join", users, orders, bench.new_output(), "--on", "id")
    header, *rows = csv.reader(io.StringIO("\n".join(bench.lines())))
    assert header == ["id", "name", "name_right"]
    assert sorted(rows) == [
        ["007", "Ada, L", "ink"],
        ["007", "Ada, L", "pen"],
        ["7", "Bo", "tea\nbags"],
        ["7", "Bob", "tea\nbags"],
    ]
    with pytest.raises(JobFailed, match=r"no column 'ID' to join on. Did you mean `id`"):
        run_example("join", users, orders, bench.new_output(), "--on", "ID")


def test_pagerank_agrees_with_the_matrix(bench):
    bench.put("# d links nowhere\na b c\nb\tc\n\nc,a\nc d\nc d\n")
    follows = np.array([[0, 0.5, 0.5, 0], [0, 0, 1, 0], [0.5, 0, 0, 0.5], [0.25] * 4])
    rank, moved, rounds = np.full(4, 0.25), 1, 0
    while moved > 0.01:
        before, rank = rank, 0.15 / 4 + 0.85 * rank @ follows
        moved, rounds = abs(rank - before).sum(), rounds + 1

    said = run_example(
        "pagerank", bench.input, bench.new_output(), "--tolerance", "0.01", "-r", "2"
    )
    assert said.startswith(f"Rounds: {rounds}\n") and 2 < rounds < 20
    found = {page: float(value) for page, value in map(str.split, bench.lines())}
    assert found == pytest.approx(dict(zip("abcd", rank, strict=True)))
    assert not [each for each in bench.fs.listdir("/tmp") if "pipeline" in each.name]


@pytest.mark.parametrize(("text", "lines"), [("", []), ("a b\nb a\n", ["a\t0.5", "b\t0.5"])])
def test_pagerank_of_nothing_and_of_a_circle(bench, text, lines):
    bench.put(text)
    run_example("pagerank", bench.input, bench.new_output())
    assert bench.lines() == lines

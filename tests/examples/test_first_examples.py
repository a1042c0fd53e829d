import random
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support import minihadoop, wait_until
from tests.support.jobs import Workbench


@pytest.fixture
def bench(fs, folder):
    return Workbench(fs, folder)


def run(bench, *words, after=(), **options):
    return minihadoop(*words, bench.input, bench.new_output(), *after, **options)


def test_the_bond_count(bench):
    bench.put("What is your name?\nThe name is Bond, James Bond.\n")
    summary = run(bench, "example", "wordcount", "--fold-case").stdout
    assert bench.lines() == [
        "bond\t2",
        "is\t2",
        "james\t1",
        "name\t2",
        "the\t1",
        "what\t1",
        "your\t1",
    ]
    assert "1 of 1 maps ran beside their data" in summary
    assert summary.endswith(f"Output directory: {bench.output}\n")


def test_words_are_parted_by_ascii_white_space_alone(bench):
    bench.put(b" a\tb\x0b\x0cA,  a\xc2\xa0b \xff\r\n\r\n\xff")
    run(bench, "example", "wordcount", after=["--reducers", "3"])
    assert sorted(bench.lines()) == ["A,\t1", "a\t1", "a\xa0b\t1", "b\t1", "\udcff\t2"]


def test_folding_keeps_what_joins_a_word(bench):
    bench.put("Don't -- 'ÉTÉ' well-known, don't\n")
    run(bench, "example", "wordcount", "--fold-case")
    assert bench.lines() == ["don't\t2", "well-known\t1", "été\t1"]


def test_sort_gives_even_parts_in_one_order(bench):
    dice = random.Random(1)
    lines = [bytes(dice.choices(b"\0\tab\xff", k=dice.randint(0, 12))) for _ in range(30_000)]
    bench.put(b"\n".join(lines) + b"\n", block_size=64 << 10)
    run(bench, "example", "sort", after=["--reducers", "4"])
    assert [line.encode(errors="surrogateescape") for line in bench.lines()] == sorted(lines)
    assert all(5000 < len(part) < 10_000 for part in bench.parts())


def test_grep_lists_matches_by_their_count(bench):
    bench.put("dfs.b dfs.a x\ndfs.b\n")
    run(bench, "example", "grep", after=[r"dfs[a-z.]+"])
    assert bench.lines() == ["2\tdfs.b", "1\tdfs.a"]


def test_submit_ships_the_modules_beside_the_file(bench, tmp_path):
    (tmp_path / "words.py").write_text("def split(line):\n    return line.split()\n")
    job = """
from dataclasses import dataclass
from minihadoop import Job, task_context

@dataclass
class Tally:
    count: int

def tokenize(offset, line):
    import words
    assert ".job.modules" in words.__file__
    for word in words.split(line):
        yield word + task_context().settings["mark"], Tally(1)

job = Job(tokenize, lambda word, tallies: [(word, sum(each.count for each in tallies))])
"""
    (tmp_path / "job.py").write_text(job, encoding="utf-8-sig", newline="\r\n")
    bench.put("a b a\n")
    run(bench, "submit", "-D", "mark=!", tmp_path / "job.py")
    assert bench.lines() == ["a!\t2", "b!\t1"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "defines no Job"),
        ("import nope", "No module named 'nope'"),
        ("def", "SyntaxError"),
    ],
)
def test_submit_explains_a_bad_file(bench, tmp_path, source, message):
    (tmp_path / "job.py").write_text(source)
    done = run(bench, "submit", tmp_path / "job.py", check=False)
    assert done.returncode == 1
    assert message in done.stderr
    assert "minihadoop/" not in done.stderr.replace(str(tmp_path), "")


def test_ctrl_c_kills_the_job(bench, tmp_path):
    (tmp_path / "job.py").write_text(f"""
import os, time
from minihadoop import Job

def stall(offset, line):
    open("{tmp_path}/%d.pid" % os.getpid(), "w").close()
    time.sleep(600)

job = Job(stall, memory_mb=500)
""")
    bench.put("x")
    command = [sys.executable, "-m", "minihadoop", "submit", tmp_path / "job.py"]
    with subprocess.Popen(
        [*command, bench.input, bench.new_output()], stderr=subprocess.PIPE
    ) as cli:
        task = psutil.Process(int(wait_until(lambda: list(tmp_path.glob("*.pid")))[0].stem))
        cli.send_signal(signal.SIGINT)
        assert b"Traceback" not in cli.stderr.read()
    assert cli.returncode != 0
    task.wait(30)
    assert not bench.fs.exists(bench.output)


def test_the_demo():
    shown = minihadoop("demo").stdout
    blocks = [line.split()[2:] for line in shown.splitlines() if line.startswith("  block")]
    assert len(blocks) > 3 and {len(nodes) for nodes in blocks} == {2}
    assert "\n  the " in shown
    assert f"of {len(blocks)} maps ran beside their data" in shown

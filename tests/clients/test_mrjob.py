"""Unmodified mrjob, with `-r hadoop`."""

import sys

import pytest

from tests.support import run

pytestmark = pytest.mark.skipif(
    sys.version_info >= (3, 13), reason="mrjob needs Python 3.12 or older"
)

JOB = """
from mrjob.job import MRJob
from mrjob.step import MRStep


class WordsByCount(MRJob):
    SORT_VALUES = True

    def split(self, _, line):
        for word in line.split():
            self.increment_counter("words", "seen")
            assert word != "poison", "a poisoned word"
            yield word, 1

    def add(self, word, counts):
        yield word, sum(counts)

    def by_count(self, word, counts):
        yield sum(counts), word

    def in_turn(self, count, words):
        yield count, list(words)

    def steps(self):
        return [
            MRStep(mapper=self.split, combiner=self.add, reducer=self.by_count),
            MRStep(reducer=self.in_turn),
        ]


if __name__ == "__main__":
    WordsByCount.run()
"""


@pytest.fixture
def mrjob(cluster, tmp_path):
    def launch(text, *options):
        (tmp_path / "job.py").write_text(JOB)
        (tmp_path / "in.txt").write_text(text)
        options += "--python-bin", sys.executable  # another may be too new for mrjob
        command = sys.executable, "job.py", "-r", "hadoop", "--no-conf", *options, "in.txt"
        return run(*command, cwd=tmp_path, env=cluster.env, check=False)

    return launch


def test_two_steps_with_a_combiner_sorted_values_and_counters(mrjob):
    done = mrjob(
        "pear fig kiwi fig\nlime pear date\nfig apple yam yam\n", "-D", "mapreduce.job.reduces=2"
    )
    assert done.returncode == 0, done.stderr
    assert sorted(done.stdout.splitlines()) == [
        '1\t["apple", "date", "kiwi", "lime"]',
        '2\t["pear", "yam"]',
        '3\t["fig"]',
    ]
    assert "\twords\n\t\tseen=11\n" in done.stderr
    assert "Combine input records=11" in done.stderr
    assert "\x1b" not in done.stderr


def test_a_failure_shows_the_jobs_own_error(mrjob):
    done = mrjob("poison\n", "-D", "mapreduce.map.maxattempts=1")
    assert done.returncode
    assert "AssertionError: a poisoned word" in done.stderr.partition("Probable cause")[2]

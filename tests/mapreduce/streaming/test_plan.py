"""From a command line to a job, with no cluster."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats import TextInput
from minihadoop.mapreduce.streaming.options import BadArguments, parse_streaming
from minihadoop.mapreduce.streaming.plan import Plan
from minihadoop.mapreduce.streaming.shipping import split_words
from minihadoop.mapreduce.streaming.splitting import HadoopSplits
from tests.support import run

KFC = (
    "mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"
)


@pytest.fixture(autouse=True)
def local_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("src").mkdir()
    for name in ("m.py", "src/r.py", "sort", "words.txt"):
        Path(name).write_text("#!/bin/sh\n")


def plan(*words, same_machine=True):
    mapper = [] if "-mapper" in words else ["-mapper", "cat"]
    options = parse_streaming(["-input", "in", "-output", "out", *mapper, *words])
    return Plan(options, same_machine=same_machine)


@pytest.mark.parametrize(
    "command, words",
    [
        ("python  m.py arg", ["python", "m.py", "arg"]),
        ('a"b c"d', ["a", "b c", "d"]),
        ("cut -d '' -f\\ 1", ["cut", "-d", "-f\\", "1"]),
        ("awk '{print \"$1\"}' $HOME *", ["awk", '{print "$1"}', "$HOME", "*"]),
        ("cut -d \t 'open end", ["cut", "-d", "\t", "open end"]),
    ],
)
def test_words_break_as_in_hadoop(command, words):
    assert split_words(command) == words


def test_the_strongest_setting_wins_in_any_order():
    Path("c.xml").write_text(
        "<configuration><property><name>mapred.reduce.tasks</name><value>2</value></property>"
        "</configuration>"
    )
    ways = [
        ["-numReduceTasks", "5"],
        ["-jobconf", "mapred.reduce.tasks=4"],
        ["-Dmapreduce.job.reduces=3"],
        ["-conf", "c.xml"],
        [],
    ]
    counts = [plan(*[word for way in ways[at:] for word in way]).job.reducers for at in range(5)]
    assert counts == [5, 4, 3, 2, 1]


def test_properties_become_resources_and_tuning():
    settings = (
        "mapred.job.name=a=b mapred.job.queue.name=night mapreduce.map.memory.mb=300 "
        "mapreduce.reduce.memory.mb=700 mapred.map.max.attempts=2 mapred.task.timeout=1500 "
        "mapreduce.map.speculative=FALSE mapreduce.job.reduce.slowstart.completedmaps=0.8 "
        "row.num.A=3"
    )
    job = plan(*(f"-D{each}" for each in settings.split())).job
    assert (job.name, job.queue, job.memory_mb) == ("a=b", "night", 700)
    assert job.settings["row.num.A"] == "3"
    assert job.tuning == {
        "max_attempts": 2,
        "task_timeout_s": 1.5,
        "speculation": False,
        "reduce_slowstart": 0.8,
    }


@pytest.mark.parametrize(
    "options, mapper, words, files",
    [
        ([], "m.py", ["m.py"], ["m.py"]),
        ([], "python3 src/r.py words.txt", ["python3", "r.py", "words.txt"], ["src/r.py"]),
        ([], "sort", ["sort"], []),
        ([], "/bin/cat", ["/bin/cat"], []),
        (["-file", "m.py", "src/r.py"], "src/r.py", ["r.py"], ["m.py", "src/r.py"]),
        (["-files", "src"], "./src/r.py", ["./src/r.py"], ["src"]),
        (["-files", "src/r.py"], "python3 src/r.py", ["python3", "r.py"], ["src/r.py"]),
        (
            ["-files", "src/r.py#m.py", "--files", "sort"],
            "m.py",
            ["m.py"],
            ["src/r.py#m.py", "sort"],
        ),
        (["-cacheFile", "/lib/a#b"], '"cat b"', ["cat", "b"], ["hdfs:///lib/a#b"]),
    ],
)
def test_scripts_travel_with_the_job(options, mapper, words, files):
    job = plan(*options, "-mapper", mapper).job
    assert (job.mapper.command.words, job.files) == (words, files)


def test_a_script_named_by_its_whole_path_is_sent_only_to_other_machines():
    path = str(Path("m.py").absolute())
    assert plan("-mapper", path).job.files == []
    assert plan("-mapper", path, same_machine=False).job.files == [path]
    assert plan("-mapper", "/bin/cat", same_machine=False).job.files == []


@pytest.mark.parametrize(
    "words, message",
    [
        (["-maper", "x"], "Did you mean `-mapper`"),
        (["-reducer", "python", "r.py"], r"unexpected arguments.*'r.py'.*in quotes"),
        (["-reducer", "cat", " "], "continues a line"),
        (["-reducer", "cat", "\N{EN DASH}file"], "typographic dash"),
        (["-reducer", "-file", "m.py"], "Missing argument for option: reducer"),
        (["-reducer", ""], "-reducer is empty"),
        (["-D", "name"], "NAME=VALUE"),
        (["-file", "gone.py"], "gone.py does not exist"),
        (["-conf", "m.py"], "Cannot read m.py"),
        (["-io", "typedbytes"], "lines of text"),
        (["-inputreader", "StreamXmlRecordReader"], "Java class"),
        (["-inputformat", "SequenceFileAsTextInputFormat"], "class not found"),
        (["-outputformat", "com.example.TextOutputFormat"], "class not found"),
        (["-partitioner", "com.example.Mine"], "class not found"),
        (["-reducer", "org.apache.hadoop.mapred.lib.LongSumReducer"], "is a Java class"),
        (
            ["-mapper", "org.apache.hadoop.mapred.lib.IdentityMapper", "-reducer", "cat"],
            "-mapper cat",
        ),
        (["-D", "mapred.reduce.tasks=two"], "whole number"),
        (["-D", "textinputformat.record.delimiter=;"], "records end at"),
        (["-D", "stream.map.output=rawbytes"], "lines of text"),
        (["-D", "mapred.max.map.failures.percent=5"], "reads every record"),
        (["-D", "mapred.output.key.comparator.class=Mine"], "only such class"),
        (["-D", KFC, "-D", "mapred.text.key.comparator.options=-k1,1,-k2"], "not a key range"),
        (["-Dmapred.output.compress=true", "-Dmapred.output.compression.codec=Lzo"], "codecs are"),
        (["-cmdenv", "YARN_CONTAINER_RUNTIME_TYPE=docker"], "name the image"),
    ],
)
def test_what_cannot_be_done_is_refused(words, message):
    with pytest.raises((BadArguments, InvalidJob), match=message):
        plan(*words)


@pytest.mark.parametrize(
    "words, note",
    [
        (["-D", "mapred.text.key.comparator.options=-n"], "no effect without -D mapreduce.job.out"),
        (["-D", "num.key.fields.for.partition=1"], "no effect without -partitioner org.apache"),
        (["-D", KFC, "-D", "mapred.text.key.comparator.options=-rn"], "`-rn` means nothing"),
        (["-D", "stream.map.output.field.separator=\\t"], "a backslash and a t"),
    ],
)
def test_a_likely_mistake_is_pointed_out(words, note):
    assert note in "".join(plan(*words).notes)


@pytest.mark.parametrize(
    "name, size, goal, least, cuts",
    [
        ("a", 0, 0, 1, []),
        ("a", 101, 50, 1, [50]),
        ("a", 110, 50, 1, [50, 100]),
        ("a", 110, 100, 1, []),
        ("a", 2500, 5000, 1, [1000, 2000]),
        ("a", 2500, 10, 2000, [2000]),
        ("a.gz", 2500, 10, 1, []),
    ],
)
def test_splits_follow_hadoops_rule(name, size, goal, least, cuts):
    file = SimpleNamespace(path=name, size=size, block_size=1000)
    assert HadoopSplits(TextInput(), goal, least).cuts(None, file) == cuts


def test_submitting_loads_no_arrow():
    code = "import sys, minihadoop.cli.streaming; print({'pyarrow', 'numpy'} & set(sys.modules))"
    assert run(sys.executable, "-c", code).stdout == "set()\n"

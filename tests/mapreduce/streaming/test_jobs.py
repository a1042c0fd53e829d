"""Streaming jobs on a cluster: the rules that the conformance cases leave out."""

import os
import re
import signal
import subprocess
import zlib
from collections import Counter

import psutil
import pytest

from tests.support import ROOT, wait_until

ONE_MAP = "-Dmapreduce.job.maps=1"
LIB = "org.apache.hadoop.mapred.lib"
UPPER = "import sys\nprint(sys.stdin.read().upper(), end='')\n"
SUM = "awk -F '\t' '{ n[$1] += $2 } END { for (k in n) print k FS n[k] }'"


def test_word_count_through_containers_with_many_spills(bench):
    words = [f"w{number * number % 7919}" for number in range(400_000)]
    bench.put("".join(f"{a} {b}\n" for a, b in zip(words[::2], words[1::2], strict=True)))
    scripts = ROOT / "tests/bench/streaming_job"
    lines = bench.stream(
        *("-mapper", f"{scripts}/mapper.py", "-reducer", f"{scripts}/reducer.py"),
        *("-combiner", f"{scripts}/reducer.py", "-numReduceTasks", "2"),
        "-Dmapreduce.map.memory.mb=128",
    )
    assert sorted(lines) == sorted(f"{word}\t{count}" for word, count in Counter(words).items())
    assert "running in uber mode : false" in bench.log


def test_the_log_is_hadoops(bench):
    bench.put("a\nb\nc\nd\n")
    bench.script(
        "m.sh",
        "while read x; do echo reporter:counter:Mine,Lines,2 >&2; done\n"
        "echo reporter:counter:Mine,Bad >&2; echo reporter:status:nearly >&2\n"
        "printf reporter:counter:Mine,Last,-1 >&2\n",
    )
    bench.stream("-files", "m.sh", "-mapper", "m.sh", "-reducer", "m.sh")
    stamp = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} INFO [\w.]+: "
    for message in (
        r"Submitted application application_\d+_\d{4}",
        r"Running job: job_\d+_\d{4}",
        " map 100% reduce 100%",
        r"Job job_\d+_\d{4} completed successfully",
        r"Counters: \d+",
        f"Output directory: {bench.output}",
    ):
        assert re.search(f"{stamp}{message}$", bench.log, re.M), bench.log
    # Two maps share even a small file. The reducer had no input, so its counters are dropped.
    assert "\tMine\n\t\tLast=-2\n\t\tLines=8\n" in bench.log


def test_the_environment_has_old_and_new_names(bench, fs):
    path = bench.put("a\n")
    lines = bench.stream(
        *(ONE_MAP, "-Dmapred.job.name=env", "-Dmapreduce.map.env=A=1,2,B=$PWD/x", "-Da-b=c"),
        *("-cmdenv", "a_b=d=e", "-mapper", "env", "-reducer", "NONE"),
    )
    env = dict(line.removesuffix("\t").partition("=")[::2] for line in lines)
    assert env["map_input_file"] == env["mapreduce_map_input_file"] == fs.uri + path
    assert (env["map_input_start"], env["mapreduce_map_input_length"]) == ("0", "2")
    assert env["mapred_job_name"] == env["mapreduce_job_name"] == "env"
    assert re.fullmatch(r"attempt_\d+_\d+_m_000000_\d+", env["mapred_task_id"])
    assert env["mapred_task_id"].startswith(env["mapreduce_task_id"].replace("task", "attempt"))
    assert (env["mapreduce_task_partition"], env["mapred_reduce_tasks"]) == ("0", "0")
    assert (env["A"], env["B"], env["a_b"]) == ("1,2", env["PWD"] + "/x", "d=e")
    assert env["TMPDIR"] == env["PWD"] + "/tmp"


@pytest.mark.parametrize(
    "name, text, command",
    [
        ("m.py", "#!/no/such/bin/python\n" + UPPER, "m.py"),
        ("m.py", "\N{BYTE ORDER MARK}#!/usr/bin/env python\n" + UPPER, "./m.py"),
        ("src/m.py", UPPER, "src/m.py"),
        ("m.py", UPPER, "/no/such/bin/python3.4 m.py"),
        ("m.sh", "#!/bin/sh -e\r\n\r\ntr a-z A-Z\r\n", "m.sh"),
        ("m.sh", "tr a-z A-Z\r\n", "sh -e m.sh"),
    ],
)
def test_a_script_runs_as_its_author_saved_it(bench, name, text, command):
    bench.put("abc\n")
    bench.script(name, text)
    assert bench.stream(ONE_MAP, "-mapper", command) == ["ABC\t"]
    assert f"{name} was not in -files" in bench.log


def test_a_script_imports_the_modules_sent_with_it(bench, fs, folder):
    bench.put("abc\n")
    bench.script("m.py", "import local, stored\nprint(local.x + stored.x)\n")
    bench.script("local.py", "x = 1\n")
    fs.write_bytes(f"{folder}/lib.py", b"x = 2\n")
    files = f"m.py,local.py,hdfs://{folder}/lib.py#stored.py"
    assert bench.stream(ONE_MAP, "-files", files, "-mapper", "python m.py") == ["3\t"]


@pytest.mark.parametrize(
    "text, message",
    [
        ("#!/usr/bin/env python\nprint 'a'\n", "written in Python 2"),
        ("#!/usr/bin/env python\nxrange(1)\n", "written in Python 2"),
        ("#!/usr/bin/env nosuchperl\n", "needs `nosuchperl`"),
        ("#!/no/such/python2\n", "Install Python 2"),
        ("#!/bin/sh\nnosuchperl\n", "exited with code 127"),
    ],
)
def test_what_no_retry_can_mend_is_named_once(bench, text, message):
    bench.put("a\n")
    bench.script("m", text)
    bench.stream(ONE_MAP, "-mapper", "./m", code=1)
    assert bench.log.count(message) == 1, bench.log
    assert "Failed map tasks=1\n" in bench.log
    assert bench.log.endswith("Job not successful!\nStreaming Command Failed!\n")


def test_a_crash_is_retried_and_shown_with_its_command_and_input(bench, fs):
    path = bench.put("a\n")
    bench.script("m.py", "import sys\nprint('x\\n' * 150_000, file=sys.stderr)\nint(input())\n")
    bench.stream(ONE_MAP, "-Dmapred.map.max.attempts=2", "-mapper", "python3 m.py 'a b'", code=1)
    assert len(re.findall(r"Task Id : attempt_\w+, Status : FAILED", bench.log)) == 2
    assert "The mapper `python3 m.py 'a b'` exited with code 1." in bench.log
    assert f"Its input was {path}" in bench.log
    assert bench.log.count("ValueError: invalid literal for int() with base 10: 'a'") == 1
    assert 'File "m.py", line 3' in bench.log
    assert len(bench.log) < 20_000
    assert not fs.exists(bench.output)


def test_a_reducer_with_no_input_can_still_fail_the_job(bench):
    bench.put("")
    bench.stream("-Dmapred.reduce.max.attempts=1", "-mapper", "cat", "-reducer", "false", code=1)


def test_a_silent_command_is_taken_as_hung_and_one_that_reports_is_not(bench):
    bench.put("a\n")
    bench.script("m.sh", "for i in $(seq 15); do echo on it >&2; sleep 0.2; done; cat\n")
    options = ONE_MAP, "-Dmapreduce.task.timeout=2000", "-Dmapreduce.map.maxattempts=1"
    assert bench.stream(*options, "-mapper", "m.sh") == ["a\t"]
    bench.stream(*options, "-mapper", "sleep 600", code=1)
    assert "no progress" in bench.log


def test_a_command_may_print_much_before_it_reads_and_lines_may_be_long(bench):
    bench.put("x" * 3_000_000 + "\n")
    lines = bench.stream(ONE_MAP, "-mapper", "sh -c 'seq 300000; cat'", "-reducer", "NONE")
    assert lines == [f"{number}\t" for number in range(1, 300_001)] + ["x" * 3_000_000 + "\t"]


def test_a_reducer_may_stop_reading_early(bench):
    bench.put("a\n")
    assert bench.stream(ONE_MAP, "-mapper", "seq 500000", "-reducer", "head -n 2") == [
        "1\t",
        "10\t",
    ]


def test_reduce_separators_and_line_ends_of_the_output(bench):
    bench.put("a\t1,2\r\n")
    lines = bench.stream(
        *("-Dstream.reduce.input.field.separator=,", "-Dstream.reduce.output.field.separator=,"),
        *("-Dstream.num.reduce.output.key.fields=2", "-Dmapred.textoutputformat.separator=->"),
        *("-mapper", "cat", "-reducer", "awk '{ printf \"%s\\r\\nz\\ry\", $0 }'"),
    )
    assert lines == ["a,1->2", "z->", "y->"]


@pytest.mark.parametrize(
    "setting, combiner, expected",
    [
        ("stream.map.output.field.separator=,", SUM, ["a\t3", "b\t0"]),
        ("stream.map.output.field.separator=,", "tr '\t' ,", ["a\t1", "a\t2", "b\t"]),
        ("stream.num.map.output.key.fields=3", "cat", ["a,1\t", "a,2\t", "b\t"]),
    ],
)
def test_a_combiner_keeps_the_mappers_keys(bench, setting, combiner, expected):
    bench.put("a,1\nb\na,2\n")
    assert bench.stream(ONE_MAP, "-D", setting, "-mapper", "cat", "-combiner", combiner) == expected


def test_keys_that_compare_equal_stay_themselves(bench):
    bench.put("b\t2\nc\t10\na\t2\n")
    lines = bench.stream(
        f"-Dmapred.output.key.comparator.class={LIB}.KeyFieldBasedComparator",
        *("-Dmapred.text.key.comparator.options=-k2nr", "-Dstream.num.map.output.key.fields=2"),
        *("-mapper", "cat", "-reducer", "cat"),
    )
    assert lines == ["c\t10\t", "a\t2\t", "b\t2\t"]


def test_identity_classes_and_key_value_input(bench):
    bench.put("b:1\na:2:3\n")
    identity = "-mapper", f"{LIB}.IdentityMapper", "-reducer", f"{LIB}.IdentityReducer"
    assert bench.stream(*identity, "-numReduceTasks", "3") == ["0\tb:1", "4\ta:2:3"]
    key_value = "-inputformat", "KeyValueTextInputFormat", "-Dkey.value.separator.in.input.line=:"
    assert bench.stream(*key_value, *identity) == ["a\t2:3", "b\t1"]
    assert bench.stream(*key_value, "-mapper", "cat", "-Dstream.map.input.ignoreKey=true") == [
        "1\t",
        "2:3\t",
    ]


def test_lazy_output_in_the_default_codec(bench, fs):
    bench.put("a\t1\n")
    bench.lines = lambda: None
    bench.stream(
        "-mapper", "cat", "-numReduceTasks", "3", "-lazyOutput", "-Dmapred.output.compress=true"
    )
    assert bench.names() == ["_SUCCESS", "part-00002.deflate"]
    assert zlib.decompress(fs.read_bytes(f"{bench.output}/part-00002.deflate")) == b"a\t1\n"


def test_a_job_in_the_background_finishes(bench, fs):
    bench.put("a\n")
    bench.stream("-mapper", "cat", "-background")
    wait_until(lambda: fs.exists(f"{bench.output}/_SUCCESS"))
    assert bench.lines() == ["a\t"]


@pytest.mark.parametrize(
    "words, code",
    [
        (["stray"], 1),
        (["-files", "gone.py"], 2),
        (["-Dmapreduce.job.reduces=-1"], 3),
        (["-input", "/no/such/*"], 5),
        (["-fs", "file:///"], 5),
    ],
)
def test_exit_codes(bench, fs, words, code):
    bench.put("a\n")
    bench.stream("-mapper", "cat", *words, code=code)
    assert bench.log.endswith("Streaming Command Failed!\n")
    assert not fs.exists(bench.output)


def test_a_script_finds_the_commands_that_its_submitter_does(bench, cluster, monkeypatch):
    path = bench.put("stored\n")
    monkeypatch.setenv("PATH", cluster.env["PATH"])
    assert bench.stream(ONE_MAP, "-mapper", f"hadoop fs -cat {path}") == ["stored\t"]


def test_a_folder_with_no_files_gives_an_empty_part(bench, fs):
    fs.mkdir(bench.input)
    assert bench.stream("-mapper", "cat", "-reducer", "wc -l") == []
    assert bench.names() == ["_SUCCESS", "part-00000"]


def test_options_may_hold_bytes_that_are_not_utf8(bench):
    bench.put(b"b\xfe1\na;2\n")
    thorn = os.fsdecode(b"\xfe")
    separator = f"-Dstream.map.output.field.separator={thorn}"
    mapper = f"env LC_ALL=C tr ; {thorn}"
    assert bench.stream(separator, "-mapper", mapper) == ["a\t2", "b\t1"]


def test_ctrl_c_kills_the_job_and_its_command(bench, cluster, fs, tmp_path):
    bench.put("a\n")
    mapper = f"sh -c 'echo $$ > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/pid; exec sleep 600'"
    words = ["-input", bench.input, "-output", bench.new_output(), ONE_MAP, "-mapper", mapper]
    options = {"env": cluster.env, "stderr": subprocess.PIPE}
    with subprocess.Popen(["mapred", "streaming", *words], **options) as client:
        assert any(b"Running job" in line for line in client.stderr)
        wait_until((tmp_path / "pid").exists)
        command = psutil.Process(int((tmp_path / "pid").read_text()))
        client.send_signal(signal.SIGINT)
        client.communicate()
    assert client.returncode == 6
    wait_until(lambda: not command.is_running())
    assert not fs.exists(bench.output)

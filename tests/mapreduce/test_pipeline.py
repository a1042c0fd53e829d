import signal
import subprocess
import sys
import time

import pytest

from minihadoop import Input, InvalidJob, Job, JobFailed, Pipeline, task_context
from minihadoop.yarn.client import YarnClient
from tests.support import wait_until


def appending(mark, **options):
    return Job(lambda _, line: [(line + mark, None)], **options)


def states(name):
    with YarnClient() as yarn:
        return [each.state for each in yarn.applications() if each.name == name]


def is_gone(fs, temporary):
    return not fs.exists(temporary.rpartition("/")[0])


@pytest.mark.parametrize("inline", [False, True])
def test_the_order_comes_from_the_paths(bench, inline):
    bench.put("x\n")
    fs, folder, pipeline = bench.fs, bench.folder, Pipeline()

    def with_side_file(_, line):
        with open("side") as side:
            yield line, side.read().strip()

    last = Job(with_side_file, files=[f"hdfs://{folder}/kept/c/part-r-00000#side"], name="last")
    pipeline.add(last, f"{folder}/kept/[ab]", bench.new_output())
    between = pipeline.add(appending("1"), bench.input)
    pipeline.add(appending("a"), [Input(f"{between}/part-*")], f"{folder}/kept/a")
    pipeline.add(appending("b"), f"{between},{bench.input}", f"hdfs://{folder}/kept/b/")
    pipeline.add(appending("c"), f"{folder}/kept/a", f"{folder}/kept/c")
    results = pipeline.run(inline=inline)
    assert bench.lines() == ["x1a\tx1ac", "x1b\tx1ac", "xb\tx1ac"]
    assert [results[0].name, results[1].output] == ["last", between]
    assert is_gone(fs, between) and fs.exists(f"{folder}/kept/a/_SUCCESS")


def test_independent_jobs_run_together_and_what_is_used_up_goes(bench):
    bench.put("x\n")
    folder, pipeline = bench.folder, Pipeline()

    def meeting(mine, other):
        def mapper(_, line):
            fs = task_context().fs
            fs.write_bytes(f"{folder}/{mine}", b"")
            while not fs.exists(f"{folder}/{other}"):
                time.sleep(0.01)
            yield mine, None

        return Job(mapper)

    sides = [pipeline.add(meeting(*names), bench.input) for names in ("ab", "ba")]
    both = pipeline.add(appending(""), sides)
    look = Job(lambda _, line: [(line, any(map(task_context().fs.exists, sides)))])
    pipeline.add(look, both, bench.new_output())
    pipeline.run()
    assert bench.lines() == ["a\tFalse", "b\tFalse"]


def test_a_failure_kills_the_rest(bench):
    bench.put("x\n")
    pipeline = Pipeline()
    slow = pipeline.add(Job(lambda _, line: time.sleep(600), name=bench.folder), bench.input)
    bad = pipeline.add(Job(lambda _, line: 1 / 0, tuning={"max_attempts": 1}), bench.input)
    pipeline.add(Job(), [slow, bad], bench.new_output())
    with pytest.raises(JobFailed, match="ZeroDivisionError"):
        pipeline.run()
    assert states(bench.folder) == ["KILLED"]
    assert is_gone(bench.fs, slow) and not bench.fs.exists(bench.output)


def test_ctrl_c_kills_every_job(bench, cluster, tmp_path):
    bench.put("x\n")
    (tmp_path / "both.py").write_text(f"""
import time
from minihadoop import Job, Pipeline
pipeline, job = Pipeline(), Job(lambda _, line: time.sleep(600), name={bench.folder!r})
sides = [pipeline.add(job, {bench.input!r}) for _ in range(2)]
pipeline.add(job, sides, {bench.new_output()!r})
print(sides[0], flush=True)
pipeline.run()
""")
    with subprocess.Popen(
        [sys.executable, tmp_path / "both.py"],
        env=cluster.env,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as script:
        between = script.stdout.readline().strip()
        wait_until(lambda: len(states(bench.folder)) == 2)
        script.send_signal(signal.SIGINT)
    assert states(bench.folder) == ["KILLED", "KILLED"]
    assert is_gone(bench.fs, between)


@pytest.mark.parametrize(
    ("stages", "error", "message"),
    [
        ([("a", "b"), ("b", "a")], InvalidJob, "no job can start"),
        ([("in", "a"), ("in", "a/inner")], InvalidJob, "Two jobs write into"),
        ([("in", None)], InvalidJob, "Job 2 of the pipeline has no output"),
        ([("typo", "a")], FileNotFoundError, "typo does not exist"),
        ([("first", "in")], FileExistsError, "already exists"),
    ],
)
def test_mistakes_are_found_before_any_job_starts(bench, stages, error, message):
    bench.put("x\n")
    pipeline, job = Pipeline(), Job(name=bench.folder)
    for input, output in [("in", "first"), *stages]:
        pipeline.add(job, f"{bench.folder}/{input}", output and f"{bench.folder}/{output}")
    with pytest.raises(error, match=message):
        pipeline.run()
    assert states(bench.folder) == []


def test_a_terminal_is_told_of_each_job(bench, capsys, monkeypatch):
    bench.put("x\n")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    pipeline = Pipeline()
    between = pipeline.add(appending("", name="[/first]"), bench.input)
    pipeline.add(appending("", name="second"), between, bench.new_output())
    results, shown = pipeline.run(), capsys.readouterr().err
    assert all(f"{each.id} ({each.name}) succeeded in" in shown for each in results)

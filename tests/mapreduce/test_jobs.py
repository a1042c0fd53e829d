import ast
import gzip
import sys
import tarfile
import threading
from collections import namedtuple

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from minihadoop import (
    Input,
    InvalidJob,
    Job,
    JobFailed,
    Mapper,
    Reducer,
    batch,
    steps,
    task_context,
)
from minihadoop.common.errors import MiniHadoopError
from minihadoop.mapreduce.client.specs import STAGING_ROOT
from minihadoop.mapreduce.formats import TextOutput
from tests.support import run, wait_until

IN_CONTAINERS = {"uber_max_size": 0}
TINY_BUFFERS = {"sort_buffer_size": 2000, "merge_width": 3}


def tokenize(offset, line):
    for word in line.split():
        yield word, 1


def total(word, counts):
    yield word, sum(counts)


@pytest.mark.parametrize("tuning", [{}, IN_CONTAINERS])
def test_word_count(bench, tuning):
    bench.put("to be or\nnot to be\n")
    bench.run(Job(mapper=tokenize, combiner=total, reducer=total, reducers=2, tuning=tuning))
    assert bench.names() == ["_SUCCESS", "part-r-00000", "part-r-00001"]
    assert sorted(bench.lines()) == ["be\t2", "not\t1", "or\t1", "to\t2"]
    counters = bench.result.counters
    names = [
        "Map input records",
        "MAP_OUTPUT_RECORDS",
        "COMBINE_OUTPUT_RECORDS",
        "REDUCE_INPUT_GROUPS",
    ]
    assert [counters[name] for name in names] == [2, 6, 4, 4]
    assert "\t\tData-local map tasks=1\n" in str(counters)


def test_a_batch_job(bench):
    @batch
    def by_length(offsets, lines):
        return pc.utf8_length(lines), lines

    @batch
    def tally(lengths, groups):
        return lengths, pc.list_value_length(groups)

    bench.put("a\n" * 500 + "bb\nccc\n" * 3 + "dddd\n" * 200)
    job = Job(by_length, tally, tuning=TINY_BUFFERS)
    assert bench.run(job, inline=True) == ["1\t500", "2\t3", "3\t3", "4\t200"]


def test_a_map_only_job_keeps_the_order_of_its_input(bench):
    bench.put("b\na\n")
    assert bench.run(Job(reducers=0)) == ["0\tb", "2\ta"]
    assert bench.names() == ["_SUCCESS", "part-m-00000"]


def test_an_empty_folder_gives_empty_parts(bench):
    bench.fs.mkdir(bench.input)
    assert bench.run(Job(tokenize, total, reducers=2, total_order=True)) == []
    assert len(bench.parts()) == 2


def test_classes_chains_counters_settings_and_named_outputs(bench):
    class Clean(Mapper):
        def setup(self):
            self.banned, self.seen = self.context.settings["banned"], 0

        def map(self, word, one):
            self.seen += 1
            if word in self.banned:
                self.context.count("words", "banned")
                self.context.write("banned", word, self.context.input_file[-5:])
            else:
                yield word, one

        def cleanup(self):
            yield "seen", self.seen

    class Shout(Reducer):
        def reduce(self, word, counts):
            yield word.upper(), sum(counts)

    bench.put("a the b the\n")
    lines = bench.run(Job([tokenize, Clean], Shout(), settings={"banned": {"the"}}))
    assert lines == ["A\t1", "B\t1", "SEEN\t4"]
    assert bench.lines("banned-m-") == ["the\ta.txt"] * 2
    assert bench.result.counters["words", "banned"] == 2


def test_a_join_with_secondary_sort(bench):
    def side(tag):
        return lambda offset, line: [((line.split()[0], tag, offset), line.split()[1])]

    def join(key, values):
        yield next(values), list(values)

    users = bench.put("".join(f"u{n} name{n}\n" for n in range(5)), "users")
    orders = bench.put("".join(f"u{n % 5} {n}\n" for n in range(200)), "orders")
    job = Job(
        reducer=join,
        reducers=3,
        group_key=lambda key: key[0],
        sort_key=lambda key: (key[1], -key[2]),
        tuning=TINY_BUFFERS,
    )
    lines = bench.run(job, [Input(orders, side(1)), Input(users, side(0))])
    assert sorted(lines) == [f"name{n}\t{list(map(str, range(195 + n, -1, -5)))}" for n in range(5)]


def test_keys_that_tie_in_a_custom_order_stay_apart(bench):
    bench.put("bb a cc bb a cc bb\n")
    job = Job(tokenize, total, sort_key=lambda word: -len(word))
    assert bench.run(job, inline=True) == ["bb\t3", "cc\t2", "a\t2"]


def test_a_custom_partitioner(bench):
    bench.put("a bb cc d\n")
    bench.run(
        Job(tokenize, len, reducers=2, partitioner=lambda word, n: len(word) % n), inline=True
    )
    assert bench.parts() == [["bb\t1", "cc\t1"], ["a\t1", "d\t1"]]


def test_strings_hash_alike_in_every_container(bench):
    bench.put("word\n")
    expected = run(sys.executable, "-c", "print(hash('word'))", env={"PYTHONHASHSEED": "0"}).stdout
    assert bench.run(Job(lambda offset, line: [(hash(line), None)])) == expected.split()


def test_undecodable_bytes_may_reach_names_and_counters(bench):
    bench.put(b"\xfe\n")
    job = Job(lambda offset, line: task_context().count(line, line), name="\udcfe")
    bench.run(job)
    assert (bench.result.name, bench.result.counters["\\udcfe", "\\udcfe"]) == ("\\udcfe", 1)


def test_keys_that_are_equal_in_python_are_one_key(bench):
    for name in "012":
        bench.put(name, name)
    job = Job(lambda offset, line: [([1, 1.0, True][int(line)], 1)], total, reducers=4)
    assert bench.run(job, inline=True) == ["1\t3"]


def test_a_value_is_taken_as_it_was_when_yielded(bench):
    def prefixes(offset, line):
        seen = []
        for word in line.split():
            seen.append(word)
            yield word, seen

    bench.put("a b\n")
    assert bench.run(Job(prefixes), inline=True) == ["a\t['a']", "b\t['a', 'b']"]


def test_values_of_a_class_defined_on_the_spot(bench):
    Point = namedtuple("Point", "x y")
    bench.put("ab\n")
    job = Job(
        lambda offset, line: [(0, Point(*line))],
        lambda key, points: [(point.y, isinstance(point, Point)) for point in points],
        tuning=IN_CONTAINERS,
    )
    assert bench.run(job) == ["b\tTrue"]


def test_a_reducer_may_leave_values_unread(bench):
    bench.put("hot\n" * 300 + "mild\n")
    job = Job(tokenize, lambda word, ones: [(word, next(ones))], tuning=TINY_BUFFERS)
    assert bench.run(job, inline=True) == ["hot\t1", "mild\t1"]


@pytest.mark.parametrize("inline", [False, True])
def test_side_files_and_archives(bench, tmp_path, inline):
    def look(offset, line):
        for name in ("stop.txt", "remote", "pack/stop.txt"):
            with open(name) as file:
                yield name, file.read()

    (tmp_path / "stop.txt").write_text("the")
    with tarfile.open(tmp_path / "pack.tgz", "w:gz") as archive:
        archive.add(tmp_path / "stop.txt", "stop.txt")
    remote = bench.put("far")
    job = Job(
        look,
        files=[tmp_path / "stop.txt", f"hdfs://{remote}#remote"],
        archives=f"{tmp_path}/pack.tgz#pack",
    )
    assert bench.run(job, inline=inline) == ["pack/stop.txt\tthe", "remote\tfar", "stop.txt\tthe"]
    if not inline:
        wait_until(lambda: not bench.fs.listdir(f"{STAGING_ROOT}/{bench.fs.user}"))


def test_a_large_closure_travels_through_hdfs(bench):
    table = {number: str(number) for number in range(100_000)}
    bench.put("99999\n")
    job = Job(lambda offset, line: [(table[int(line)], None)], tuning=IN_CONTAINERS)
    assert bench.run(job) == ["99999"]


def test_many_small_files_share_tasks(bench):
    bench.fs.write_many({f"{bench.input}/{n:03d}": b"x\n" for n in range(150)})
    job = Job(lambda offset, line: [(task_context().input_file[-3:], None)])
    assert bench.run(job) == [f"{n:03d}" for n in range(150)]
    assert bench.result.maps <= 12


def test_compressed_input_and_output(bench):
    bench.put(gzip.compress(b"a b\n") + gzip.compress(b"a\n"), "in.gz", block_size=16)
    job = Job(tokenize, sum, output_format=TextOutput(",", compression="gzip"))
    result = job.run(bench.input, bench.new_output(), inline=True)
    assert gzip.decompress(bench.fs.read_bytes(f"{result.output}/part-r-00000.gz")) == b"a,2\nb,1\n"


def test_pandas_is_loaded_only_by_steps_that_use_it(bench):
    @batch
    def step(offsets, lines):
        import sys

        loaded = "pandas" in sys.modules
        import pandas

        return pa.table(pandas.DataFrame({"line": lines.to_pylist()}))["line"], loaded

    bench.put("x\n")
    assert bench.run(Job(step)) == ["x\tFalse"]


def test_maps_run_beside_their_blocks(bench, cluster):
    def where(offset, line):
        import os

        from minihadoop.yarn.client import this_container

        context = task_context()
        yield context.input_start, (this_container().node, os.getpid())

    path = bench.put((b"x" * 255 + b"\n") * 4 * 36, block_size=1024, replication=1)
    holders = {block.offset: block.nodes for block in bench.fs.block_locations(path)}
    rows = (line.split("\t") for line in bench.run(Job(where)))
    ran = {int(start): ast.literal_eval(place) for start, place in rows}
    local = sum(node in holders[start] for start, (node, _) in ran.items())
    assert (len(ran), len({nodes[0] for nodes in holders.values()})) == (36, 3)
    assert local >= 0.95 * 36
    assert bench.result.counters["DATA_LOCAL_MAPS"] == local
    assert len({pid for _, pid in ran.values()}) < 18, "containers are reused"


class TestBadInput:
    def test_a_missing_input(self, bench):
        with pytest.raises(FileNotFoundError, match=f"Input path {bench.input} does not exist"):
            bench.run(Job())
        assert not bench.fs.exists(bench.output)

    def test_an_output_that_exists(self, bench):
        path = bench.put("x")
        with pytest.raises(FileExistsError, match=f"hdfs dfs -rm -r {bench.input}"):
            Job().run(path, bench.input)
        assert bench.fs.read_bytes(path) == b"x"

    def test_a_task_that_no_node_can_hold(self, bench):
        bench.put("x")
        with pytest.raises(MiniHadoopError, match="10000000 MB"):
            bench.run(Job(memory_mb=10_000_000))
        assert not bench.fs.exists(bench.output)

    def test_an_unpicklable_function(self, bench):
        lock = threading.Lock()

        def guarded(key, values):
            with lock:
                yield key, 1

        bench.put("x")
        with pytest.raises(InvalidJob, match=r"reducer `guarded` cannot be sent.*lock"):
            bench.run(Job(tokenize, guarded))

    def test_an_exception_shows_the_users_traceback_and_the_record(self, bench):
        def parse(offset, line):
            yield int(line), 1

        path = bench.put("1\n22\nthree\n")
        with pytest.raises(JobFailed) as caught:
            bench.run(Job(parse))
        message = str(caught.value)
        assert "failed 4 times" in message
        assert "yield int(line), 1\n" in message
        assert message.endswith(f"'three'\nInput: {path}, at offset 5")
        assert "minihadoop/mapreduce" not in message
        assert not bench.fs.exists(bench.output), "so that the job can be run again as it is"

    def test_inline_raises_the_original_exception(self, bench):
        bench.put("x")
        with pytest.raises(ZeroDivisionError):
            bench.run(Job(lambda offset, line: [(1 / offset, 1)]), inline=True)

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"mapper": lambda offset, line: (line, 1)}, "must yield .key, value. pairs"),
            ({"mapper": lambda offset, line: [(1, 2, 3)]}, "must yield .key, value. pairs"),
            ({"mapper": lambda offset, line: [([line], 1)]}, "Use a tuple"),
            ({"mapper": batch(lambda offsets, lines: lines)}, "a pair of arrays"),
            ({"mapper": batch(lambda offsets, lines: (lines, [1, 2]))}, "1 keys but 2 values"),
            ({"partitioner": lambda key, n: n, "reducers": 2}, "from 0 to 1"),
            ({"mapper": lambda offset, line: task_context().write("../x", 1, 1)}, "cannot name"),
        ],
    )
    def test_a_misshapen_step_is_named_once(self, bench, options, message):
        bench.put("x")
        with pytest.raises(JobFailed, match=message) as caught:
            bench.run(Job(**options))
        assert "times" not in str(caught.value)

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"reducer": steps.sum, "reducers": 0}, "reducer would be ignored"),
            ({"reducers": -1}, "from 0 to"),
            ({"mapper": "m.py"}, "must be a function"),
            ({"input_format": "txt"}, "Did you mean `text`"),
        ],
    )
    def test_a_job_that_cannot_work_is_refused_when_made(self, options, message):
        with pytest.raises(InvalidJob, match=message):
            Job(**options)


def test_a_value_that_only_looks_like_the_usual_one_keeps_its_type(bench):
    values = [1] * 200 + [True, 1.0, 1, None, None] + [1] * 900 + [[1]] + [1.0] * 9000

    def each_value(offset, line):
        return ((index, value) for index, value in enumerate(values))

    bench.put("go")
    lines = bench.run(Job(each_value, lambda key, found: [(None, repr(*found))]), inline=True)
    assert lines == list(map(repr, values))

"""`hadoop jar`: which jar is meant, and the programs of the examples jar."""

import zlib

import pytest

from minihadoop.cli.jar import run_jar
from minihadoop.examples import terasort
from tests.support import minihadoop

EXAMPLES = "/opt/hadoop/share/hadoop/mapreduce/hadoop-mapreduce-examples-3.3.6.jar"


def example(*words):
    assert run_jar([EXAMPLES, *words]) == 0


def names(fs, folder):
    return [file.name for file in fs.listdir(folder)]


@pytest.mark.parametrize("launcher", [("hadoop", "jar"), ("yarn", "jar")])
def test_another_jar_is_refused(launcher):
    done = minihadoop(*launcher, "wc.jar", "WordCount", "in", "out", check=False)
    assert done.returncode == 255
    assert "Cannot run wc.jar: minihadoop has no Java" in done.stderr


@pytest.mark.parametrize(
    "launcher",
    [
        ("mapred", "streaming"),
        ("yarn", "jar", "/no/such/hadoop-streaming*.jar"),
        ("hadoop", "jar", "hadoop-streaming-3.jar", "hadoop-streaming-3-sources.jar"),
    ],
)
def test_every_launcher_reaches_streaming(launcher):
    assert minihadoop(*launcher, "-help").stdout.startswith("Usage: mapred streaming")


@pytest.mark.parametrize(
    "words, code", [([], 255), (["sudoku"], 255), (["pi", "1"], 2), (["teragen", "x", "y"], 2)]
)
def test_a_wrong_program_or_argument_shows_the_usage(words, code, capsys):
    assert run_jar([EXAMPLES, *words]) == code
    assert ("Usage" if code == 2 else "Valid program names") in "".join(capsys.readouterr())


def test_wordcount_and_grep(fs, folder):
    fs.write_bytes(f"{folder}/a", b"dfs.a x\ndfs.b dfs.b\n")
    fs.write_bytes(f"{folder}/b", b"x\n")
    inputs = f"{folder}/a", f"{folder}/b"
    example("wordcount", "-Dmapred.textoutputformat.separator==", *inputs, f"{folder}/words")
    assert fs.read_bytes(f"{folder}/words/part-r-00000") == b"dfs.a=1\ndfs.b=2\nx=2\n"
    assert run_jar([EXAMPLES, "wordcount", *inputs, f"{folder}/words"]) == 255
    example("grep", inputs[0], f"{folder}/found", "dfs[a-z.]+")
    assert fs.read_bytes(f"{folder}/found/part-r-00000") == b"2\tdfs.b\n1\tdfs.a\n"


@pytest.mark.parametrize(
    "maps, samples, estimate",
    [("2", "10", "3.8"), ("10", "100", "3.148"), ("16", "1000", "3.1425")],
)
def test_pi_is_hadoops_estimate(cluster, capsys, maps, samples, estimate):
    example("pi", maps, samples)
    assert capsys.readouterr().out.endswith(f"Estimated value of Pi is {estimate:0<22}\n")


def plain_records(count):
    state = 0
    for row in range(count):
        state = (
            state * 0x2360ED051FC65DA44385DF649FCCF645 + 0x4A696D47726179524950202020202001
        ) % 2**128
        filler = "".join(4 * digit for digit in f"{state:032X}"[20:])
        yield state.to_bytes(16)[
            :10
        ] + f"\0\x11{row:032X}\x88\x99\xaa\xbb{filler}\xcc\xdd\xee\xff".encode("latin-1")


def test_teragen_terasort_and_teravalidate(fs, folder, capsys):
    def contents(name):
        return [
            fs.read_bytes(f"{folder}/{name}/{each}") for each in names(fs, f"{folder}/{name}")[1:]
        ]

    records = list(plain_records(25_000))
    checksum = sum(map(zlib.crc32, records))
    example("teragen", "25k", f"{folder}/in")
    assert names(fs, f"{folder}/in") == ["_SUCCESS", "part-m-00000", "part-m-00001"]
    assert b"".join(contents("in")) == b"".join(records)
    assert f"CHECKSUM={checksum}\n" in capsys.readouterr().err

    example("terasort", "-D", "mapreduce.job.reduces=3", f"{folder}/in", f"{folder}/sorted")
    assert b"".join(contents("sorted")) == b"".join(sorted(records))
    assert min(map(len, contents("sorted"))) > 600_000
    example("teravalidate", f"{folder}/sorted", f"{folder}/report")
    assert contents("report") == [b"checksum\t%x\n" % checksum]


def test_records_are_read_once_wherever_a_block_ends(fs, folder):
    records = list(plain_records(3000))
    fs.write_bytes(f"{folder}/in", b"".join(records), block_size=1 << 16)
    assert terasort.sort_job().run(f"{folder}/in", f"{folder}/out").maps > 1
    assert fs.read_bytes(f"{folder}/out/part-r-00000") == b"".join(sorted(records))


def test_teravalidate_reports_disorder(fs, folder):
    a, b, c = (bytes([byte]) + bytes(99) for byte in (1, 2, 255))
    fs.write_bytes(f"{folder}/in/part-0", a + c + b)
    fs.write_bytes(f"{folder}/in/part-1", a)
    example("teravalidate", f"{folder}/in", f"{folder}/report")
    zeros = " 00" * 9
    assert fs.read_bytes(f"{folder}/report/part-r-00000").decode().splitlines()[1:] == [
        f"error\tmisorder in part-0 between ff{zeros} and 02{zeros}",
        "error\tbad key partitioning:",
        f"  file part-0:end key 02{zeros}",
        f"  file part-1:begin key 01{zeros}",
    ]

"""All that is settled before any Java starts."""

import random
import stat

import pytest

from minihadoop.apps.spark import arguments, installation, properties
from minihadoop.apps.spark.sizing import MASTER, size_workers
from minihadoop.common.errors import InvalidRequest
from minihadoop.yarn.client import Resources

NODES = {f"node{n}": Resources(8, 16_384) for n in (1, 2, 3, 4)}


@pytest.fixture(autouse=True)
def no_defaults(monkeypatch):
    monkeypatch.delenv("SPARK_CONF_DIR", raising=False)


def test_any_text_survives_a_properties_file(tmp_path):
    dice = random.Random(0)
    texts = ["".join(dice.choices("a =:#!\\\n\r\tué😀", k=dice.randint(1, 9))) for _ in range(400)]
    written = dict(zip(texts[::2], texts[1::2], strict=True))
    properties.write(tmp_path / "file", written)
    assert properties.read(tmp_path / "file") == written
    assert stat.S_IMODE((tmp_path / "file").stat().st_mode) == 0o600


def test_properties_are_read_as_people_save_them(tmp_path):
    text = "\ufeffa 1 \r\n\r\n# no\\\r\n b = x=y\r\nc:one, \\\r\n   two\r\nd"
    (tmp_path / "file").write_bytes(text.encode())
    assert properties.read(tmp_path / "file") == {"a": "1", "b": "x=y", "c": "one, two", "d": ""}


def test_options_beat_conf_which_beats_the_file(tmp_path):
    (file := tmp_path / "file").write_text("spark.executor.cores 1\na 1\nb 1")
    words = f"--executor-cores=3 -c spark.executor.cores=2 --conf=a=2 --properties-file {file}"
    rest = ["-v", "--jars", "x.jar", "hdfs:///app.py", "--conf", "--help"]
    given = arguments.parse("spark-submit", [*words.split(), *rest])
    assert given == ({"spark.executor.cores": "3", "a": "2", "b": "1"}, rest, "app.py", True)


@pytest.mark.parametrize(
    ("words", "message"),
    [([], "Name the program"), (["--queue"], "needs a value"), (["-c", "a"], "KEY=VALUE")],
)
def test_bad_command_lines_are_explained(words, message):
    with pytest.raises(InvalidRequest, match=message):
        arguments.parse("spark-submit", words)


def test_workers_keep_to_the_queues_share():
    whole, quarter = size_workers(NODES, 1, 1, {}), size_workers(NODES, 0.25, 1, {})
    assert (whole.count, whole.resources.cores) == (4, 8)
    assert (quarter.count, quarter.resources.cores) == (4, 2)
    assert size_workers(NODES, 0.25, 0.5, {"spark.executor.cores": "8"}).count == 2


def test_default_workers_fit_beside_the_master():
    dice = random.Random(0)
    for _ in range(300):
        node = Resources(dice.randint(1, 64), int(1824 * 2 ** dice.uniform(0, 7)))
        workers = size_workers({"a": node, "b": node}, 1, 1, {})
        assert workers.count == 2 and (workers.resources + MASTER).fits_in(node)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("memory", "20g", "largest node has 16384 MB"),
        ("memory", "100m", "needs 480m"),
        ("memory", "lots", "a size such as"),
        ("cores", "-1", "whole number"),
    ],
)
def test_impossible_sizes_are_explained(key, value, message):
    with pytest.raises(InvalidRequest, match=message):
        size_workers(NODES, 1, 1, {f"spark.executor.{key}": value})


def test_what_is_missing_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(installation, "find_spec", lambda name: None)
    with pytest.raises(installation.SparkError, match=r"pip install 'minihadoop\[spark\]'"):
        installation.spark_home()

    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(installation.SparkError, match=r"has none\. Install Java 17"):
        installation.java_home()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/java").touch(0o755)
    (tmp_path / "release").write_text('JAVA_VERSION="1.8.0_402"')
    with pytest.raises(installation.SparkError, match="is Java 8"):
        installation.java_home()

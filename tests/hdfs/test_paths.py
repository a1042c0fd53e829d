import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minihadoop.common.config import Config
from minihadoop.common.config.hdfs import HdfsConfig
from minihadoop.hdfs import paths
from minihadoop.hdfs.client import uris
from minihadoop.hdfs.errors import InvalidPath

CONFIG = Config(namenode="127.0.0.1:18020", hdfs=HdfsConfig(aliases=("hdfs://Master:9000/",)))


@given(st.text("/.a:\0\né", max_size=8))
@settings(derandomize=True, database=None, max_examples=300)
def test_split_accepts_exactly_the_normal_paths(path):
    names = path.split("/")[1:] if path != "/" else []
    sound = all(name not in ("", ".", "..") and not {":", "\0"} & set(name) for name in names)
    if path.startswith("/") and sound:
        assert paths.split(path) == names
    else:
        with pytest.raises(InvalidPath):
            paths.split(path)


@pytest.mark.parametrize(
    ("longest", "more"),
    [("/" + "é" * 127 + "a", "a"), ("/a" * 1000, "/a"), ("/abcdefghi" * 800, "j")],
)
def test_limits(longest, more):
    paths.split(longest)
    with pytest.raises(InvalidPath, match="may"):
        paths.split(longest + more)


@pytest.mark.parametrize(
    ("given_path", "path"),
    [
        (".", "/user/ann"),
        ("a//b/./c/", "/user/ann/a/b/c"),
        ("../bob", "/user/bob"),
        ("hdfs:///a%20b?c#d", "/a%20b?c#d"),
        ("hdfs:/a", "/a"),
        ("HDFS://localhost:18020", "/"),
        ("hdfs://localhost/a", "/a"),
        ("hdfs://master:9000/a", "/a"),
        ("minihadoop:///a", "/a"),
    ],
)
def test_resolve(given_path, path):
    assert uris.resolve(CONFIG, "/user/ann", given_path) == path


@pytest.mark.parametrize(
    ("given_path", "message"),
    [
        ("", "empty"),
        ("/a/../..", "above the root"),
        ("/\udcff", "UTF-8"),
        ("file:///a", "Wrong FS"),
        ("hdfs://localhost:9000/a", r"expected: hdfs://127\.0\.0\.1:8020.*hdfs\.aliases"),
    ],
)
def test_resolve_refuses(given_path, message):
    with pytest.raises(InvalidPath, match=message):
        uris.resolve(CONFIG, "/user/ann", given_path)

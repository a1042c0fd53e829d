import fnmatch
import random

import pytest

from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs.client.glob import escape, expand_braces, glob, name_pattern, split_paths


@pytest.mark.parametrize(
    ("pattern", "fitting", "others"),
    [
        ("part-*", ["part-", "part-00000", "part-\n"], ["part", "_part-1"]),
        ("?1", ["a1", "é1"], ["1", "ab1"]),
        ("[a-c]x", ["bx"], ["dx", "-x"]),
        ("[^a]*", ["b", "^"], ["ab"]),
        ("[!a]*", ["b"], ["ab"]),
        (r"[\]\-]", ["]", "-"], ["\\"]),
        ("{a,b{1,22},}x", ["ax", "b1x", "b22x", "x"], ["bx", "b2x"]),
        (r"\*\{a\}", ["*{a}"], ["x{a}"]),
        ("a.b+(c)|$^", ["a.b+(c)|$^"], ["axbbc"]),
        ("a,b}", ["a,b}"], ["a"]),
    ],
)
def test_patterns(pattern, fitting, others):
    assert [name for name in fitting + others if name_pattern(pattern).fullmatch(name)] == fitting


def test_agrees_with_fnmatch_on_their_common_syntax():
    chance = random.Random(1)
    for _ in range(2000):
        pattern = "".join(
            chance.choices(["a", "b", "*", "?", "[ab]", "[!a]"], k=chance.randint(1, 6))
        )
        name = "".join(chance.choices("abc", k=chance.randint(0, 7)))
        assert bool(name_pattern(pattern).fullmatch(name)) == fnmatch.fnmatchcase(name, pattern)


def test_an_escaped_name_matches_itself_and_is_one_path():
    chance = random.Random(2)
    for _ in range(500):
        name = "".join(chance.choices(r"a*?[]{},\^!-", k=chance.randint(1, 8)))
        assert name_pattern(escape(name)).fullmatch(name)
        assert not name_pattern(escape(name)).fullmatch(name + "a")
        assert split_paths(escape(name)) == [escape(name)]


def test_many_stars_do_not_backtrack_for_ever():
    assert not name_pattern("*a" * 60 + "b").fullmatch("a" * 255)


@pytest.mark.parametrize("pattern", ["a[b", "{a,b", "[z-a]", "{a,b}" * 20])
def test_illegal_patterns_are_refused(pattern):
    with pytest.raises(InvalidRequest, match="Illegal file pattern"):
        name_pattern(pattern)


def test_braces_and_commas():
    assert expand_braces("/{a/b,c}/{1,2}") == ["/a/b/1", "/a/b/2", "/c/1", "/c/2"]
    assert split_paths("/a,/{b,c{1,2}}/d,,/e") == ["/a", "/{b,c{1,2}}/d", "/e"]


def test_glob_walks_the_cluster(fs, folder):
    fs.write_many({f"{folder}/{name}": b"x" for name in ("a/1", "a/2", "b/1", "c", "d[1]")})

    def found(pattern):
        return [status.path.removeprefix(folder) for status in glob(fs, folder + pattern)]

    assert found("/*/1") == ["/a/1", "/b/1"]
    assert found("/*/*") == ["/a/1", "/a/2", "/b/1"]
    assert found("/{c,a/2,a/?}") == ["/a/1", "/a/2", "/c"]
    assert found(r"/d\[1\]") == ["/d[1]"]
    assert found("/c/*") == found("/c/x") == found("/none/*") == found("/none") == []
    assert [status.path for status in glob(fs, f"hdfs://{folder}/?/2")] == [f"{folder}/a/2"]
    for pattern in ("/c", "/a/*"):
        assert all(status.blocks for status in glob(fs, folder + pattern, locations=True))


def test_a_plain_start_narrows_the_listing_and_loses_no_match(fs, folder):
    names = ["a", "a\\", "ab", "ab/ab", "abc/b", "b/ab", "é", *(f"n{n:04}" for n in range(2100))]
    fs.write_many({f"{folder}/{name}": b"" for name in names if name != "ab"})
    everything = sorted(status.path.removeprefix(f"{folder}/") for status in fs.walk(folder))
    for pattern in ("a*", "ab*", "ab*/*", "ab/a*", "*/ab", "é*", "z*", "n*", "n1*", "n20[01]?"):
        expected = [
            f"{folder}/{name}"
            for name in everything
            if name.count("/") == pattern.count("/") and fnmatch.fnmatchcase(name, pattern)
        ]
        assert [status.path for status in glob(fs, f"{folder}/{pattern}")] == expected
    assert [status.name for status in glob(fs, folder + "/{abc,b}*")] == ["abc", "b"]
    page = fs.scandir(folder, prefix="ab", start_after="ab")
    assert [status.name for status in page] == ["abc"]


def test_only_a_match_need_be_readable(fs, folder):
    fs.write_many({f"{folder}/open.txt": b"x", f"{folder}/secret": b"y"})
    fs.chmod(f"{folder}/secret", 0o600)
    eve = fs.as_user("eve")
    assert [len(s.blocks) for s in glob(eve, f"{folder}/*.txt", locations=True)] == [1]
    with pytest.raises(PermissionError):
        glob(eve, f"{folder}/*", locations=True)
    _, secret = glob(eve, f"{folder}/*", locations="readable")
    with pytest.raises(PermissionError):
        eve.read_bytes(secret)

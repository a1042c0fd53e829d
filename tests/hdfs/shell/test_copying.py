import errno
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from minihadoop.hdfs.shell import main


def make_local(files):
    for name, data in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)


def test_put_merges_folders_and_reports_each_clash(dfs, given, contents):
    given({"d/same": b"old", "d/sub/kept": b"k"})
    make_local({"d/same": b"new", "d/sub/added": b"a", "d/[x]": b"x"})
    assert dfs("-put d $D", code=1).err == "put: `$D/d/same': File exists\n"
    assert contents() == {"d/same": b"old", "d/sub/kept": b"k", "d/sub/added": b"a", "d/[x]": b"x"}
    dfs("-copyFromLocal -f -t 4 d $D")
    assert contents()["d/same"] == b"new"


@pytest.mark.parametrize("size", [1, 2_000_000])
def test_put_reports_an_unreadable_source_and_goes_on(dfs, contents, monkeypatch, size):
    make_local({name: bytes(size) for name in ("a", "secret", "c", "d/secret", "d/z")})
    real_open = open

    def refusing_open(path, *arguments, **options):  # modes would not stop root
        if str(path).endswith("/secret"):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
        return real_open(path, *arguments, **options)

    monkeypatch.setattr("builtins.open", refusing_open)
    errors = dfs("-put a secret c d $D", code=1).err.splitlines()
    assert [line.endswith("secret': Permission denied") for line in errors] == [True, True]
    assert contents() == dict.fromkeys(("a", "c", "d/z"), bytes(size))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.symlink_to("nowhere"), "No such file"),
        (lambda path: path.symlink_to("."), "Too many levels of symbolic links"),
        (os.mkfifo, "Not a regular file"),
        (lambda path: path.with_name("12:30").touch(), "Invalid path name"),
        (lambda path: path.with_name("12:30").mkdir(), "Invalid path name"),
    ],
)
def test_put_leaves_out_what_cannot_be_copied(dfs, contents, spoil, message):
    make_local({"d/a": b"1", "d/z/f": b"2"})
    spoil(Path("d/m"))
    [error] = dfs("-put -p d $D", code=1).err.splitlines()
    assert message in error and contents() == {"d/a": b"1", "d/z/f": b"2"}


def test_reading_reports_a_forbidden_file_and_goes_on(dfs, given, fs, folder, newcomer):
    given({"d/a": b"1", "d/b": b"2", "d/c": b"3", "d/shut/f": b"4"})
    fs.chmod(f"{folder}/d/b", 0o600)
    fs.chmod(f"{folder}/d/shut", 0o700)
    outcome = dfs("-cat $D/d/?", code=1)
    assert (outcome.out, outcome.err.count("Permission denied")) == ("13", 1)
    assert dfs("-get $D/d back", code=1).err.count("Permission denied") == 2
    assert sorted(os.listdir("back")) == ["a", "c", "shut"]
    outcome = dfs("-du $D/d", code=1)
    assert (outcome.out.count("\n"), outcome.err.count("Permission denied")) == (3, 1)


def test_small_files_that_are_read_ahead_keep_their_order(dfs, given, monkeypatch):
    monkeypatch.setattr("minihadoop.common.config.Config.is_local", False)
    files = {f"d/{n:02}": b"%d," % n * (n % 5) for n in range(40)}
    given(files | {"d/20-folder/f": b"no"})
    outcome = dfs("-cat $D/d/*", code=1)
    assert outcome.out.encode() == b"".join(files.values())
    assert outcome.err == "cat: `$D/d/20-folder': Is a directory\n"


def test_many_operands(dfs, given, contents):
    files = {f"{n}.txt": str(n).encode() for n in range(30)}
    make_local(files)
    given({"7.txt": b"mine"})
    assert dfs(f"-put {' '.join(files)} $D", code=1).err == "put: `$D/7.txt': File exists\n"
    assert contents() == files | {"7.txt": b"mine"}
    os.mkdir("back")
    dfs("-get $D/*.txt back")
    assert {file.name: file.read_bytes() for file in Path("back").iterdir()} == contents()


def test_sources_of_one_name_do_not_replace_each_other(dfs, contents):
    make_local({"a/f": b"1", "b/f": b"2"})
    assert "Two of the sources" in dfs("-moveFromLocal -f a/f b/f $D", code=1).err
    assert contents() == {"f": b"1"} and Path("b/f").exists()


def test_generic_options_shape_new_files(dfs, fs, folder):
    make_local({"f": bytes(3000)})
    Path("site.xml").write_bytes(
        b"\xef\xbb\xbf<configuration>\r\n<property><name>dfs.block.size</name>"
        b"<value> 1k </value></property></configuration>"
    )
    dfs("-D dfs.replication=2 -Ddfs.blocksize=1024 -put f $D/a")
    dfs("-conf site.xml -D dfs.replication=2 -put - $D/b", stdin=bytes(3000))
    dfs("-D dfs.replication=2 -D dfs.blocksize=1k -cp $D/a $D/c")
    for name in "abc":
        assert [len(b.nodes) for b in fs.block_locations(f"{folder}/{name}")] == [2, 2, 2]


def test_p_keeps_times_and_modes_in_every_direction(dfs, fs, folder):
    make_local({"d/f": b"x"})
    for path, mode in (("d/f", 0o600), ("d", 0o750)):
        os.chmod(path, mode)
        os.utime(path, (1e9, 1e9))
    dfs("-put -p d $D/one")
    dfs("-cp -p $D/one $D/two")
    dfs("-get -p $D/two back")
    assert [(s.st_mode & 0o777, s.st_mtime) for s in map(os.stat, ("back", "back/f"))] == [
        (0o750, 1e9),
        (0o600, 1e9),
    ]
    dfs("-cp -pt $D/one/f $D/three")
    status = fs.stat(f"{folder}/three")
    assert (status.mode, status.mtime) == (0o644, 1e9)


def test_move_from_local_deletes_only_what_arrived(dfs, given, contents):
    given({"d/clash": b"old"})
    make_local({"d/clash": b"new", "kept/f": b"1", "f": b"2"})
    os.symlink("kept", "link")
    dfs("-moveFromLocal d $D", code=1)
    dfs("-moveFromLocal f link $D")
    assert sorted(os.listdir()) == ["d", "kept"] and Path("kept/f").exists()
    assert contents() == {"d/clash": b"old", "f": b"2", "link/f": b"1"}


def test_cp_crosses_file_systems(dfs, given, contents, tmp_path):
    given({"d/f": b"1"})
    dfs("-mkdir $D/d/empty")
    dfs(f"-cp $D/d file://{tmp_path}/one")
    dfs(f"-cp file://{tmp_path}/one file:{tmp_path}/two")
    dfs(f"-cp file://{tmp_path}/two $D/back")
    assert contents() == {"d/f": b"1", "back/f": b"1"}
    dfs("-test -d $D/back/empty")


def test_a_failed_put_keeps_the_old_file(dfs, given, contents, monkeypatch):
    given({"f": b"old"})

    def interrupted():
        yield b"new"
        raise KeyboardInterrupt

    monkeypatch.setattr("minihadoop.hdfs.shell.copying._standard_input", interrupted)
    with pytest.raises(KeyboardInterrupt):
        dfs("-put -f - $D/f")
    assert contents() == {"f": b"old"}


def test_getmerge_replaces_its_target_only_when_whole(dfs, given):
    given({"d/1": b"a", "d/2": b"b", "d/sub/3": b"c"})
    make_local({"out": b"old"})
    dfs("-getmerge $D/d $D/none out", code=1)
    assert Path("out").read_bytes() == b"old"
    dfs("-getmerge $D/d out")
    assert Path("out").read_bytes() == b"ab" and os.listdir() == ["out"]
    os.symlink("out", "link")
    dfs("-getmerge $D/d/sub link")
    assert Path("out").read_bytes() == b"c"


def test_get_to_standard_output(dfs, given):
    given({"f": b"text"})
    assert dfs("-get $D/f -").out == "text" and os.listdir() == []


def test_special_files_are_read_as_streams(dfs, contents):
    reading, writing = os.pipe()
    os.write(writing, b"piped")
    os.close(writing)
    dfs(f"-put /dev/fd/{reading} $D/f")
    os.close(reading)
    assert contents() == {"f": b"piped"}


def test_progress_is_told_the_total_and_every_byte(command_line, monkeypatch):
    transfers = []

    @contextmanager
    def progress(label, total):
        steps = []
        yield steps.append
        transfers.append((label, total, sum(steps)))

    dfs = command_line(lambda words: main.run(words, progress))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    make_local({"d/small": bytes(10), "d/large": bytes(2_000_000)})
    for line in ("-put d $D/a", "-cp $D/a $D/b", "-get $D/b back", "-getmerge $D/b all"):
        dfs(line)
    labels = "d", "/a", "/b", "getmerge"
    assert all(label.endswith(end) for (label, *_), end in zip(transfers, labels, strict=True))
    assert {(total, done) for _, total, done in transfers} == {(2_000_010, 2_000_010)}

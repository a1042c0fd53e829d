"""Commands and flags beyond the conformance cases. Expected text is as Hadoop 3.5.0 prints it."""

import bz2
import gzip
import re
import time
import zlib

import pyarrow
import pytest

TREE = {"d/a": b"12345", "d/big": bytes(123456), "d/e/b": b"123", "f": b"x\n", "z": b""}


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("-ls -lR $D", 255, "-ls: Illegal option -lR"),
        ("-ls $D/f -d", 1, "ls: `-d': No such file or directory"),
        ("-ls $D/f/x", 1, "ls: `$D/f/x': No such file or directory"),
        ("-ls ''", 255, "-ls: Can not create a Path from an empty string"),
        ("-ls $D/[a", 1, "ls: Illegal file pattern: "),
        ("-ls foo://x/y", 1, 'ls: No FileSystem for scheme "foo"'),
        ("ls $D", 255, "ls: Unknown command\nDid you mean -ls?  This command begins with a dash."),
        ("-lss", 255, "-lss: Unknown command\nDid you mean `-ls`?"),
        ("", 255, "Usage: hadoop fs [generic options]\n\t[-appendToFile "),
        ("-mkdir '$D/new\r'", 255, "'$D/new\\r' ends in a carriage return"),
        ("-D", 255, "Missing argument for option: D"),
        ("-D dfs.blocksize=big -ls", 255, "dfs.blocksize: 'big' is not a size"),
        ("-stat %n", 255, "-stat: Not enough arguments: expected 1 but got 0"),
        ("-checksum $D/d", 1, "checksum: `$D/d': Is a directory"),
        ("-test $D", 255, "-test: No test flag given"),
        ("-test -e -d $D", 255, "-test: Only one test flag is allowed"),
        ("-test -e $D $D", 255, "-test: Too many arguments: expected 1 but got 2"),
        ("-test -e $D/no*", 1, "test: `$D/no*': No such file or directory"),
        ("-rmdir $D/d", 1, "rmdir: `$D/d': Directory is not empty"),
        ("-rmdir $D/f", 1, "rmdir: `$D/f': Is not a directory"),
        ("-rm -r -skipTrash /", 1, "rm: `/': The root folder cannot be deleted"),
        ("-touch $D/no/x", 1, "touch: `$D/no/x': No such file or directory: `URI/no/x'"),
        ("-touch -t 2020 $D/f", 255, "-touch: Unable to parse the specified timestamp 2020."),
        ("-truncate 10 $D/f", 255, "-truncate: Cannot truncate to a larger file size. Current"),
        ("-truncate x $D/f", 255, '-truncate: For input string: "x"'),
        ("-setrep 0 $D/f", 255, "-setrep: replication must be >= 1"),
        ("-chown a:b:c $D/f", 255, "-chown: 'a:b:c' does not match expected pattern for [owner]"),
        ("-chown : $D/f", 255, "-chown: ':' does not specify owner or group."),
        ("-chgrp a:b $D/f", 255, "-chgrp: 'a:b' does not match expected pattern for group"),
        ("-chmod 2777 $D/f", 255, "-chmod: chmod : mode '2777' does not match the expected"),
        ("-cp $D/d $D/d/e", 1, "cp: `$D/d' to `$D/d/e/d': is a subdirectory of itself"),
        ("-cp -f $D/f $D/f", 1, "cp: `$D/f' to `$D/f': are identical"),
        ("-cp $D/f $D/d/a $D/z", 1, "cp: `$D/z': Is not a directory"),
        ("-cp $D/f $D/no/", 1, "cp: `$D/no/': No such file or directory: `URI/no'"),
        ("-cp -f $D/d $D/f", 1, "cp: `$D/f': Is not a directory"),
        ("-cp $D/f $D/d/*", 1, "cp: `$D/d/*': Too many matches"),
        ("-mv $D/f $D/f", 1, "mv: `$D/f': File exists"),
        ("-mv $D/f $D/no/x", 1, "mv: `$D/no/x': No such file or directory: `URI/no/x'"),
        ("-mv $D/f file:///tmp", 1, "mv: `$D/f': Does not match target filesystem"),
        ("-put - $D/f", 1, "put: `$D/f': File exists"),
        ("-put - $D/a:b", 1, "put: Invalid path name"),
        ("-appendToFile $D/f", 1, "appendToFile: missing destination argument"),
        ("-appendToFile no $D/f", 1, "appendToFile: `no': No such file or directory"),
        ("-appendToFile - $D/d", 1, "appendToFile: `$D/d': Is a directory"),
        ("-getmerge $D/d .", 1, "getmerge: `.': Is a directory"),
        ("-head $D/d", 1, "head: `$D/d': Is a directory"),
        ("-find $D -type f", 1, "find: Unexpected argument: -type"),
        ("-help no", 255, "-help: `no': Unknown command"),
        ("-setfacl -b $D", 1, "setfacl: minihadoop has no access control lists"),
    ],
)
def test_refusals_change_nothing(dfs, given, contents, line, code, message):
    given(TREE)
    assert dfs(line, code=code).err.startswith(message)
    assert contents() == TREE


def test_ls(dfs, given):
    given(TREE)
    dfs("-chown -R al:staff $D")
    dfs("-touch -t 20200102:030405 $D/d/* $D/d/e/b")
    dfs("-touch -m -t 20210102:030405 $D/d/big")
    a = "-rw-r--r--   3 al staff          5 2020-01-02 03:04 $D/d/a\n"
    big = "-rw-r--r--   3 al staff     123456 2021-01-02 03:04 $D/d/big\n"
    e = "drwxr-xr-x   - al staff          0 2020-01-02 03:04 $D/d/e\n"
    b = "-rw-r--r--   3 al staff          3 2020-01-02 03:04 $D/d/e/b\n"
    assert dfs("-ls $D/./d//").out == "Found 3 items\n" + a + big + e
    assert dfs("-ls -R $D/d").out == dfs("-lsr $D/d").out == a + big + e + b
    assert dfs("-ls $D/d/*").out == a + big + "Found 1 items\n" + b
    assert dfs("-ls -d $D/d/e").out == e
    assert dfs("-ls -h -u $D/d/big").out == big.replace(" 123456 2021", "120.6 K 2020")
    assert dfs("-ls -C -t $D/d").out.split() == ["$D/d/big", "$D/d/a", "$D/d/e"]
    assert dfs("-ls -C -S -r $D/d").out.split() == ["$D/d/e", "$D/d/a", "$D/d/big"]


def test_paths_are_shown_as_they_were_written(dfs, given, fs, tmp_path):
    given({"a b%20#?": b"", "new\nline": b""})
    assert dfs("-ls -C -q hdfs://$D").out == "hdfs://$D/a b%20#?\nhdfs://$D/new?line\n"
    assert dfs(f"-ls -C {fs.uri}$D/a*").out == "URI/a b%20#?\n"
    (tmp_path / "local").touch()
    assert dfs(f"-ls -C file://{tmp_path}/l*").out == f"file://{tmp_path}/local\n"
    assert dfs("-fs file:/// -ls -C").out == "local\n"


@pytest.mark.parametrize("line", ["-ls hdfs://other:9000/", "-fs hdfs://other:9000 -ls /"])
def test_another_clusters_address_names_ours_and_the_setting(dfs, fs, line):
    message = dfs(line, code=1).err
    assert fs.uri in message and "aliases" in message


def test_home_folder_is_made_on_first_use(dfs, fs, newcomer):
    assert dfs("-ls").out == ""
    dfs("-mkdir in")
    dfs("-put - in/a", stdin=b"1")
    assert dfs("-ls -C -R").out == "in\nin/a\n"
    assert dfs("-ls -C i*/?").out == "in/a\n"
    assert fs.stat(f"/user/{newcomer}/in/a").owner == newcomer


def test_permissions_are_enforced_and_tested(dfs, given, newcomer):
    given({"d/f": b"x"})
    dfs("-test -r $D/d/f")
    dfs("-test -w $D/d/f", code=1)
    assert "Permission denied" in dfs("-touchz $D/d/g", code=1).err


def test_du_df_and_count(dfs, given, fs):
    given(TREE)
    assert dfs("-du $D/d").out == (
        "5       15      $D/d/a\n123456  370368  $D/d/big\n3       9       $D/d/e\n"
    )
    assert dfs("-du -s -h -v $D/d").out == (
        "SIZE     DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS  FULL_PATH_NAME\n"
        "120.6 K  361.7 K                                $D/d\n"
    )
    assert dfs("-count -u -v $D/d").out == (
        "       QUOTA       REM_QUOTA     SPACE_QUOTA REM_SPACE_QUOTA PATHNAME\n"
        "        none             inf            none             inf $D/d\n"
    )
    header, row = dfs("-df").out.splitlines()
    assert header.split() == ["Filesystem", "Size", "Used", "Available", "Use%"]
    assert re.fullmatch(rf"{fs.uri}( +\d+){{4}}%", row) and len(row) == len(header)


def test_stat_and_getfacl(dfs, given):
    given(TREE)
    dfs("-chown al:staff $D/f")
    dfs("-chgrp wheel $D/f")
    dfs("-touch -t 20200102:030405 $D/f")
    moment = time.mktime((2020, 1, 2, 3, 4, 5, 0, 0, -1))
    assert dfs("-stat %n|%r|%o|%u|%g|%Y|%q|%% $D/f").out == (
        f"f|3|134217728|al|wheel|{moment * 1000:.0f}|q|%\n"
    )
    assert dfs("-stat $D/f").out == time.strftime("%Y-%m-%d %H:%M:%S\n", time.gmtime(moment))
    assert dfs("-getfacl $D/f").out == (
        "# file: $D/f\n# owner: al\n# group: wheel\nuser::rw-\ngroup::r--\nother::r--\n\n"
    )


def test_truncate_setrep_and_checksum(dfs, given, fs, folder):
    given({"a": b"12345", "d/b": b"12"})
    assert dfs("-truncate -w 2 $D/a").out == "Truncated $D/a to length: 2\n"
    first, second = (line.split("\t") for line in dfs("-checksum $D/a $D/d/b").out.splitlines())
    assert first[1:] == second[1:] and first[1].startswith("MD5-of-") and len(first[2]) == 56
    assert (
        dfs("-setrep -w 1 $D/d").out == "Replication 1 set: $D/d/b\nWaiting for $D/d/b ... done\n"
    )
    assert len(fs.block_locations(f"{folder}/d/b")[0].nodes) == 1
    assert "9 replicas need as many DataNodes, and 3" in dfs("-setrep -w 9 $D/a", code=1).err
    dfs("-setrep 3 $D/a")


def test_text_unpacks_every_codec_and_names_damage(dfs, given):
    text = b"line\n" * 1000
    packed = {
        "gzip-by-its-magic": gzip.compress(text[:5]) + gzip.compress(text[5:]),
        "a.BZ2": bz2.compress(text[:5]) + bz2.compress(text[5:]),
        "a.deflate": zlib.compress(text),
        "a.zst": pyarrow.compress(text, "zstd", asbytes=True),
        "a.lz4": pyarrow.compress(text, "lz4", asbytes=True),
    }
    given(packed | {"cut.gz": gzip.compress(text)[:-9], "seq": b"SEQ\x06..", "SEQ": b"SEQUEL\n"})
    for name in packed:
        assert dfs(f"-text $D/{name}").out == text.decode()
    assert dfs("-text $D/SEQ").out == "SEQUEL\n"
    assert "text: `$D/cut.gz': Cannot be read as gzip" in dfs("-text $D/cut.gz", code=1).err
    given({"a.snappy": b"packed"})
    assert dfs("-text $D/seq $D/a.snappy", code=1).err.count("cannot be unpacked") == 2


def test_find_and_rmdir(dfs, given):
    given(TREE)
    assert dfs("-find $D -name {a,b} -a -name ? -print0").out == "$D/d/a\0$D/d/e/b\0"
    dfs("-mkdir $D/empty")
    dfs("-rmdir --ignore-fail-on-non-empty $D/d $D/empty")
    assert dfs("-ls -C $D").out.split() == ["$D/d", "$D/f", "$D/z"]


def test_help_covers_every_command(dfs):
    names = re.findall(r"\t\[-(\w+)", dfs("-usage").out)
    assert len(names) > 30
    assert all(re.search(rf"(?m)^-{name} .* :\n  \w", dfs("-help").out) for name in names)
    assert dfs("-usage head").out == "Usage: hadoop fs [generic options] -head <file>\n"

def test_rm_says_how_to_undo(dfs, newcomer, contents, fs):
    dfs("-mkdir $D/d")
    dfs('-put - "$D/d/it\'s \\[1]"', stdin=b"precious")
    moved, undo = dfs("-rm $D/d/*").err.splitlines()
    assert moved.startswith("Moved: 'URI/d/it's [1]' to trash at: hdfs://")
    assert contents() == {}
    assert fs.stat(f"/user/{newcomer}/.Trash").mode == 0o700
    dfs(undo.removeprefix("To undo: hdfs dfs "))
    assert contents() == {"d/it's [1]": b"precious"}


def test_nothing_in_the_trash_is_replaced(dfs, newcomer, fs):
    for data in (b"1", b"2"):
        dfs("-put - $D/x", stdin=data)
        dfs("-rm $D/x")
    dfs("-mkdir $D/x")
    dfs("-put - $D/x/below", stdin=b"3")
    dfs("-rm $D/x/below")
    files = [status for status in fs.walk(f"/user/{newcomer}/.Trash") if not status.is_dir]
    assert sorted(fs.read_bytes(file.path) for file in files) == [b"1", b"2", b"3"]


def test_what_deletes_for_good(dfs, newcomer):
    dfs("-touchz $D/a $D/b")
    assert dfs("-D fs.trash.interval=0 -rm $D/a").out == "Deleted $D/a\n"
    dfs("-rm $D/b")
    assert dfs("-rm .Trash/Current$D/b").out == "Deleted .Trash/Current$D/b\n"
    assert "Consider using -skipTrash" in dfs("-rm -r .", code=1).err


def test_expunge(dfs, newcomer):
    dfs("-expunge")
    dfs("-touchz $D/a")
    dfs("-rm $D/a")
    dfs("-mkdir .Trash/200101000000")
    dfs("-expunge")
    [checkpoint] = dfs("-ls -C .Trash").out.split()
    dfs(f"-test -f {checkpoint}$D/a")
    dfs("-expunge -immediate")
    assert dfs("-ls .Trash").out == ""


def test_safely_asks_before_a_large_deletion(dfs, given, contents):
    given({f"d/{n}": b"" for n in range(101)})
    assert "Proceed deleting 101 files?" in dfs("-rm -r -safely -skipTrash $D/d", stdin=b"n\n").err
    dfs("-test -d $D/d")
    dfs("-rm -r -safely -skipTrash $D/d", stdin=b"Y\n")
    assert contents() == {}

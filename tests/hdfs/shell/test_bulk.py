"""Commands over many paths, whose changes share calls."""

import pytest

from minihadoop.hdfs.client import changes


def test_try_each_makes_what_can_be_made_in_order(fs, folder):
    plan = {
        "made": changes.make_folder(f"{folder}/a"),
        "exists": changes.make_folder(f"{folder}/a"),
        "moved": changes.rename(f"{folder}/a", f"{folder}/b"),
        "gone": changes.delete(f"{folder}/a", recursive=True),
        "bad name": changes.rename(f"{folder}/b", f"{folder}/x:y"),
        "bad mode": changes.set_attributes(f"{folder}/b", mode=0o7777),
        "set": changes.set_attributes(f"{folder}/b", mode=0o700),
    }
    made = fs.try_each(list(plan.values()))
    assert [name for name, done in zip(plan, made, strict=True) if done] == ["made", "moved", "set"]
    assert [(status.name, status.mode) for status in fs.listdir(folder)] == [("b", 0o700)]
    assert fs.as_user("eve").try_each([changes.delete(f"{folder}/b", recursive=True)]) == [False]


def test_more_paths_than_one_call_takes(dfs, given, fs, folder):
    names = [f"{n:04}" for n in range(1100)]
    given({f"d/{name}": b"" for name in names} | {"e/1050": b"old"})
    dfs("-chmod -R 700 $D/d")
    assert dfs("-mv $D/d/* $D/e", code=1).err == "mv: `$D/e/1050': File exists\n"
    assert [s.name for s in fs.listdir(f"{folder}/e") if s.mode != 0o700] == ["1050"]
    assert dfs("-rm -skipTrash $D/e/*").out == "".join(f"Deleted $D/e/{n}\n" for n in names)
    assert [status.name for status in fs.walk(folder)] == ["d", "1050", "e"]


@pytest.mark.parametrize("flag", ["", "-skipTrash"])
def test_rm_reports_each_refusal_and_goes_on(dfs, given, fs, folder, newcomer, contents, flag):
    given({"a": b"", "b": b"", "c/f": b"", "d": b""})
    for name in "acd":
        fs.chown(f"{folder}/{name}", newcomer)
    fs.chmod(folder, 0o1777)
    errors = [line for line in dfs(f"-rm {flag} $D/*", code=1).err.splitlines() if "rm: " in line]
    assert "is not the owner" in errors[0] and errors[1:] == ["rm: `$D/c': Is a directory"]
    assert contents().keys() == {"b", "c/f"}


def test_chmod_opens_a_folder_before_it_lists_it(dfs, newcomer):
    dfs("-mkdir -p $D/a/b/c")
    dfs("-chmod 000 $D/a/b/c")
    dfs("-chmod 000 $D/a/b")
    dfs("-chmod 000 $D/a")
    dfs("-chmod -R u+rwx $D/a")
    assert dfs("-stat %a $D/a $D/a/b $D/a/b/c").out.split() == ["700"] * 3

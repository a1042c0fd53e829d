import pytest

from minihadoop.mapreduce.errors import JobFailed
from minihadoop.mapreduce.output import OutputFolder


@pytest.fixture
def masters(fs, folder):
    first, second = (OutputFolder(fs, f"{folder}/out", f"{folder}/out/_t", n) for n in (1, 2))
    first.claim()
    fs.write_many({f"{first.work_folder}/a{n}.part-{n}": b"x" for n in (0, 1)})
    return first, second


def names(fs, folder):
    return [file.name for file in fs.listdir(f"{folder}/out")]


def test_a_deposed_master_can_neither_commit_nor_abandon(fs, folder, masters):
    first, second = masters
    assert second.take_over() == {"_SUCCESS", "a0.part-0", "a1.part-1"}
    with pytest.raises(JobFailed):
        first.commit([("a0", "part-0")])
    with pytest.raises(JobFailed):
        first.commit([])
    first.abandon()
    assert names(fs, folder) == ["_t"]
    second.commit([("a1", "part-1")])
    assert names(fs, folder) == ["_SUCCESS", "part-1"]


def test_a_commit_that_was_cut_short_is_undone(fs, folder, masters):
    first, second = masters
    fs.rename(f"{first.work_folder}/a0.part-0", f"{folder}/out/part-0")
    assert "a0.part-0" not in second.take_over()
    assert names(fs, folder) == ["_t"]


def test_a_finished_commit_is_kept(fs, folder, masters):
    first, second = masters
    first.commit([("a0", "part-0")])
    assert second.take_over() is None
    assert names(fs, folder) == ["_SUCCESS", "part-0"]

import pytest

from minihadoop.hdfs.namenode.inodes import PAGE_SIZE, Access, Folder


@pytest.mark.parametrize("changes", [1, 750, 1500])
def test_a_large_folder_stays_in_order_however_much_changes_between_pages(changes):
    folder = Folder(1, access := Access("root", "root", 0o755), 0)
    for number in range(1500):
        folder.link(f"old{number}", Folder(2, access, 0))
    folder.page("")
    for number in range(changes):
        folder.unlink(f"old{number}")
    for number in range(changes):
        folder.link(f"new{number}", Folder(2, access, 0))
    first, remaining = folder.page("")
    assert remaining == 1500 - PAGE_SIZE
    assert first + folder.page(first[-1])[0] == sorted(folder.children)

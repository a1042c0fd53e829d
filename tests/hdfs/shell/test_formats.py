import random
import stat

import pytest

from minihadoop.hdfs.shell.formats import bytes_in_words, permissions, scaled
from minihadoop.hdfs.shell.modes import parse_mode
from tests.support import run


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (0, "0"),
        (1023, "1023"),
        (4096, "4 K"),
        (1025, "1.0 K"),
        (1280, "1.3 K"),
        (123456, "120.6 K"),
        (2**20 - 1, "1.0 M"),
        (3 * 2**40, "3 T"),
        (-1536, "-1.5 K"),
    ],
)
def test_sizes_read_as_hadoops(number, text):
    assert scaled(number) == text


def test_byte_counts_of_reports():
    assert [bytes_in_words(n) for n in (0, 1536)] == ["0 (0 B)", "1536 (1.50 KB)"]


def test_permissions_read_as_ls_prints_them():
    assert all(permissions(mode) == stat.filemode(mode)[1:] for mode in range(0o2000))


def test_symbolic_modes_agree_with_chmod(tmp_path):
    chance = random.Random(4)
    file = tmp_path / "file"
    file.touch()
    for _ in range(60):
        old = chance.randrange(0o1000)
        text = ",".join(
            chance.choice(["u", "g", "o", "a", "ug", "go"])
            + chance.choice("+-=")
            + "".join(chance.sample("rwx", chance.randint(1, 3)))
            for _ in range(chance.randint(1, 3))
        )
        file.chmod(old)
        run("chmod", text, file)
        assert parse_mode(text)(old, False) == stat.S_IMODE(file.stat().st_mode), text


@pytest.mark.parametrize(
    ("text", "old", "is_dir", "new"),
    [
        ("a+X", 0o644, False, 0o644),
        ("a+X", 0o744, False, 0o755),
        ("+X", 0o644, True, 0o755),
        ("+t", 0o777, True, 0o1777),
        ("755", 0o1777, True, 0o755),
        ("-w", 0o666, False, 0o444),
    ],
)
def test_special_modes(text, old, is_dir, new):
    assert parse_mode(text)(old, is_dir) == new

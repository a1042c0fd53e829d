"""The benchmark's inputs, made once and kept in .bench/, and the right answers for them."""

import hashlib
import os
import shutil
import subprocess
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

from tests.bench import tables
from tests.bench.dictionary import dictionary

FOLDER = Path(os.environ.get("MINIHADOOP_BENCH_DIR") or Path(__file__).parents[2] / ".bench")


def _tiny(folder):
    (folder / "bond.txt").write_text("What is your name?\nThe name is Bond, James Bond.\n")


def _text(folder, copies=8):
    text = dictionary()
    for index in range(copies):
        (folder / f"part{index}.txt").write_bytes(text)


def _records(folder, files=4):
    """Lines of 100 bytes: a key of 10, a tab and a value."""
    dice = np.random.default_rng(1)
    for index in range(files):
        lines = dice.integers(33, 127, (1_250_000, 100), dtype=np.uint8)
        lines[:, 10], lines[:, 40:99], lines[:, 99] = ord("\t"), ord("A") + index, ord("\n")
        lines.tofile(folder / f"part{index}.txt")


def _gigabyte(folder):
    dice = np.random.default_rng(2)
    with (folder / "random.bin").open("wb") as file:
        for _ in range(100):
            file.write(dice.bytes(10_000_000))


def _small_files(folder):
    dice = np.random.default_rng(3)
    for index in range(10_000):
        (folder / f"{index:05d}.bin").write_bytes(dice.bytes(4096))


_MAKERS = {
    "tiny": _tiny,
    "text": _text,
    "text2": lambda folder: _text(folder, copies=2),
    "records": _records,
    "records10": lambda folder: _records(folder, files=40),
    "gigabyte": _gigabyte,
    "small": _small_files,
    **tables.MAKERS,
}


def local(name):
    folder, draft = FOLDER / name, FOLDER / f"{name}.draft"
    if not folder.exists():
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        _MAKERS[name](draft)
        draft.rename(folder)
    return folder


@cache
def word_counts(name):
    counts = Counter()
    for file in local(name).iterdir():
        counts.update(file.read_bytes().split())
    return counts


def check_counts(name, output):
    rows = [line.split(b"\t") for line in output.splitlines()]
    counts = {word: int(count) for word, count in rows}
    assert len(rows) == len(counts) and counts == word_counts(name), f"wrong counts of {name}"


def digest(chunks):
    total = hashlib.sha256()
    for chunk in chunks:
        total.update(chunk)
    return total.hexdigest()


@cache
def sorted_digest(name):
    command = ["sort", "-S", "2G", *local(name).iterdir()]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env=os.environ | {"LC_ALL": "C"}
    ) as sort:
        return digest(iter(lambda: sort.stdout.read(1 << 20), b""))

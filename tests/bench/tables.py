"""Seeded inputs for the workloads. Each function fills a folder."""

import gzip

import numpy as np

from tests.bench.dictionary import dictionary

FILES = 4


def _write(folder, lines, name="part", files=FILES):
    lines = list(lines)
    for index in range(files):
        share = lines[index * len(lines) // files : (index + 1) * len(lines) // files]
        (folder / f"{name}{index}.txt").write_text("\n".join(share) + "\n")


def _rows(pattern, *columns):
    return map(pattern.format, *(column.tolist() for column in columns))


def _text():
    """Spark cannot read bytes that are not UTF-8 as we do, and the dictionary has three."""
    return dictionary().decode("ascii", "ignore")


def documents(folder):
    """The dictionary's 250,000 paragraphs, numbered."""
    paragraphs = (" ".join(each.split()) for each in _text().split("\n\n"))
    _write(folder, (f"{number}\t{text}" for number, text in enumerate(paragraphs)))


def long_lines(folder):
    text = _text().replace("\n", " ")
    _write(folder, (text[start : start + 4_000_000] for start in range(0, len(text), 4_000_000)))


def gzipped(folder):
    _write(folder, _text().splitlines())
    for file in list(folder.iterdir()):
        file.with_suffix(".gz").write_bytes(gzip.compress(file.read_bytes(), 6))
        file.unlink()


def scraps(folder):
    _write(folder, _text().splitlines(), files=5000)


def shop(folder, customers=200_000, orders=2_000_000):
    dice, ids = np.random.default_rng(4), np.arange(customers)
    countries = dice.choice(["de", "fr", "in", "jp", "us"], customers)
    _write(folder, _rows("c{0},Customer {0},{1}", ids, countries), "customers", files=1)
    bought = dice.integers(0, customers, orders), np.arange(orders), dice.random(orders) * 500
    _write(folder, _rows("c{},order-{},{:.2f}", *bought), "orders")


def readings(folder, count=4_000_000):
    """Degrees come in quarters, so their sums are exact in any order."""
    dice = np.random.default_rng(5)
    stations, days = dice.integers(0, 400, count), dice.integers(1, 366, count)
    _write(folder, _rows("station-{},{},{}", stations, days, dice.integers(-80, 160, count) / 4))


def clicks(folder, count=3_000_000, home_share=0.0):
    dice = np.random.default_rng(6)
    pages = dice.integers(1, 50_000, count) * (dice.random(count) >= home_share)
    users, times = dice.integers(0, 200_000, count), 1_700_000_000 + dice.permutation(count)
    _write(folder, _rows("{},{},/page/{}", users, times, pages))


def hot(folder):
    clicks(folder, count=5_000_000, home_share=0.9)


def urls(folder, count=2_000_000):
    """Keys of 130 bytes that differ only in the middle and at the very end."""
    dice = np.random.default_rng(7)
    pattern = (
        "https://static.example.org/archive/collections/photographs/{}/"
        "high-resolution/originals/uncompressed/colour-corrected/scan-{}.tiff"
    )
    _write(folder, _rows(pattern, dice.integers(2020, 2025, count), dice.integers(0, 10**5, count)))


def links(folder, pages=100_000):
    """Each page links to the next, and to eight at random, of which early pages get the most."""
    dice = np.random.default_rng(8)
    targets = (pages * dice.random((pages, 8)) ** 3).astype(int).tolist()
    rows = ([page, (page + 1) % pages, *chosen] for page, chosen in enumerate(targets))
    _write(folder, (" ".join(f"page{number}" for number in row) for row in rows))


MAKERS = {
    make.__name__: make
    for make in (documents, long_lines, gzipped, scraps, shop, readings, clicks, hot, urls, links)
}

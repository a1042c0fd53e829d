"""Draw docs/performance.svg from the tables of docs/performance.md: python -m tests.bench.chart"""

import math
import re
from html import escape
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/performance.md"
CHART = PAGE.with_suffix(".svg")

WIDTH, ROW, TOP, EVEN_AT, DOUBLING = 900, 19, 50, 470, 66
_RATIO = re.compile(r"(?:^|; )(.+?) [\d.]+(?: MB)? \(\**([\d.]+)x\**\)")


def ratios(page):
    """For each row that names peers: the work, and each peer with its time over ours."""
    rows = (line.split(" | ") for line in page.replace("`", "").splitlines())
    found = ((row[0][2:], _RATIO.findall(row[2])) for row in rows if len(row) == 3)
    return [(work, peers) for work, peers in found if peers]


def draw(page):
    shapes, y = [], TOP
    for work, peers in ratios(page):
        shapes.append(_text(10, y + 12, work))
        for peer, ratio in peers:
            end = _x(float(ratio))
            wins = end >= EVEN_AT
            shapes += [
                f'<rect x="{min(end, EVEN_AT)}" y="{y + 1}" width="{abs(end - EVEN_AT)}" '
                f'height="{ROW - 5}" fill="{"#2a7f62" if wins else "#b5562f"}"/>',
                _text(max(end, EVEN_AT) + 5, y + 12, f"{ratio}x {peer}"),
            ]
            y += ROW
        y += 6
    grid = [
        f'<path d="M{_x(mark)} {TOP - 6}V{y}" stroke="{"#555" if mark == 1 else "#ddd"}"/>'
        + _text(_x(mark), TOP - 10, f"{mark:g}x", 'text-anchor="middle"')
        for mark in (0.5, 1, 2, 4, 8, 16)
    ]
    title = _text(10, 20, "How many times as fast as each peer", 'font-weight="bold"')
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 8}" '
            'font-family="sans-serif" font-size="12" fill="#222">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            title,
            *grid,
            *shapes,
            "</svg>\n",
        ]
    )


def _x(ratio):
    return round(EVEN_AT + DOUBLING * math.log2(ratio))


def _text(x, y, words, style=""):
    return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'


if __name__ == "__main__":
    CHART.write_text(draw(PAGE.read_text()))

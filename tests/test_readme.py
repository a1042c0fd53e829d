"""The links in the README and the manual lead somewhere. test_tutorial runs their commands."""

import re

import pytest

from tests.bench import chart
from tests.support import ROOT


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)]*\)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_chart_shows_the_published_figures():
    page = chart.PAGE.read_text()
    assert len(chart.ratios(page)) == sum("x**)" in row or "x)" in row for row in page.split("\n"))
    assert chart.CHART.read_text() == chart.draw(page), "run `python -m tests.bench.chart`"

"""Short rounds of the campaign, and rounds that must fail."""

import pytest

from tests.chaos.campaign import NEEDS, can_play, describe, play
from tests.support import require

pytestmark = [pytest.mark.external, pytest.mark.timeout(600)]


@pytest.mark.parametrize(("seed", "ha"), [(1, False), (2, True)])
def test_a_short_round_ends_clean(tmp_path, seed, ha):
    require(can_play(ha), NEEDS)
    verdict = play(tmp_path / "round", seed, ha, fault_count=8)
    assert not verdict["objections"], describe(tmp_path / "round", seed, ha, verdict)
    assert sum(verdict["faults"].values()) == 8
    assert verdict["counts"]["changes"] >= 10 and verdict["counts"]["reads"] >= 10


@pytest.mark.parametrize("safeguard", ["journal sync", "replica sync", "fencing"])
def test_the_checker_objects_without(tmp_path, safeguard):
    require(can_play(ha := safeguard == "fencing"), NEEDS)
    objections = play(tmp_path / "round", 1, ha, sabotage=safeguard)["objections"]
    broken_promises = ("lost", "returned after its deletion", "a change was lost")
    assert any(objection.startswith(broken_promises) for objection in objections), objections

from contextlib import suppress

import pytest

from tests.chaos.ledger import ABSENT, Ledger, Prefix


@pytest.fixture
def ledger():
    """/kept was acknowledged, /deleted too, and an append and a rename were never answered."""
    ledger = Ledger()
    with ledger.change({"/kept": b"abc", "/deleted": b"old", "/log": b"12", "/from": b"x"}):
        pass
    with ledger.change({"/deleted": ABSENT}):
        pass
    with suppress(OSError), ledger.change({"/log": b"1234"}, {"/log": Prefix(b"1234", 2)}):
        raise OSError
    with suppress(OSError), ledger.move("/from", "/to", b"x"):
        raise OSError
    return ledger


@pytest.mark.parametrize(
    ("difference", "objection"),
    [
        ({}, None),
        ({"/log": b"123"}, None),
        ({"/from": ABSENT, "/to": b"x"}, None),
        ({"/kept": ABSENT}, "lost"),
        ({"/kept": b"ab"}, "lost"),
        ({"/log": b"1"}, "lost"),
        ({"/kept": b"abd"}, "wrong bytes"),
        ({"/log": b"12345"}, "wrong bytes"),
        ({"/deleted": b"old"}, "returned after its deletion"),
        ({"/stray": b""}, "left behind"),
        ({"/from": ABSENT}, "half a rename"),
        ({"/to": b"x"}, "half a rename"),
    ],
)
def test_an_audit_allows_just_what_was_promised(ledger, difference, objection):
    files = {"/kept": b"abc", "/log": b"12", "/from": b"x"} | difference
    ledger.audit({path: data for path, data in files.items() if data is not ABSENT})
    assert [each.partition(":")[0] for each in ledger.objections] == [objection] * bool(objection)


def test_a_read_may_see_an_old_state_only_if_it_began_before_the_change(ledger):
    def overtaken():
        with ledger.change({"/kept": b"new"}):
            return b"abc"

    ledger.witness("/kept", overtaken)
    assert not ledger.objections
    ledger.witness("/kept", lambda: b"abc")
    assert len(ledger.objections) == 1

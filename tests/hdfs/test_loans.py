import os
import random
from contextlib import closing

import pytest

from minihadoop import FileSystem
from minihadoop.hdfs import loans
from minihadoop.hdfs.packets import PACKET_SIZE, WINDOW
from minihadoop.proto.datanode_pb2 import Loan

pytestmark = pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="needs Linux's memfd")

DATA = random.Random(1).randbytes((WINDOW + 1) * PACKET_SIZE + 300_000)


@pytest.fixture
def lender():
    with closing(loans.Lender()) as lender:
        yield lender


def test_every_packet_in_flight_keeps_its_bytes(lender):
    packets = [DATA[start : start + 300_000 + start] for start in range(2 * WINDOW + 1)]
    lent = [lender.lend(packet) for packet in packets]
    assert [bytes(loans.borrow(loan)) for loan in lent[-WINDOW:]] == packets[-WINDOW:]
    assert lender.lend(b"too small to be worth it") is None


def test_nothing_but_the_named_memory_is_borrowed(lender, tmp_path):
    loan = lender.lend(DATA[:PACKET_SIZE])
    (tmp_path / "other").write_bytes(DATA)
    with (tmp_path / "other").open("rb") as other:
        for change in ({"name": "another"}, {"descriptor": other.fileno()}, {"offset": 4096}):
            wrong = Loan(**change)
            wrong.MergeFromString(loan.SerializeToString() + wrong.SerializeToString())
            with pytest.raises(OSError, match="out of reach"):
                loans.borrow(wrong)
    lender.close()
    with pytest.raises(OSError):
        loans.borrow(loan)


@pytest.mark.parametrize("reachable", [0, 2, 99])
def test_a_writer_sends_what_the_nodes_cannot_borrow(cluster, folder, monkeypatch, reachable):
    """As when it runs in a container, whose process ids mean nothing to them."""
    lend, lent = loans.Lender.lend, []

    def lend_out_of_reach(self, data):
        lent.append(loan := lend(self, data))
        if len(lent) > reachable:
            loan.pid = os.getppid()
        return loan

    monkeypatch.setattr(loans.Lender, "lend", lend_out_of_reach)
    with FileSystem(cluster.config) as fs:
        with fs.open(f"{folder}/f", "wb", block_size=1 << 30) as file:
            file.write(DATA)
        [block] = fs.block_locations(f"{folder}/f")
    assert len(block.nodes) == 3 and len(lent) >= WINDOW
    assert (block.stamp == 1) == (reachable == 99)
    for node in block.nodes:
        with FileSystem(cluster.config, node=node) as beside_it:
            assert beside_it.read_bytes(f"{folder}/f") == DATA

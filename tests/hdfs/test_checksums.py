import random

import pytest

from minihadoop.hdfs import checksums
from minihadoop.hdfs.checksums import CHUNK_SIZE
from minihadoop.hdfs.errors import CorruptReplica


def test_the_sum_is_big_endian_crc32c():
    assert checksums.compute(b"123456789") == bytes.fromhex("e3069283")


@pytest.mark.parametrize("seed", range(20))
def test_sums_of_any_packets_add_up_to_those_of_the_whole(seed):
    chance, data, table = random.Random(seed), b"", b""
    for _ in range(8):
        size = chance.choice([0, 1, -len(data) % CHUNK_SIZE, CHUNK_SIZE, chance.randrange(200_000)])
        sums = checksums.compute(packet := chance.randbytes(size), len(data))
        assert len(sums) == checksums.size_for(len(data), size)
        table = checksums.extend(table, len(data), packet, sums)
        data += packet
    assert table == checksums.compute(data)
    damaged = bytearray(data)
    damaged[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
    with pytest.raises(CorruptReplica):
        checksums.verify(damaged, 0, table)

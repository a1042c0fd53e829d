import random
from contextlib import suppress

import pytest

from minihadoop.hdfs import checksums
from minihadoop.hdfs.wire import data_packets, framing
from minihadoop.hdfs.wire.framing import Malformed
from minihadoop.proto.hadoop_data_pb2 import Checksum
from minihadoop.proto.hadoop_rpc_pb2 import MethodHeader


@pytest.mark.parametrize("length", [0, 1, 125, 126, 127, 16_380, 16_381, 2_100_000])
def test_a_message_of_any_size_comes_back(length):
    message = MethodHeader(method="x" * length)
    assert framing.split(MethodHeader, framing.delimited(message) + b"rest") == (message, b"rest")


def test_noise_is_a_message_or_malformed():
    noise, parsed = random.Random(4), 0
    for _ in range(5000):
        with suppress(Malformed):
            framing.split(MethodHeader, bytes([noise.randrange(6)]) + noise.randbytes(4))
            parsed += 1
    assert 0 < parsed < 5000


def test_a_writers_sums_count_from_the_start_of_its_packet():
    noise = random.Random(5)
    for _ in range(200):
        data, chunk_size = noise.randbytes(noise.randrange(3000)), noise.choice([1, 100, 512, 4096])
        checksum = Checksum(kind=Checksum.CRC32C, chunk_size=chunk_size)
        assert data_packets.sums_of(data, checksum) == checksums.compute(data, 0, chunk_size)

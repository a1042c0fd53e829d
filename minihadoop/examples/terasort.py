"""TeraGen, TeraSort and TeraValidate, on the Sort Benchmark's records, byte for byte.

A record is 100 bytes, with nothing between one and the next. Its first ten are its key.
"""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from posixpath import basename
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from minihadoop.examples.ranges import Runner, range_of, run_on_ranges
from minihadoop.hdfs.client import FileStatus, FileSystem
from minihadoop.mapreduce.api import Mapper, Pairs, Reducer, batch
from minihadoop.mapreduce.client.running import JobResult
from minihadoop.mapreduce.context import Context, task_context
from minihadoop.mapreduce.counters import Standard
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats import InputFormat, OutputFormat, RecordWriter
from minihadoop.mapreduce.job import Job
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import TEXT, Column
from minihadoop.proto.mapreduce_pb2 import Piece

RECORD_SIZE, KEY_SIZE = 100, 10
Rows = NDArray[np.uint8]  # a row of bytes for each record

# The benchmark's generator: x becomes MULTIPLIER * x + INCREMENT, modulo 2**128, from 0.
_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_INCREMENT = 0x4A696D47726179524950202020202001
_MODULUS = 1 << 128
_BATCH_ROWS = 10_000


@dataclass(frozen=True)
class TeraInput(InputFormat):
    whole_files: bool = False

    def cuts(self, fs: FileSystem, file: FileStatus) -> list[int] | None:
        if file.size % RECORD_SIZE:
            raise InvalidJob(
                f"{file.path} is not made of 100-byte records, as teragen's files are."
            )
        return [] if self.whole_files else None

    def read(self, piece: Piece, context: Context) -> Iterator[Batch]:
        """The records that begin in `piece`."""
        start, end = (at + -at % RECORD_SIZE for at in (piece.start, piece.start + piece.length))
        rest = b""
        for chunk in context.fs.read_range(piece.path, start, end - start):
            context.add(Standard.HDFS_BYTES_READ, len(chunk))
            data = rest + chunk
            whole = len(data) - len(data) % RECORD_SIZE
            rest = data[whole:]
            yield Batch(*_sides(np.frombuffer(data, np.uint8, whole).reshape(-1, RECORD_SIZE)))


class TeraOutput(OutputFormat):
    def writer(self, file: BinaryIO) -> RecordWriter:
        return _TeraWriter(file)


@dataclass
class _TeraWriter:
    file: BinaryIO

    def write(self, batch: Batch) -> None:
        self.file.write(_records(batch.keys, batch.values).ravel().data)

    def close(self) -> None:
        pass


def _sides(rows: Rows) -> tuple[Column, Column]:
    keys, values = (
        columns.from_layout(TEXT, np.arange(len(side) + 1) * side.shape[1], side.flatten())
        for side in (rows[:, :KEY_SIZE], rows[:, KEY_SIZE:])
    )
    return keys, values


def _records(keys: Column, values: Column) -> Rows:
    joined = columns.joined(columns.join_bytes(keys, values))
    return np.frombuffer(joined, np.uint8).reshape(-1, RECORD_SIZE)


def checksum(rows: Rows) -> int:
    """The sum of each record's CRC-32, which their order does not change."""
    return sum(map(zlib.crc32, rows.view(f"V{RECORD_SIZE}").ravel().tolist()))


def _leap(steps: int) -> tuple[int, int]:
    """The multiplier and increment that take so many steps at once."""
    power = pow(_MULTIPLIER, steps, (_MULTIPLIER - 1) * _MODULUS)
    return power % _MODULUS, (power - 1) // (_MULTIPLIER - 1) * _INCREMENT % _MODULUS


@cache
def _lanes() -> tuple[int, int]:
    """The leaps of 1, 2, 3... steps side by side, so that one long product takes them all."""
    leaps = [(_MULTIPLIER, _INCREMENT)]
    for _ in range(_BATCH_ROWS - 1):
        times, plus = leaps[-1]
        leaps.append((times * _MULTIPLIER % _MODULUS, (plus * _MULTIPLIER + _INCREMENT) % _MODULUS))
    times, plus = (
        int.from_bytes(b"".join(number.to_bytes(32) for number in side))
        for side in zip(*leaps, strict=True)
    )
    return times, plus


def make_records(numbers: range) -> Rows:
    times, plus = _lanes()
    lanes = (times * _leap(numbers.start)[1] + plus).to_bytes(32 * _BATCH_ROWS)
    random = np.frombuffer(lanes, np.uint8).reshape(-1, 32)[: len(numbers), 16:]
    rows = np.empty((len(numbers), RECORD_SIZE), np.uint8)
    rows[:] = list(
        bytes(10) + b"\0\x11" + b"0" * 32 + b"\x88\x99\xaa\xbb" + bytes(48) + b"\xcc\xdd\xee\xff"
    )
    rows[:, :KEY_SIZE] = random[:, :KEY_SIZE]
    rows[:, 28:44] = _hex_digits(np.arange(numbers.start, numbers.stop).astype(">u8"))
    rows[:, 48:96] = _hex_digits(random[:, KEY_SIZE:]).repeat(4, axis=1)
    return rows


def _hex_digits(rows: NDArray[Any]) -> Rows:
    return np.frombuffer(rows.tobytes().hex().upper().encode(), np.uint8).reshape(len(rows), -1)


@batch
def write_records(offsets: Column, lines: Column) -> Iterator[tuple[Column, Column]]:
    for numbers in range_of(lines[0].as_py(), _BATCH_ROWS):
        rows = make_records(numbers)
        group = "org.apache.hadoop.examples.terasort.TeraGen$Counters"
        task_context().count(group, "CHECKSUM", checksum(rows))
        yield _sides(rows)


class CheckFile(Mapper):
    """Reports what is out of order in one file, its first and last keys, and its checksum."""

    def setup(self) -> None:
        self.name = basename(self.context.input_file)
        self.first = self.last = b""
        self.checksum = 0

    @batch
    def map(self, keys: Column, values: Column) -> Any:
        rows = _records(keys, values)
        self.checksum += checksum(rows)
        self.first = self.first or rows[0, :KEY_SIZE].tobytes()
        joined = (self.last or self.first) + rows[:, :KEY_SIZE].tobytes()
        self.last = joined[-KEY_SIZE:]
        in_turn = np.frombuffer(joined, f"S{KEY_SIZE}")
        misplaced = np.flatnonzero(in_turn[1:] < in_turn[:-1])
        pairs = (
            (in_turn[at : at + 1].tobytes(), in_turn[at + 1 : at + 2].tobytes()) for at in misplaced
        )
        return "error", [
            f"misorder in {self.name} between {a.hex(' ')} and {b.hex(' ')}" for a, b in pairs
        ]

    def cleanup(self) -> Pairs:
        if self.first:
            yield f"{self.name}:begin", self.first
            yield f"{self.name}:end", self.last
            yield "checksum", self.checksum


class CheckBetweenFiles(Reducer):
    before = "", b""

    def reduce(self, key: str, values: Iterable[Any]) -> Pairs:
        if key == "checksum":
            yield key, f"{sum(values):x}"
        elif key == "error":
            yield from ((key, value) for value in values)
        else:
            now = key, next(iter(values))
            if now[1] < self.before[1]:
                ends = (f"\n  file {name} key {at.hex(' ')}" for name, at in (self.before, now))
                yield "error", "bad key partitioning:" + "".join(ends)
            self.before = now


def generate(rows: int, maps: int, output: str, run: Runner = Job.run) -> JobResult:
    job = Job(write_records, reducers=0, output_format=TeraOutput(), name="TeraGen")
    return run_on_ranges(job, rows, maps, output, run)


def sort_job(reducers: int = 1) -> Job:
    return Job(
        reducers=reducers,
        total_order=True,
        input_format=TeraInput(),
        output_format=TeraOutput(),
        name="TeraSort",
    )


def validate_job() -> Job:
    return Job(
        CheckFile,
        CheckBetweenFiles,
        input_format=TeraInput(whole_files=True),
        pack_small_files=False,
        name="TeraValidate",
    )

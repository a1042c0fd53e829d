"""Finding lines, by Hadoop's rules.

LF, CRLF and a lone CR each end a line. A piece owns the lines that begin after its start and no
later than its end, and the first piece also the line at 0: so each line is read exactly once.
"""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.formats.source import Chunk, end_of, read_from, read_range
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import BYTES, TEXT, Column, Indices
from minihadoop.proto.mapreduce_pb2 import Piece

_LF, _CR = b"\n\r"


def read_lines(piece: Piece, context: Context) -> Iterator[Batch]:
    """The piece's lines, keyed by their offset."""
    return lines_between(read_from(piece, context), piece.start, end_of(piece))


def read_cut_lines(piece: Piece, context: Context) -> Iterator[Batch]:
    """As `read_lines`, for a piece that was cut where lines begin."""
    chunks = read_range(piece, piece.start, piece.length, context)
    return lines_between(chunks, piece.start, None, owns_first=True)


def split_at(separator: str, lines: Column) -> Batch:
    """What comes before the first separator of each line, and what comes after."""
    mark = separator.encode(errors="surrogateescape")
    offsets, data = columns.layout(lines)
    found = pc.find_substring(lines.view(BYTES), mark).to_numpy()
    begins, ends = offsets[:-1], offsets[1:]
    marks = np.where(found < 0, ends, begins + found)
    after = marks + len(mark) * (found >= 0)
    return Batch(columns.ranges(data, begins, marks), columns.ranges(data, after, ends))


def lines_between(
    chunks: Iterable[Chunk], start: int, end: int | None, *, owns_first: bool = False
) -> Iterator[Batch]:
    """The lines that the range owns, of `chunks` that begin at `start`."""
    position = start
    for text in whole_lines(chunks):
        skipped = len(BOM_UTF8) if position == 0 and bytes(text[:3]) == BOM_UTF8 else 0
        begins, lines = split_lines(text[skipped:])
        begins[1:] += skipped
        begins += position
        first = int(position == start > 0 and not owns_first)
        last = len(begins) if end is None else int(np.searchsorted(begins, end, "right"))
        if first < last:
            yield Batch(pa.array(begins), lines)[first:last]
        position += len(text)
        if end is not None and position > end:
            return


def without_blanks(batch: Batch, spaces: str = " \t") -> Batch:
    """Less the records whose value has nothing but `spaces` and line ends."""
    offsets, data = columns.layout(batch.values)
    # Few lines begin as a blank one could, so few need the regular expression.
    begins_low = data.take(offsets[:-1], mode="clip") <= ord(" ") if len(data) else True
    suspects = np.flatnonzero(begins_low | (np.diff(offsets) == 0))
    texts = columns.take(batch.values.view(BYTES), suspects)
    blank = pc.match_substring_regex(texts, f"^[{spaces}\r\n]*$").to_numpy(zero_copy_only=False)
    return batch.take(np.delete(np.arange(len(batch)), suspects[blank])) if blank.any() else batch


def whole_lines(chunks: Iterable[Chunk]) -> Iterator[memoryview]:
    """The same bytes, cut only at line ends."""
    pending: list[Chunk] = []
    for chunk in chunks:
        if cut := _after_last_line_end(chunk):
            view = memoryview(chunk)
            yield memoryview(b"".join([*pending, view[:cut]])) if pending else view[:cut]
            pending = [view[cut:]] if cut < len(view) else []
        else:
            pending.append(chunk)
    if rest := b"".join(pending):
        yield memoryview(rest)


def split_lines(text: Chunk) -> tuple[Indices, Column]:
    """Where each line of `text` begins, and the lines without their ends."""
    bounds = line_bounds(text)
    # An array of lines and line ends in turn lies over the text; taking the lines copies them.
    lines = columns.take(columns.from_layout(TEXT, bounds, text), np.arange(0, len(bounds) - 1, 2))
    return bounds[:-1:2].copy(), lines


def line_bounds(text: Chunk) -> Indices:
    """0 and then, for each line, where its text stops and where its line end does."""
    data = np.frombuffer(text, np.uint8)
    stops = last_bytes = np.flatnonzero(data == _LF)
    if (data == _CR).any():
        marks = np.flatnonzero((data == _LF) | (data == _CR))
        is_crlf = (data[marks[:-1]] == _CR) & (data[marks[1:]] == _LF) & (np.diff(marks) == 1)
        stops, last_bytes = marks[np.append(True, ~is_crlf)], marks[np.append(~is_crlf, True)]
    if len(data) and data[-1] not in (_LF, _CR):
        stops, last_bytes = np.append(stops, len(data)), np.append(last_bytes, len(data) - 1)
    bounds = np.zeros(2 * len(stops) + 1, np.int64)
    bounds[1::2], bounds[2::2] = stops, last_bytes + 1
    return bounds


def _after_last_line_end(chunk: Chunk) -> int:
    """0 when there is none. A CR that comes last is not yet one: an LF may follow."""
    for start in (max(0, len(chunk) - 4096), 0):
        tail = bytes(chunk[start:])
        if cut := max(tail.rfind(b"\n"), tail.rfind(b"\r", 0, -1)) + 1:
            return start + cut
    return 0

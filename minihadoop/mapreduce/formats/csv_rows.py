"""Finding the rows of a CSV file, in which a quoted field may hold line ends.

Whether a line begins inside quotes depends only on the runs of quote characters before it:

| Run | Afterwards |
|---|---|
| of even length | as before |
| odd, after a delimiter or line end | the opposite: it opens a field, or closes one |
| odd, after anything else | outside: it closes a field, or is a plain character, as in `5" nail` |

So a piece need not read its file from the start. It looks back to the last run of the third kind,
or to a stretch that no odd run interrupts and that is too long to be within one row. Pieces own
rows as they own lines.
"""

from codecs import BOM_UTF8
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats import lines
from minihadoop.mapreduce.formats.inputs import CsvInput
from minihadoop.mapreduce.formats.source import Chunk, read_from, read_range
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import BYTES, INT, Indices
from minihadoop.proto.mapreduce_pb2 import Piece

Flags = NDArray[np.bool_]

_FIRST_LOOK_BACK, _LONGEST_LOOK_BACK = 4096, 1 << 20
_NOWHERE = np.empty(0, np.int64)


class RowFinder:
    def __init__(self, format: CsvInput, piece: Piece, context: Context) -> None:
        self._piece = piece
        self._context = context
        self._quote = format.quote
        self._delimiter = format.delimiter or ","
        self._max_size = format.max_row_size

    def rows(self, end: int | None) -> Iterator[Batch]:
        """The rows that begin by `end` and are not blank, with their line ends, keyed by offset."""
        row_start: int | None = None  # of the row that `pending` begins; None if it is not ours
        pending: list[Chunk] = []
        inside: bool | None = None
        for position, text in self._texts():
            if inside is None:
                inside = self._is_inside(position) if self._piece.start else False
                row_start = None if inside else position
                if end is not None and self._piece.start and position > end:
                    return
            row_ends, inside = self._row_ends(text, inside)
            if len(row_ends):
                bounds = position + row_ends
                if row_start is None:
                    data: Chunk = text[row_ends[0] : row_ends[-1]]
                else:
                    data = b"".join([*pending, text[: row_ends[-1]]])
                    bounds = np.append(row_start, bounds)
                yield from self._owned(bounds, data, end)
                row_start, pending = int(bounds[-1]), [text[row_ends[-1] :]]
            elif row_start is not None:
                pending.append(text)
            position += len(text)
            if end is not None and (position if row_start is None else row_start) > end:
                return
            if row_start is not None and position - row_start > self._max_size:
                raise self._too_long(row_start)
        if inside and row_start is not None:
            raise InvalidJob(
                f"{self._piece.path}: a quote in the row at offset {row_start} is never closed. "
                "If quotes are plain characters in this file, use CsvInput(quote=None)."
            )

    def _texts(self) -> Iterator[tuple[int, memoryview]]:
        """Whole lines and their offset, from the first that the piece could own."""
        position = start = self._piece.start
        for text in lines.whole_lines(read_from(self._piece, self._context)):
            skipped = 0
            if position == start:
                skipped = int(lines.line_bounds(text)[2]) if start else _bom_size(text)
            if skipped < len(text):
                yield position + skipped, text[skipped:]
            position += len(text)

    def _owned(self, bounds: Indices, data: Chunk, end: int | None) -> Iterator[Batch]:
        if end is not None:
            # The byte order mark belongs to the first row, which thus begins at 0.
            least = int(not self._piece.start)
            bounds = bounds[: max(least, int(np.searchsorted(bounds[:-1], end, "right"))) + 1]
        if len(long := np.flatnonzero(np.diff(bounds) > self._max_size)):
            raise self._too_long(int(bounds[long[0]]))
        rows = Batch(
            columns.from_arrow(bounds[:-1]).cast(INT),
            columns.from_layout(BYTES, bounds - bounds[0], data),
        )
        if rows := lines.without_blanks(rows, " \t".replace(self._delimiter, "")):
            yield rows

    def _row_ends(self, text: memoryview, inside: bool) -> tuple[Indices, bool]:
        """Where rows end in these whole lines, and whether the last one stops inside quotes."""
        line_ends = lines.line_bounds(text)[2::2]
        runs, flips = self._odd_runs(text)
        # After each run: the flips since the last run that was none, or since the text began.
        total = np.cumsum(flips) + inside
        states = np.append(inside, (total - np.maximum.accumulate(total * ~flips)) & 1)
        return line_ends[states[np.searchsorted(runs, line_ends)] == 0], bool(states[-1])

    def _is_inside(self, line_start: int) -> bool:
        """Whether the line that begins there goes on with a quoted field."""
        inside, size = False, _FIRST_LOOK_BACK
        calm_until = seen = line_start  # there is no odd run from `seen` up to `calm_until`
        while self._quote and seen and calm_until - seen <= self._max_size:
            start = max(0, seen - size)
            text = b"".join(read_range(self._piece, start, seen - start, self._context))
            skipped = int(lines.line_bounds(text)[2]) if start else _bom_size(text)
            if start and skipped == len(text):  # all of one line
                if size > self._max_size:
                    raise self._too_long(start)
                size *= 4
                continue
            runs, flips = self._odd_runs(text[skipped:])
            last_outside = np.append(-1, np.flatnonzero(~flips))[-1]
            inside ^= bool(np.count_nonzero(flips[last_outside + 1 :]) & 1)
            if last_outside >= 0:
                break
            seen, size = start and start + skipped, max(size, min(4 * size, _LONGEST_LOOK_BACK))
            calm_until = start + skipped + int(runs[0]) if len(runs) else calm_until
        return inside

    def _odd_runs(self, text: Chunk) -> tuple[Indices, Flags]:
        """Where odd runs of quotes begin in these whole lines, and which follow a field's end."""
        data = np.frombuffer(text, np.uint8)
        quotes = np.flatnonzero(data == ord(self._quote)) if self._quote else _NOWHERE
        firsts = np.flatnonzero(np.diff(quotes, prepend=-2) != 1)
        runs = quotes[firsts[np.diff(firsts, append=len(quotes)) & 1 == 1]]
        return runs, (runs == 0) | np.isin(data[runs - 1], list(f"{self._delimiter}\r\n".encode()))

    def _too_long(self, offset: int) -> InvalidJob:
        return InvalidJob(
            f"{self._piece.path}: the row at offset {offset} is over {self._max_size} bytes long. "
            "Look for a quote that is not closed, or raise CsvInput(max_row_size=...)."
        )


def _bom_size(text: Chunk) -> int:
    return len(BOM_UTF8) if text[: len(BOM_UTF8)] == BOM_UTF8 else 0

"""Finding separators in every row of a text column at once."""

import numpy as np
from numpy.typing import NDArray

from minihadoop.mapreduce.formats.lines import line_bounds
from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import Column, Indices

Bytes = NDArray[np.uint8]


class Fields:
    """Rows of text, at least one, as a separator divides them. Positions are offsets in `data`."""

    def __init__(self, data: Bytes, begins: Indices, ends: Indices, separator: bytes) -> None:
        self._data, self.begins, self.ends = data, begins, ends
        self._width = len(separator)
        self._matches = _find(data, separator, begins[0], ends[-1])

    @classmethod
    def of_column(cls, column: Column, separator: bytes) -> "Fields":
        offsets, data = columns.layout(column)
        return cls(data, offsets[:-1], offsets[1:], separator)

    @classmethod
    def of_lines(cls, text: memoryview, separator: bytes) -> "Fields":
        bounds = line_bounds(text)
        return cls(np.frombuffer(text, np.uint8), bounds[:-1:2], bounds[1::2], separator)

    def end_of(self, field: int) -> Indices:
        """Where the separator after `field` stands. A row that has none there gives its end."""
        if field == 1 and len(self._matches) == len(self.begins):  # most often, one in each row
            inside = (self._matches >= self.begins) & (self._matches + self._width <= self.ends)
            if inside.all():
                return self._matches
        matches = np.append(self._matches, len(self._data))
        found = self.begins - self._width
        for _ in range(field):
            found = matches.take(np.searchsorted(matches, found + self._width), mode="clip")
            exhausted = found + self._width > self.ends
            np.copyto(found, self.ends, where=exhausted)
            if exhausted.all():
                break
        return found

    def begin_of(self, field: int) -> Indices:
        """Where `field` begins. For a row with fewer fields, that is past its end."""
        return self.begins if field == 1 else self.end_of(field - 1) + self._width

    def between(self, begins: Indices, ends: Indices) -> Column:
        """A range of each row."""
        return columns.ranges(self._data, begins, ends)

    def cut_at(self, separators: Indices) -> Batch:
        """What stands before the separator, and after it. Without one, all of a row is the key."""
        after = np.minimum(separators + self._width, self.ends)
        return Batch(self.between(self.begins, separators), self.between(after, self.ends))

    def cut_after(self, field: int) -> Batch:
        return self.cut_at(self.end_of(field))


def _find(data: Bytes, separator: bytes, start: int, end: int) -> Indices:
    last = max(start, end - len(separator) + 1)
    matches = np.flatnonzero(data[start:last] == separator[0])
    matches += start
    for distance, byte in enumerate(separator[1:], 1):
        matches = matches[data[matches + distance] == byte]
    return matches

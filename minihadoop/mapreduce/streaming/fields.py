"""Finding separators in every row of a text column at once."""

import numpy as np
from numpy.typing import NDArray

from minihadoop.mapreduce.records import columns
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import TEXT, Column, Indices


class Fields:
    """The rows of `column`, as a separator divides them. Positions are offsets into its data."""

    def __init__(self, column: Column, separator: bytes) -> None:
        offsets, self._data = columns.layout(column)
        self.begins, self.ends = offsets[:-1], offsets[1:]
        self._width = len(separator)
        self._matches = _find(self._data, separator, offsets[0], offsets[-1])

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
        # An array of the ranges and the gaps in turn lies over the data; taking copies the ranges.
        bounds = np.empty(2 * len(begins) + 1, np.int64)
        bounds[:-1:2], bounds[1::2], bounds[-1] = begins, ends, ends[-1] if len(ends) else 0
        ranges = columns.from_layout(TEXT, bounds, self._data)
        return columns.take(ranges, np.arange(0, len(ranges), 2))

    def cut_at(self, separators: Indices) -> Batch:
        """What stands before the separator, and after it. Without one, all of a row is the key."""
        after = np.minimum(separators + self._width, self.ends)
        return Batch(self.between(self.begins, separators), self.between(after, self.ends))


def cut(lines: Column, separator: bytes, key_fields: int) -> Batch:
    fields = Fields(lines, separator)
    return fields.cut_at(fields.end_of(key_fields))


def _find(data: NDArray[np.uint8], separator: bytes, start: int, end: int) -> Indices:
    last = max(start, end - len(separator) + 1)
    matches = np.flatnonzero(data[start:last] == separator[0])
    matches += start
    for distance, byte in enumerate(separator[1:], 1):
        matches = matches[data[matches + distance] == byte]
    return matches

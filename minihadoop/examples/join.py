"""Join two CSV tables on a column that they share: a row for each pair of rows that match.

Each side has a mapper that tags its rows. The tag is part of the key but not of the group, so the
reducer meets the left rows first, and holds only those. Put the smaller table on the left.
"""

from collections.abc import Iterable

from minihadoop.common.spelling import did_you_mean
from minihadoop.mapreduce.api import Mapper, Pairs
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.job import Input, Job

LEFT, RIGHT = 0, 1

Row = dict[str, str]


class Tag(Mapper):
    def __init__(self, column: str, side: int) -> None:
        self.column, self.side = column, side

    def map(self, offset: int, row: Row) -> Pairs:
        if self.column not in row:
            hint = did_you_mean(self.column, row)
            raise InvalidJob(f"There is no column {self.column!r} to join on. {hint}")
        if shared := row.pop(self.column):  # as in SQL, an empty field matches nothing
            yield (shared, self.side), (self.side, {self.column: shared} | row)


def pair_up(key: tuple[str, int], rows: Iterable[tuple[int, Row]]) -> Pairs:
    lefts = []
    for side, row in rows:
        if side == LEFT:
            lefts.append(row)
        else:
            yield from ((None, side_by_side(left, row)) for left in lefts)


def side_by_side(left: Row, right: Row) -> Row:
    joined = dict(left)
    for name, field in list(right.items())[1:]:  # the first is the one that they share
        while name in joined:
            name += "_right"
        joined[name] = field
    return joined


def shared_of(key: tuple[str, int]) -> str:
    return key[0]


def inputs(left: str, right: str, column: str) -> list[Input]:
    return [Input(left, Tag(column, LEFT)), Input(right, Tag(column, RIGHT))]


def job(reducers: int = 1) -> Job:
    return Job(
        reducer=pair_up,
        group_key=shared_of,
        reducers=reducers,
        input_format="csv",
        output_format="csv",
        name="join",
    )

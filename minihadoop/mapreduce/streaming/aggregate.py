"""`-reducer aggregate`: a key `LongValueSum:name` asks for the sum of its values, and so on.

Each kind turns the values of many groups into fewer values of the same form, which makes it its
own combiner. Two kinds have a last step besides, which reports on those.
"""

import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.records import columns, sorting
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import BYTES, FLOAT, INT, TEXT, Column, Indices
from minihadoop.mapreduce.records.groups import Groups
from minihadoop.mapreduce.streaming.fields import Fields


class _Rows(NamedTuple):
    groups: Indices  # the number of each value's group, ascending
    values: Column

    @property
    def starts(self) -> Indices:
        return np.flatnonzero(np.diff(self.groups, prepend=-1))


Fold = Callable[[_Rows], _Rows]


def combine(slices: Iterator[Groups]) -> Iterator[Batch]:
    return (_fold(groups.rows(), final=False) for groups in slices)


def reduce(slices: Iterator[Groups]) -> Iterator[Batch]:
    held: list[Batch] = []  # from the beginning of the last group so far
    for combined in combine(slices):
        last = int(sorting.run_starts(combined.keys)[-1])
        if last or (held and not held[0].keys[:1].equals(combined.keys[:1])):
            yield _fold(Batch.concat([*held, combined[:last]]), final=True)
            held.clear()
        held.append(combined[last:])
    if held:
        yield _fold(Batch.concat(held), final=True)


def _fold(batch: Batch, *, final: bool) -> Batch:
    starts = sorting.run_starts(batch.keys)
    keys = columns.take(batch.keys, starts)
    groups = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(batch)))
    named = Fields.of_column(keys, b":").cut_after(1)
    kinds = named.keys.dictionary_encode()
    kind_of_row = kinds.indices.to_numpy()[groups]
    results = []
    for number, kind in enumerate(columns.to_python(kinds.dictionary)):
        chosen = np.flatnonzero(kind_of_row == number)
        fold, report = _kind(kind)
        try:
            rows = fold(_Rows(groups[chosen], columns.take(batch.values, chosen)))
        except pa.ArrowInvalid as error:
            raise InvalidJob(f"A value for {kind} is not a number of its kind: {error}") from None
        results.append(report(rows) if final and report else rows)
    groups = np.concatenate([rows.groups for rows in results])
    values = columns.concat([rows.values.view(TEXT) for rows in results])
    folded = Batch(columns.take(named.values if final else keys, groups), values)
    return folded.take(np.argsort(groups, kind="stable"))


def _parse(texts: Column, kind: object) -> NDArray[np.generic]:
    numbers: NDArray[np.generic] = (
        pc.ascii_ltrim(pc.ascii_trim_whitespace(texts), "+").cast(kind).to_numpy()
    )
    return numbers


def _add(numbers: NDArray[np.generic], starts: Indices) -> Indices:
    if np.abs(np.add.reduceat(numbers.astype(float), starts)).max() > 2.0**63:
        raise InvalidJob("A sum does not fit in 64 bits. Use DoubleValueSum, or a script.")
    sums: Indices = np.add.reduceat(numbers, starts)
    return sums


def _longs(operation: Callable[..., Indices], rows: _Rows) -> _Rows:
    starts = rows.starts
    results = operation(_parse(rows.values, INT), starts)
    return _Rows(rows.groups[starts], pa.array(results).cast(TEXT))


def _double_sums(rows: _Rows) -> _Rows:
    groups = rows.groups[rows.starts]
    sums = np.bincount(rows.groups, _parse(rows.values, FLOAT))[groups]  # adds in order, as Java
    return _Rows(groups, pa.array(sums).cast(TEXT))


def _java_doubles(rows: _Rows) -> _Rows:
    numbers = _parse(rows.values, FLOAT).tolist()
    return _Rows(rows.groups, pa.array(map(java_double, numbers), TEXT))


def _strings(operation: Callable[..., Indices], rows: _Rows) -> _Rows:
    starts, order = rows.starts, sorting.sort(rows.values).order
    ranks = operation(np.argsort(order), starts)
    return _Rows(rows.groups[starts], columns.take(rows.values, order[ranks]))


def _pairs(rows: _Rows) -> sorting.Sorting:
    """The rows in order of group, with equal values together."""
    codes = rows.values.dictionary_encode().indices.to_numpy()
    pairs = rows.groups << 32 | codes
    order = np.argsort(pairs)
    return sorting.Sorting(order, np.flatnonzero(np.diff(pairs[order], prepend=-1)))


def _distinct(rows: _Rows) -> _Rows:
    order, starts = _pairs(rows)
    return _Rows(rows.groups[order[starts]], columns.take(rows.values, order[starts]))


def _counts(rows: _Rows) -> _Rows:
    starts = rows.starts
    return _Rows(rows.groups[starts], pa.array(np.diff(starts, append=len(rows.groups))).cast(TEXT))


def _weighted(values: Column) -> tuple[Column, NDArray[np.generic]]:
    """A histogram's value is `text`, or `text TAB times`."""
    values = values.view(BYTES)
    values = pc.if_else(
        pc.match_substring(values, "\t"), values, columns.join_bytes(values, b"\t1")
    )
    sides = pc.split_pattern(values, "\t", max_splits=1, reverse=True)
    return pc.list_element(sides, 0), _parse(pc.list_element(sides, 1).view(TEXT), INT)


def _histograms(rows: _Rows) -> _Rows:
    texts, times = _weighted(rows.values)
    order, starts = _pairs(_Rows(rows.groups, texts))
    totals = pa.array(_add(times[order], starts)).cast(TEXT)
    firsts = order[starts]
    return _Rows(
        rows.groups[firsts], columns.join_bytes(columns.take(texts, firsts), b"\t", totals)
    )


def _statistics(rows: _Rows) -> _Rows:
    """How many distinct values; their least, middle, greatest and mean count; its deviation."""
    starts, reports = rows.starts, []
    for counts in np.split(_weighted(rows.values)[1], starts[1:]):
        counts = np.sort(counts)
        mean = counts.sum() / len(counts)
        deviation = math.sqrt(np.cumsum((counts - mean) ** 2)[-1] / len(counts))
        wholes = len(counts), counts[0], counts[len(counts) // 2], counts[-1]
        reports.append("\t".join([*map(str, wholes), java_double(mean), java_double(deviation)]))
    return _Rows(rows.groups[starts], pa.array(reports, TEXT))


def java_double(number: float) -> str:
    """As Java's Double.toString writes it."""
    if not math.isfinite(number):
        return str(Decimal(number))
    text = repr(float(number))
    if not number or 1e-3 <= abs(number) < 1e7:
        return text
    digits, _, exponent = f"{Decimal(text).normalize():e}".partition("e")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"


_KINDS: dict[str, tuple[Fold, Fold | None]] = {
    "LongValueSum": (partial(_longs, _add), None),
    "LongValueMax": (partial(_longs, np.maximum.reduceat), None),
    "LongValueMin": (partial(_longs, np.minimum.reduceat), None),
    "DoubleValueSum": (_double_sums, _java_doubles),
    "StringValueMax": (partial(_strings, np.maximum.reduceat), None),
    "StringValueMin": (partial(_strings, np.minimum.reduceat), None),
    "UniqValueCount": (_distinct, _counts),
    "ValueHistogram": (_histograms, _statistics),
}


def _kind(name: str) -> tuple[Fold, Fold | None]:
    for known, kind in _KINDS.items():
        if known.lower() == name.lower():
            return kind
    raise InvalidJob(
        f"With -reducer aggregate, every key must be KIND:name, but one begins with {name!r:.80}. "
        f"The kinds are {', '.join(_KINDS)}."
    )

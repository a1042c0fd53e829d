"""Any Python values as a bytes column of pickles, and back.

Floats often travel among other values, as ranks do beside a graph. A float's shortest pickle is
an opcode, its eight bytes and a full stop, so those are written and read all at once.
"""

import pickle
from collections.abc import Sequence
from itertools import compress, repeat
from operator import is_, not_
from typing import Any

import cloudpickle
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_FLOAT = np.dtype([("opcode", "S1"), ("number", ">f8"), ("stop", "S1")])


class Pickled(bytes):
    """A value as it was when it was yielded."""


def dumps(value: object) -> bytes:
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError):  # its class has no importable name
        return bytes(cloudpickle.dumps(value))


def dumps_each(values: Sequence[Any]) -> Any:
    is_float = bytes(map(is_, map(type, values), repeat(float)))
    others = compress(values, map(not_, is_float))
    pickles = [each if type(each) is Pickled else dumps(each) for each in others]
    column = pa.array(pickles, pa.large_binary())
    if len(pickles) == len(values):
        return column
    rows = np.empty(len(values) - len(pickles), _FLOAT)
    rows["opcode"], rows["stop"] = pickle.BINFLOAT, pickle.STOP
    rows["number"] = np.fromiter(compress(values, is_float), np.float64)
    floats = pa.Array.from_buffers(
        pa.binary(_FLOAT.itemsize), len(rows), [None, pa.py_buffer(rows)]
    )
    sources = np.argsort(np.frombuffer(is_float, np.uint8), kind="stable")
    places = np.empty_like(sources)
    places[sources] = np.arange(len(values))
    return pa.concat_arrays([column, floats.cast(column.type)]).take(places)


def loads_each(column: Any) -> list[Any]:
    is_float = pc.starts_with(column, pickle.BINFLOAT)  # the others begin with their protocol
    if not is_float.true_count:
        return list(map(pickle.loads, column.to_numpy(zero_copy_only=False)))
    mask, values = is_float.to_numpy(zero_copy_only=False), np.empty(len(column), object)
    floats = column.filter(is_float)
    values[mask] = np.frombuffer(floats.buffers()[2], _FLOAT, len(floats))["number"]
    others = loads_each(column.filter(~mask))
    values[~mask] = np.fromiter(others, object, len(others))
    result: list[Any] = values.tolist()
    return result

"""Checking the settings of formats, as soon as they are given."""

import datetime
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeAlias

from minihadoop.common.spelling import did_you_mean
from minihadoop.mapreduce.errors import InvalidJob

FieldType: TypeAlias = Any  # one of the Python types below, or a pyarrow.DataType

_ARROW_NAMES = {
    str: "string",
    bytes: "binary",
    int: "int64",
    float: "float64",
    bool: "bool",
    datetime.date: "date32",
    datetime.time: "time64[us]",
    datetime.datetime: "timestamp[us]",
}


def arrow_types(types: Mapping[str, FieldType]) -> dict[str, Any]:
    import pyarrow as pa

    return {
        name: pa.type_for_alias(_ARROW_NAMES[kind]) if isinstance(kind, type) else kind
        for name, kind in types.items()
    }


def check_types(types: Mapping[str, FieldType]) -> None:
    if not isinstance(types, Mapping):
        raise InvalidJob(f"Give types by name, as in {{'price': float}}, not as {types!r:.80}.")
    for name, kind in types.items():
        if kind not in list(_ARROW_NAMES) and not type(kind).__module__.startswith("pyarrow"):
            known = ", ".join(each.__name__ for each in _ARROW_NAMES)
            raise InvalidJob(
                f"The type of {name!r} must be an Arrow type or one of {known}, not {kind!r:.80}."
            )


def check_count(name: str, value: object, *, least: int) -> None:
    if type(value) is not int or value < least:
        raise InvalidJob(f"{name} must be a whole number from {least} up, not {value!r:.80}.")


def check_dialect(delimiter: str, quote: str | None) -> None:
    for mark in (delimiter, *([] if quote is None else [quote])):
        if not (isinstance(mark, str) and len(mark) == 1 and mark.isascii()) or mark in "\0\r\n":
            raise InvalidJob(f"A delimiter or quote must be one ASCII character, not {mark!r:.80}.")
    if delimiter == quote:
        raise InvalidJob("The delimiter and the quote must differ.")


def normalize_names(format: object, *settings: str) -> None:
    """Make tuples of settings that list names. A lone name is a list of one."""
    for setting in settings:
        given = getattr(format, setting)
        names = (given,) if isinstance(given, str) else tuple(given)
        if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
            raise InvalidJob(f"{setting} must be a list of different names, not {given!r:.200}.")
        object.__setattr__(format, setting, names)


def check_columns(path: str, wanted: Iterable[str], present: Collection[str]) -> None:
    for name in wanted:
        if name not in present:
            raise InvalidJob(f"{path} has no column {name!r}. {did_you_mean(name, present)}")

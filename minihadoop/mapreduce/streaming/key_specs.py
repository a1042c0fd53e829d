"""The `-k` options of KeyFieldBasedComparator and KeyFieldBasedPartitioner."""

import re
from dataclasses import dataclass, replace
from typing import Any

from minihadoop.mapreduce.api import batch
from minihadoop.mapreduce.errors import InvalidJob

_NUMBER = "([0-9]{1,9})"
_POSITION = rf"{_NUMBER}(?:\.{_NUMBER})?([nr]*)"
_SPEC = re.compile(rf"{_POSITION}(?:,{_POSITION})?")


@dataclass(frozen=True)
class KeySpec:
    """A range of a key. Fields and bytes count from 1, and an end of 0 means the last."""

    field: int = 1
    byte: int = 1
    end_field: int = 0
    end_byte: int = 0
    numeric: bool = False
    reverse: bool = False


def parse_key_specs(options: str) -> tuple[list[KeySpec], list[str]]:
    """The ranges that `options` name, and the words of it that Hadoop passes over."""
    specs, ignored, flags = [], [], ""
    words = iter(options.split())
    for word in words:
        if word in ("-n", "-r", "-nr"):
            flags += word
        elif word.startswith("-k") and (text := word[2:] or next(words, "")):
            specs.append(_parse(text))
        else:
            ignored.append(word)
    if options and not specs:
        specs.append(KeySpec())
    return [s if s.numeric or s.reverse else _flagged(s, flags) for s in specs], ignored


def _parse(text: str) -> KeySpec:
    if match := _SPEC.fullmatch(text):
        field, byte, flags, end_field, end_byte, end_flags = match.groups("")
        spec = KeySpec(int(field), int(byte or 1), int(end_field or 0), int(end_byte or 0))
        if spec.field and spec.byte:
            return _flagged(spec, flags + end_flags)
    raise InvalidJob(
        f"-k{text} is not a key range. Write -kFIELD[.BYTE][nr][,FIELD[.BYTE][nr]], counting "
        "from 1, with a space between ranges: '-k1,1 -k2,2nr'."
    )


def _flagged(spec: KeySpec, flags: str) -> KeySpec:
    return replace(spec, numeric="n" in flags, reverse="r" in flags)


@dataclass(frozen=True)
class KeyFields:
    """Some ranges of every key. Its methods are a job's `sort_key` and its `partitioner`."""

    specs: list[KeySpec]
    separator: bytes

    @batch
    def sort_keys(self, keys: Any) -> Any:
        from minihadoop.mapreduce.streaming.key_fields import sort_keys

        return sort_keys(keys, self.specs, self.separator)

    @batch
    def partitions(self, keys: Any, count: int) -> Any:
        from minihadoop.mapreduce.streaming.key_fields import partitions

        return partitions(keys, self.specs, self.separator, count)

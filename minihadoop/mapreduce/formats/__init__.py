"""How files become records, and records become files. docs/records.md describes each format.

The classes only describe a format. Their work is in the modules beside them, loaded on first use,
so that submitting a job does not load Arrow.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from minihadoop.common.spelling import did_you_mean
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats.inputs import (
    CsvInput,
    InputFormat,
    JsonLinesInput,
    KeyValueTextInput,
    NLineInput,
    ParquetInput,
    TextInput,
    WholeFileInput,
)
from minihadoop.mapreduce.formats.outputs import (
    CsvOutput,
    JsonLinesOutput,
    OutputFormat,
    ParquetOutput,
    RecordWriter,
    TextOutput,
)

__all__ = [
    "CsvInput",
    "CsvOutput",
    "InputFormat",
    "JsonLinesInput",
    "JsonLinesOutput",
    "KeyValueTextInput",
    "NLineInput",
    "OutputFormat",
    "ParquetInput",
    "ParquetOutput",
    "RecordWriter",
    "TextInput",
    "TextOutput",
    "WholeFileInput",
]

Format = TypeVar("Format")

INPUT_FORMATS: dict[str, Callable[[], InputFormat]] = {
    "text": TextInput,
    "keyvalue": KeyValueTextInput,
    "nline": NLineInput,
    "wholefile": WholeFileInput,
    "csv": CsvInput,
    "tsv": partial(CsvInput, delimiter="\t"),
    "jsonl": JsonLinesInput,
    "parquet": ParquetInput,
}
OUTPUT_FORMATS: dict[str, Callable[[], OutputFormat]] = {
    "text": TextOutput,
    "csv": CsvOutput,
    "tsv": partial(CsvOutput, delimiter="\t"),
    "jsonl": JsonLinesOutput,
    "parquet": ParquetOutput,
}


def named(choice: Format | str, formats: Mapping[str, Callable[[], Format]]) -> Format:
    """`choice` itself, or the format of that name with its default settings."""
    if isinstance(choice, str):
        if choice.lower() not in formats:
            raise InvalidJob(f"There is no format {choice!r}. {did_you_mean(choice, formats)}")
        return formats[choice.lower()]()
    kind = InputFormat if formats is INPUT_FORMATS else OutputFormat
    if not isinstance(choice, kind):
        example = kind.__name__.replace("Format", "")
        raise InvalidJob(f"{choice!r:.80} is no {kind.__name__}. Give 'csv' or Csv{example}().")
    return choice

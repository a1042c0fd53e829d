"""The files that one attempt writes to HDFS: its part, and its share of each named output."""

import io
import re
from collections import defaultdict
from contextlib import ExitStack
from typing import Any, BinaryIO, cast

from minihadoop.hdfs.client import FileSystem
from minihadoop.mapreduce import formats
from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.counters import Standard
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats import OutputFormat, RecordWriter
from minihadoop.mapreduce.job import Job
from minihadoop.mapreduce.output import work_name
from minihadoop.mapreduce.records.batch import Batch
from minihadoop.mapreduce.records.columns import SCALAR_TYPES, snapshot

MAX_NAMED_OUTPUTS = 100
MAIN = "part"

_NAMED_BATCH_ROWS = 1024
_SMALL_FILE_SIZE = 256 << 10


class _PartFile(io.RawIOBase):
    """Opened on HDFS only once it proves large: small files take fewer calls when written whole."""

    def __init__(self, fs: FileSystem, path: str, closer: ExitStack) -> None:
        self._fs = fs
        self._closer = closer
        self.path = path
        self.held = bytearray()
        self.opened: io.BufferedIOBase | None = None

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.opened.tell() if self.opened else len(self.held)

    def write(self, data: Any) -> int:
        view = memoryview(data)
        if not self.opened:
            if len(self.held) + view.nbytes <= _SMALL_FILE_SIZE:
                self.held += view
                return view.nbytes
            self.opened = self._closer.enter_context(self._fs.open(self.path, "wb", parents=False))
            self.opened.write(self.held)
        return self.opened.write(view)


class Parts(ExitStack):
    """Leaving it closes the files or, on an exception, drops them.

    No folder is ever made for them: if the work folder has gone, so has this attempt's master.
    """

    def __init__(self, job: Job, context: Context, work_folder: str) -> None:
        super().__init__()
        self._job = job
        self._context = context
        self._work_folder = work_folder
        self._writers: dict[str, RecordWriter] = {}
        self._files: list[_PartFile] = []
        self._pairs: dict[str, list[tuple[Any, Any]]] = defaultdict(list)
        self.names: list[str] = []

    def write_pair(self, name: str, key: Any, value: Any) -> None:
        if name not in self._pairs:
            self._check(name)
        pairs = self._pairs[name]
        pairs.append((key, value if type(value) in SCALAR_TYPES else snapshot(value)))
        if len(pairs) >= _NAMED_BATCH_ROWS:
            self._flush(name)

    def format(self, name: str = MAIN) -> OutputFormat:
        choice = self._job.named_outputs.get(name, self._job.output_format)
        return formats.named(choice, formats.OUTPUT_FORMATS)

    def writer(self, name: str = MAIN) -> RecordWriter:
        if name not in self._writers:
            job, context, format = self._job, self._context, self.format(name)
            pattern = job.part_name if name == MAIN else name + "-{kind}-{index:05d}"
            kind = "m" if context.is_map else "r"
            file_name = pattern.format(kind=kind, index=context.index) + format.extension
            path = f"{self._work_folder}/{work_name(context.attempt_id, file_name)}"
            file = _PartFile(context.fs, path, self)
            self._writers[name] = format.writer(cast(BinaryIO, file))
            self._files.append(file)
            self.names.append(file_name)
        return self._writers[name]

    def finish(self) -> None:
        for name in self._pairs:
            self._flush(name)
        for writer in self._writers.values():
            writer.close()
        if small := {file.path: file.held for file in self._files if file.opened is None}:
            self._context.fs.write_many(small, parents=False)
        if self._files:
            self._context.add(Standard.HDFS_BYTES_WRITTEN, sum(file.tell() for file in self._files))

    def _flush(self, name: str) -> None:
        if pairs := self._pairs[name]:
            self.writer(name).write(Batch.from_python(*zip(*pairs, strict=True)))
            pairs.clear()

    def _check(self, name: str) -> None:
        if name == MAIN or not (isinstance(name, str) and re.fullmatch(r"[^\W_][\w.=-]*", name)):
            raise InvalidJob(
                f"{name!r:.80} cannot name an output. Use letters, digits and `_.=-`, begin with "
                f"a letter or digit, and avoid {MAIN!r}."
            )
        if len(self._pairs) >= MAX_NAMED_OUTPUTS:
            raise InvalidJob(f"A task may write to {MAX_NAMED_OUTPUTS} named outputs at most.")

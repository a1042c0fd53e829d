"""Finding a job's input files, and where their blocks lie."""

import os
from collections.abc import Iterator, Sequence

from minihadoop.hdfs.client import FileStatus, FileSystem
from minihadoop.hdfs.client.glob import glob, is_pattern, split_paths
from minihadoop.mapreduce import formats
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.job import Input, Inputs, Job, chain_of
from minihadoop.mapreduce.program import Source
from minihadoop.mapreduce.spec import Block, InputFile


def sources_of(job: Job, inputs: Inputs) -> list[Source]:
    listed = [inputs] if isinstance(inputs, str | os.PathLike | Input) else list(inputs)
    if not listed:
        raise InvalidJob("A job needs at least one input path.")
    return [
        Source(
            path=os.fspath(each.path),
            format=formats.named(each.format or job.input_format, formats.INPUT_FORMATS),
            mappers=chain_of(each.mapper or job.mapper),
        )
        for each in (item if isinstance(item, Input) else Input(item) for item in listed)
    ]


def list_files(fs: FileSystem, sources: Sequence[Source], recursive: bool) -> list[InputFile]:
    return [
        InputFile(
            path=file.path,
            size=file.size,
            input=index,
            blocks=[
                Block(block.offset, block.length, tuple(block.nodes), tuple(block.racks))
                for block in file.blocks
                if block.length
            ],
            cuts=source.format.cuts(fs, file),
        )
        for index, source in enumerate(sources)
        for pattern in split_paths(source.path)
        for file in _matching(fs, pattern, recursive)
    ]


def matches_of(fs: FileSystem, pattern: str, *, hidden_too: bool = False) -> list[FileStatus]:
    """The files and folders that an input names. It must name some."""
    matches = glob(fs, pattern, locations=True)
    matches = matches if hidden_too else _visible(matches)
    if not matches:
        problem = "matches no files" if is_pattern(pattern) else "does not exist"
        if fs.exists(pattern):
            problem = "is hidden, as its name begins with `_` or `.`. Rename it"
        elif os.path.exists(pattern):
            problem += " on HDFS. To use the local one, copy it in with `hdfs dfs -put`"
        raise FileNotFoundError(f"Input path {fs.resolve(pattern)} {problem}.")
    return matches


def _matching(fs: FileSystem, pattern: str, recursive: bool) -> Iterator[FileStatus]:
    for match in matches_of(fs, pattern):
        yield from _files_in(fs, match, recursive) if match.is_dir else [match]


def _files_in(fs: FileSystem, folder: FileStatus, recursive: bool) -> Iterator[FileStatus]:
    for entry in _visible(fs.listdir(folder.path, locations=True)):
        if not entry.is_dir:
            yield entry
        elif recursive:
            yield from _files_in(fs, entry, recursive)
        else:
            raise IsADirectoryError(
                f"Not a file: {entry.path}. To read folders inside an input, use Job(recursive="
                "True), or -D mapreduce.input.fileinputformat.input.dir.recursive=true."
            )


def _visible(entries: Sequence[FileStatus]) -> list[FileStatus]:
    return [entry for entry in entries if not entry.name.startswith(("_", "."))]

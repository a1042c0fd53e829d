"""Serving map output from a NodeManager, which loads this class by name."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import ClassVar

from minihadoop.common.rpc import Context, pack
from minihadoop.mapreduce.shuffle.layout import output_path, read_extents
from minihadoop.proto.common_pb2 import Frame
from minihadoop.proto.mapreduce_pb2 import FetchRequest, Manifest

_FRAME_SIZE = 1 << 20


class ShuffleService:
    SERVICE: ClassVar[str] = "minihadoop.mapreduce.Shuffle"

    def __init__(self, app_folder: Callable[[str], Path]) -> None:
        self._app_folder = app_folder

    async def Fetch(self, request: FetchRequest, context: Context) -> AsyncIterator[Frame]:
        folder = self._app_folder(request.application)
        frames = _frames(
            [output_path(folder, each) for each in request.attempts], request.partition
        )
        while (frame := await asyncio.to_thread(next, frames, None)) is not None:
            yield frame


def _frames(paths: list[Path], partition: int) -> Iterator[Frame]:
    found = [read_extents(path, partition) for path in paths]
    header = Manifest()
    for extents in found:
        header.outputs.add(missing=extents is None, run_sizes=[size for _, size in extents or ()])
    parts: list[bytes] = []
    room = _FRAME_SIZE
    for path, extents in zip(paths, found, strict=True):
        if not extents:
            continue
        with path.open("rb", buffering=0) as file:
            for offset, size in extents:
                end = offset + size
                while offset < end:
                    length = min(room, end - offset)
                    parts.append(os.pread(file.fileno(), length, offset))
                    offset, room = offset + length, room - length
                    if not room:
                        yield pack(header, *parts)
                        header, parts, room = Manifest(), [], _FRAME_SIZE
    yield pack(header, *parts)

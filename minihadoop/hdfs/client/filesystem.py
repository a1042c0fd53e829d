"""The client of the file system: `Browser`, and the content of files."""

import errno
import hashlib
import io
import os
import struct
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, TypedDict, Unpack, overload

from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs import paths
from minihadoop.hdfs.checksums import HADOOP_CHUNK_SIZE
from minihadoop.hdfs.client import batches, reader, transfer
from minihadoop.hdfs.client.browsing import AnyPath, Browser, natural
from minihadoop.hdfs.client.status import Checksum, FileStatus
from minihadoop.hdfs.client.transfer import Progress
from minihadoop.hdfs.client.writer import FileWriter, TextWriter
from minihadoop.hdfs.errors import os_error
from minihadoop.proto.namenode_pb2 import FileOptions

_READ_BUFFER_SIZE = 64 << 10


class NewFile(TypedDict, total=False):
    """Settings for the files that a call creates. Those left out come from the config."""

    replication: int | None
    block_size: int | None
    permission: int | None
    # Whether missing folders are made. The default is that they are.
    parents: bool


class FileSystem(Browser):
    """The cluster's files. Thread-safe, and cheap to make: it connects on first use."""

    @overload
    def open(self, path: AnyPath | FileStatus, mode: Literal["rb"] = "rb") -> io.BufferedReader: ...
    @overload
    def open(
        self,
        path: AnyPath,
        mode: Literal["wb", "xb", "ab"],
        *,
        atomic: bool = False,
        **settings: Unpack[NewFile],
    ) -> FileWriter: ...
    @overload
    def open(
        self,
        path: AnyPath | FileStatus,
        mode: str,
        *,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        atomic: bool = False,
        **settings: Unpack[NewFile],
    ) -> Any: ...
    def open(
        self,
        path: AnyPath | FileStatus,
        mode: str = "rb",
        *,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        atomic: bool = False,
        **settings: Unpack[NewFile],
    ) -> Any:
        """As Python's `open`, for modes r, w, x and a. Text is UTF-8 unless `encoding` differs.

        With `atomic`, a new file has a hidden name until it is closed, and only then replaces
        what is at `path`.
        """
        kind, binary = mode.strip("bt"), "b" in mode
        if kind not in ("r", "w", "x", "a") or len(mode) > 2:
            raise InvalidRequest(
                f"Invalid mode {mode!r}: use r, w, x or a, with b or t. A file can be added to "
                "or truncated, but not changed in the middle."
            )
        encoding = encoding or "utf-8"
        if not binary:
            io.TextIOWrapper(io.BytesIO(), encoding, errors, newline)  # fail before any change
        if kind == "r":
            raw = reader.FileReader(self._connection, self._located(path))
            buffered = io.BufferedReader(raw, _READ_BUFFER_SIZE)
            return buffered if binary else io.TextIOWrapper(buffered, encoding, errors, newline)
        target = path.path if isinstance(path, FileStatus) else self.resolve(path)
        writer = self._writer(target, kind, self._options(kind == "w", settings), atomic)
        return writer if binary else TextWriter(writer, encoding, errors, newline)

    def read_range(
        self,
        path: AnyPath | FileStatus,
        offset: int = 0,
        length: int | None = None,
        *,
        chunk_size: int = reader.CHUNK_SIZE,
    ) -> Iterator[memoryview]:
        """Verified pieces of a file, up to its end at most. Each stays valid when the next comes.

        A status that carries its locations spares the call to the NameNode.
        """
        if min(offset, length or 0, chunk_size - 1) < 0:
            raise InvalidRequest("An offset or length cannot be negative, nor a chunk size 0.")
        file = self._located(path)
        end = file.size if length is None else min(offset + length, file.size)
        return reader.read_range(self._connection, file, offset, end, chunk_size)

    def read_bytes(self, path: AnyPath | FileStatus) -> bytes:
        return b"".join(self.read_range(path))

    def write_bytes(
        self, path: AnyPath, data: Any, *, overwrite: bool = True, **settings: Unpack[NewFile]
    ) -> None:
        """The file appears whole and durable, or not at all."""
        self.write_many([(path, data)], overwrite=overwrite, **settings)

    def write_many(
        self,
        files: Mapping[Any, Any] | Iterable[tuple[AnyPath, Any]],
        *,
        overwrite: bool = True,
        **settings: Unpack[NewFile],
    ) -> None:
        """As `write_bytes` for each file, in order. Small ones share calls and syncs."""
        options, connection = self._options(overwrite, settings), self._connection
        batcher = batches.Batcher(connection, self.user, options)
        for given, data in files.items() if isinstance(files, Mapping) else files:
            paths.split(path := self.resolve(given))
            if memoryview(data).nbytes <= batcher.max_file_size:
                batcher.add(path, data if isinstance(data, bytes) else memoryview(data).tobytes())
                continue
            batcher.flush()
            with FileWriter.create(connection, self.user, path, options, atomic=True) as file:
                file.write(data)
        batcher.flush()

    def put(
        self,
        local: AnyPath,
        path: AnyPath,
        *,
        overwrite: bool = False,
        progress: Progress | None = None,
        **settings: Unpack[NewFile],
    ) -> None:
        """Copy a local file or folder to exactly `path`. A folder merges with one that is there."""
        self.put_many([(local, path)], overwrite=overwrite, progress=progress, **settings)

    def put_many(
        self,
        pairs: Iterable[tuple[AnyPath, AnyPath]],
        *,
        overwrite: bool = False,
        progress: Progress | None = None,
        **settings: Unpack[NewFile],
    ) -> None:
        """`progress` is told of each further number of bytes done."""
        resolved = [(os.fspath(local), self.resolve(path)) for local, path in pairs]
        options = self._options(overwrite, settings)
        transfer.upload(self._connection, self.user, resolved, options, progress or int)

    def get(
        self,
        path: AnyPath,
        local: AnyPath,
        *,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> None:
        """Copy a file or folder to exactly `local`. A folder merges with one that is there."""
        transfer.download(self, self.resolve(path), os.fspath(local), overwrite, progress or int)

    def get_many(
        self,
        pairs: Iterable[tuple[AnyPath, AnyPath]],
        *,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> None:
        for path, local in pairs:
            self.get(path, local, overwrite=overwrite, progress=progress)

    def checksum(self, path: AnyPath) -> Checksum:
        """The DataNodes compute it, so no data travels."""
        file = self._located(path)
        readers = [reader.BlockReader(self._connection, file.path, block) for block in file.blocks]
        digests = b"".join(self._connection.at_once(reader.BlockReader.digest, readers))
        # Hadoop digests the whole of a buffer that starts at 32 bytes and doubles.
        padded = digests.ljust(max(32, 1 << (len(digests) - 1).bit_length()), b"\0")
        chunk_size = HADOOP_CHUNK_SIZE if digests else 0
        per_block = -(-file.block_size // HADOOP_CHUNK_SIZE) if len(file.blocks) > 1 else 0
        return Checksum(
            f"MD5-of-{per_block}MD5-of-{chunk_size}{'CRC32C' if digests else 'CRC32'}",
            struct.pack(">IQ", chunk_size, per_block)
            + hashlib.md5(padded, usedforsecurity=False).digest(),
        )

    def _located(self, path: AnyPath | FileStatus) -> FileStatus:
        if not isinstance(path, FileStatus):
            path = self.stat(path, locations=True)
        elif path.size and not path.blocks:
            path = self.stat(path.path, locations=True)
        if path.is_dir:
            raise os_error(errno.EISDIR, path.path)
        return path

    def _writer(self, path: str, kind: str, options: FileOptions, atomic: bool) -> FileWriter:
        if kind == "a":
            try:
                return FileWriter.append(self._connection, self.user, path)
            except FileNotFoundError:
                atomic = False  # as Python does, appending to nothing creates the file
        return FileWriter.create(self._connection, self.user, path, options, atomic)

    def _options(self, overwrite: bool, settings: NewFile) -> FileOptions:
        if unknown := settings.keys() - NewFile.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        config = self.config.hdfs
        chosen: dict[str, Any] = {
            "replication": config.replication,
            "block_size": config.block_size,
            "permission": 0o644,
            "parents": True,
            **{name: value for name, value in settings.items() if value is not None},
        }
        return FileOptions(
            replication=natural("Replication", chosen["replication"]),
            block_size=natural("A block size", chosen["block_size"], 63),
            mode=natural("A mode", chosen["permission"]),
            overwrite=overwrite,
            parents=chosen["parents"],
        )

"""Copying files and folders between this machine and the cluster. None is left half made."""

import errno
import os
import stat
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from minihadoop.hdfs import paths
from minihadoop.hdfs.client import batches
from minihadoop.hdfs.client.connection import Connection, caller
from minihadoop.hdfs.client.drafts import drafted
from minihadoop.hdfs.client.status import FileStatus
from minihadoop.hdfs.client.writer import FileWriter
from minihadoop.hdfs.errors import os_error
from minihadoop.hdfs.packets import PACKET_SIZE
from minihadoop.proto import namenode_pb2 as pb

if TYPE_CHECKING:
    from minihadoop.hdfs.client.filesystem import FileSystem

Progress = Callable[[int], object]


def upload(
    connection: Connection,
    user: str,
    pairs: Iterable[tuple[str, str]],
    options: pb.FileOptions,
    progress: Progress,
) -> None:
    folders: list[str] = []
    files: list[tuple[str, str, int | None]] = []
    for local, path in pairs:
        _survey(local, path, folders, files)
    for start in range(0, len(folders), batches.BATCH_FILES):
        connection.namenode.MakeDirectories(
            pb.MakeDirectoriesRequest(
                caller=caller(user),
                paths=folders[start : start + batches.BATCH_FILES],
                mode=0o755,
                parents=options.parents,
                exist_ok=True,
            )
        )

    batcher = batches.Batcher(connection, user, options, progress)
    for local, path, size in files:
        with open(local, "rb", buffering=0) as source:
            small = size is not None and size <= batcher.max_file_size
            data = source.readall() if small else b""
            if small and len(data) <= batcher.max_file_size:  # it may have grown since
                batcher.add(path, data)
                continue
            with FileWriter.create(connection, user, path, options, atomic=True) as target:
                progress(target.write(data))
                buffer = memoryview(bytearray(PACKET_SIZE))
                while count := source.readinto(buffer):
                    progress(target.write(buffer[:count]))
    batcher.flush()


def _survey(
    top: str, top_path: str, folders: list[str], files: list[tuple[str, str, int | None]]
) -> None:
    """List what is to be copied, so that what cannot be is refused before anything is written."""
    pending: list[tuple[str, str, frozenset[tuple[int, int]]]] = [(top, top_path, frozenset())]
    while pending:
        local, path, above = pending.pop()
        paths.check(path)
        found = os.stat(local)
        if stat.S_ISREG(found.st_mode):
            files.append((local, path, found.st_size))
        elif stat.S_ISDIR(found.st_mode):
            if (identity := (found.st_dev, found.st_ino)) in above:
                raise os_error(errno.ELOOP, local)
            folders.append(path)
            above |= {identity}
            names = sorted(os.listdir(local), reverse=True)
            pending += [(os.path.join(local, n), paths.join(path, n), above) for n in names]
        elif above:
            raise os_error(errno.EINVAL, local, "Not a regular file or a directory")
        else:
            files.append((local, path, None))  # a pipe or device, named on purpose


def download(fs: "FileSystem", path: str, local: str, overwrite: bool, progress: Progress) -> None:
    top = fs.stat(path, locations=True)
    if not top.is_dir:
        return _download_file(fs, top, local, overwrite, progress)
    os.makedirs(local, exist_ok=True)
    for status in fs.walk(top.path, locations=True):
        target = os.path.join(local, status.path.removeprefix(top.path).lstrip("/"))
        if status.is_dir:
            os.makedirs(target, exist_ok=True)
        else:
            _download_file(fs, status, target, overwrite, progress)
    return None


def _download_file(
    fs: "FileSystem", status: FileStatus, local: str, overwrite: bool, progress: Progress
) -> None:
    if os.path.lexists(local) and (os.path.isdir(local) or not overwrite):
        raise os_error(errno.EISDIR if overwrite else errno.EEXIST, local)
    with drafted(local) as file:
        for piece in fs.read_range(status):
            progress(file.write(piece))

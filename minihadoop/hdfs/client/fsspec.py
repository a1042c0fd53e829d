"""`minihadoop://` paths for pandas, PyArrow, DuckDB and whatever else uses fsspec."""

import errno
import os
import posixpath
import re
import shutil
import uuid
from datetime import UTC, datetime
from glob import has_magic
from typing import Any

from fsspec.callbacks import DEFAULT_CALLBACK
from fsspec.spec import AbstractBufferedFile, AbstractFileSystem
from fsspec.utils import stringify_path

from minihadoop.common.config import Config, load_config
from minihadoop.hdfs.client import FileStatus, FileSystem, changes
from minihadoop.hdfs.errors import os_error

_PREFIX = re.compile(r"minihadoop:(?://([^/]*))?")
_CHUNK = 1 << 20


class MiniHadoopFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """`config` is a Config or the path of a config file; left out, the environment names it."""

    protocol = "minihadoop"
    root_marker = "/"
    # The same arguments mean another cluster once the environment changes, as between tests.
    cachable = False

    def __init__(
        self,
        config: Config | str | os.PathLike[str] | None = None,
        user: str | None = None,
        authority: str = "",
        **options: Any,
    ) -> None:
        super().__init__(**options)
        if not isinstance(config, Config):
            config = load_config(os.fspath(config) if config else None)
        self.client = FileSystem(config, user=user)
        self.client.resolve(f"minihadoop://{authority}/")  # refuses another cluster's address
        # Only an instance knows the home folder, where relative paths start.
        self._strip_protocol = self._resolve  # type: ignore[method-assign]

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(each) for each in path]
        text = stringify_path(path)
        prefix = _PREFIX.match(text)
        return text[prefix.end() if prefix else 0 :].rstrip("/") or "/"

    @staticmethod
    def _get_kwargs_from_urls(path: str) -> dict[str, str]:
        prefix = _PREFIX.match(path)
        return {"authority": prefix[1]} if prefix and prefix[1] else {}

    def _resolve(self, path: Any) -> Any:
        if isinstance(path, list):
            return [self._resolve(each) for each in path]
        return self.client.resolve(stringify_path(path) or "/")

    @property
    def fsid(self) -> str:
        return self.client.uri

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        try:
            return _info(self.client.stat(self._resolve(path)))
        except NotADirectoryError:
            raise os_error(errno.ENOENT, path) from None

    def exists(self, path: str, **options: Any) -> bool:
        """Unlike fsspec's own, it does not take a cluster that is down for a missing file."""
        return self.client.exists(self._resolve(path))

    def ls(self, path: str, detail: bool = True, **options: Any) -> list[Any]:
        entries = self.client.listdir(self._resolve(path))
        return [_info(entry) if detail else entry.path for entry in entries]

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self.info(path)["mtime"], UTC)

    def mkdir(self, path: str, create_parents: bool = True, **options: Any) -> None:
        self.client.mkdir(self._resolve(path), parents=create_parents)

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        self.client.mkdir(self._resolve(path), parents=True, exist_ok=exist_ok)

    def rmdir(self, path: str) -> None:
        if self.info(path)["type"] != "directory":
            raise os_error(errno.ENOTDIR, path)
        self.rm_file(path)

    def rm_file(self, path: str) -> None:
        self.client.delete(self._resolve(path))

    def rm(self, path: Any, recursive: bool = False, maxdepth: int | None = None) -> None:
        if maxdepth is not None:
            super().rm(path, recursive, maxdepth)
            return
        paths = self.expand_path(path)[::-1]
        deleted = self.client.try_each([changes.delete(p, recursive=recursive) for p in paths])
        for each, is_gone in zip(paths, deleted, strict=True):
            if not is_gone:
                self.client.delete(each, recursive=recursive)  # which says why not

    def mv(self, path1: Any, path2: Any, *args: Any, **options: Any) -> None:
        """One path is renamed atomically. Lists, patterns and merges are copied, then deleted."""
        if isinstance(path1, str) and isinstance(path2, str) and not has_magic(path1):
            source, target = self._resolve(path1), self._resolve(path2)
            if source == target:
                return
            if path2.endswith("/") or self.isdir(target):
                target = posixpath.join(target, posixpath.basename(source))
            if not (path1.endswith("/") or options.get("maxdepth") or self.isdir(target)):
                self.makedirs(posixpath.dirname(target), exist_ok=True)
                self.client.rename(source, target, overwrite=True)
                return
        super().mv(path1, path2, *args, **options)

    def chmod(self, path: str, mode: int) -> None:
        self.client.chmod(self._resolve(path), mode)

    def touch(self, path: str, truncate: bool = True, **options: Any) -> None:
        if truncate or not self.exists(path):
            self.pipe_file(path, b"")
        else:
            self.client.set_times(self._resolve(path), mtime=datetime.now(UTC).timestamp())

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **options: Any
    ) -> bytes:
        if start is None and end is None:
            return self.client.read_bytes(self._resolve(path))
        start, end, _ = slice(start, end).indices(self.size(path))
        return b"".join(self.client.read_range(self._resolve(path), start, max(0, end - start)))

    def pipe(self, path: Any, value: Any = None, mode: str = "overwrite", **options: Any) -> None:
        """Many small files share calls and syncs."""
        if self._intrans or not isinstance(path, dict):
            super().pipe(path, value, mode=mode)
        else:
            files = ((self._resolve(name), data) for name, data in path.items())
            self.client.write_many(files, overwrite=mode != "create")

    def pipe_file(self, path: str, value: bytes, mode: str = "overwrite", **options: Any) -> None:
        if self._intrans:
            super().pipe_file(path, value, mode)
        else:
            self.client.write_bytes(self._resolve(path), value, overwrite=mode != "create")

    def cp_file(self, path1: str, path2: str, **options: Any) -> None:
        if self.info(path1)["type"] == "directory":
            self.makedirs(path2, exist_ok=True)
        elif self._resolve(path1) != self._resolve(path2):
            with self.open(path1, "rb") as source, self.open(path2, "wb") as target:
                shutil.copyfileobj(source, target, _CHUNK)

    def put(
        self,
        lpath: Any,
        rpath: Any,
        recursive: bool = False,
        callback: Any = DEFAULT_CALLBACK,
        maxdepth: int | None = None,
        **options: Any,
    ) -> None:
        """Many small files share calls and syncs, unless a callback is to hear of each."""
        deferred: list[tuple[str, str]] = []
        if callback is DEFAULT_CALLBACK:
            options["deferred"] = deferred
        super().put(lpath, rpath, recursive, callback, maxdepth, **options)
        self.client.put_many(deferred, overwrite=options.get("mode") != "create")

    def put_file(
        self,
        lpath: str,
        rpath: str,
        callback: Any = DEFAULT_CALLBACK,
        mode: str = "overwrite",
        deferred: list[tuple[str, str]] | None = None,
        **options: Any,
    ) -> None:
        if os.path.isdir(lpath) or self._intrans:
            super().put_file(lpath, rpath, callback, mode)
        elif deferred is not None:
            deferred.append((lpath, self._resolve(rpath)))
        else:
            callback.set_size(os.path.getsize(lpath))
            self.client.put(
                lpath,
                self._resolve(rpath),
                overwrite=mode != "create",
                progress=callback.relative_update,
            )

    def _open(self, path: str, mode: str = "rb", autocommit: bool = True, **options: Any) -> Any:
        if mode == "rb":
            return self.client.open(path, "rb")
        if not autocommit:
            return _Draft(self, path, mode)
        # An old file is replaced only by a whole one.
        atomic = mode == "wb" and self.client.exists(path)
        return self.client.open(path, mode, atomic=atomic, replication=options.get("replication"))


class _Draft(AbstractBufferedFile):  # type: ignore[misc]
    """A file of a transaction, which has a hidden name until the commit."""

    def __init__(self, fs: MiniHadoopFileSystem, path: str, mode: str) -> None:
        if mode == "ab":
            raise ValueError("A transaction cannot append; append outside it.")
        super().__init__(fs, path, mode, autocommit=False)
        self._hidden = posixpath.join(posixpath.dirname(path), f".draft-{uuid.uuid4().hex}")
        self._file = fs.client.open(self._hidden, "xb")

    def _upload_chunk(self, final: bool = False) -> None:
        self._file.write(self.buffer.getvalue())
        if final:
            self._file.close()

    def commit(self) -> None:
        self.close()
        self.fs.client.rename(self._hidden, self.path, overwrite=self.mode == "wb")

    def discard(self) -> None:
        self.close()
        self.fs.client.delete(self._hidden, missing_ok=True)


def _info(status: FileStatus) -> dict[str, Any]:
    return {
        "name": status.path,
        "size": status.size,
        "type": "directory" if status.is_dir else "file",
        "mtime": status.mtime,
        "mode": status.mode,
        "owner": status.owner,
        "group": status.group,
        "replication": status.replication,
        "ino": status.file_id,
    }

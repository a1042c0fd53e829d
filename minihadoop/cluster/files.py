"""Writing the small files that describe a cluster."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from minihadoop.common import disk


def write_file(
    path: Path, content: str | bytes, *, mode: int = 0o600, keep: bool = False, durable: bool = True
) -> None:
    """Write `path` whole or not at all. With `keep`, a file that exists is left as it is."""
    data = content.encode() if isinstance(content, str) else content
    if path.exists() and (keep or path.read_bytes() == data):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            os.fchmod(descriptor, mode)
            file.write(data)
            file.flush()
            if durable:
                disk.sync(descriptor)
        with suppress(FileExistsError):  # another writer was first
            (os.link if keep else os.replace)(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    if durable:
        disk.sync_path(path.parent)


def write_settings(path: Path, settings: Mapping[str, Any]) -> None:
    import yaml  # late, since this module loads before the launcher starts

    write_file(path, yaml.safe_dump(dict(settings), sort_keys=False), mode=0o644)


def ensure_token(path: Path) -> None:
    write_file(path, os.urandom(32).hex() + "\n", keep=True)

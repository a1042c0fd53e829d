"""A daemon's audit log: a line of JSON for each thing that a user has changed, or was denied."""

import logging
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

import msgspec

_FILE_SIZE = 16 << 20
_OLD_FILES = 4

_encode_lines = msgspec.json.Encoder().encode_lines


class AuditLog:
    def __init__(self, folder: Path) -> None:
        path = folder / "audit.log"
        self._file = RotatingFileHandler(path, "a", _FILE_SIZE, _OLD_FILES, "utf-8", delay=True)
        self._file.terminator = ""

    def note(self, user: str, time_ms: int, *events: dict[str, Any]) -> None:
        if events:
            time = datetime.fromtimestamp(time_ms / 1000, UTC).isoformat(timespec="milliseconds")
            lines = _encode_lines([{"time": time, "user": user, **event} for event in events])
            self._file.handle(logging.makeLogRecord({"msg": lines.decode()}))

    def close(self) -> None:
        self._file.close()

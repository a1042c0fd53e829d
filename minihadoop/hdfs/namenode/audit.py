"""The audit log: a line of JSON for each change to the namespace, and for each one denied."""

import logging
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

import msgspec

from minihadoop.hdfs.namenode import edits

_FILE_SIZE = 16 << 20
_OLD_FILES = 4

# The edits that are logged, each with its name and the fields to show.
_SHOWN: dict[type, tuple[str, tuple[str, ...]]] = {
    edits.MakeFolder: ("mkdir", ("path",)),
    edits.CreateFile: ("create", ("path",)),
    edits.Append: ("append", ("path",)),
    edits.Delete: ("delete", ("path",)),
    edits.Rename: ("rename", ("path", "target")),
    edits.Truncate: ("truncate", ("path", "size")),
    edits.SetAccess: ("set_access", ("path",)),
    edits.SetTimes: ("set_times", ("path", "mtime_ms", "atime_ms")),
    edits.SetReplication: ("set_replication", ("path", "replication")),
    edits.SetQuota: ("set_quota", ("path", "names", "space")),
    edits.SetNode: ("set_node", ("name", "rack", "in_service")),
    edits.DiscardOrphans: ("discard_orphans", ()),
}
_encode_lines = msgspec.json.Encoder().encode_lines


class AuditLog:
    def __init__(self, path: Path) -> None:
        self._file = RotatingFileHandler(path, "a", _FILE_SIZE, _OLD_FILES, "utf-8", delay=True)
        self._file.terminator = ""

    def changed(self, user: str, transaction: edits.Transaction) -> None:
        events = []
        for edit in transaction.edits:
            if shown := _SHOWN.get(type(edit)):
                event = {"op": shown[0], **{field: getattr(edit, field) for field in shown[1]}}
                if isinstance(edit, edits.SetAccess):
                    owner, group, mode = msgspec.structs.astuple(edit.access)
                    event |= {"owner": owner, "group": group, "mode": f"{mode:o}"}
                events.append(event)
        self.note(user, transaction.time_ms, *events)

    def note(self, user: str, time_ms: int, *events: dict[str, Any]) -> None:
        if events:
            time = datetime.fromtimestamp(time_ms / 1000, UTC).isoformat(timespec="milliseconds")
            lines = _encode_lines([{"time": time, "user": user, **event} for event in events])
            self._file.handle(logging.makeLogRecord({"msg": lines.decode()}))

    def close(self) -> None:
        self._file.close()

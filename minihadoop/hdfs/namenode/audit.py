"""Changes to the namespace, as the audit log shows them."""

from collections.abc import Iterator
from typing import Any

import msgspec

from minihadoop.hdfs.namenode import edits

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


def events_of(transaction: edits.Transaction) -> Iterator[dict[str, Any]]:
    for edit in transaction.edits:
        if shown := _SHOWN.get(type(edit)):
            event = {"op": shown[0], **{field: getattr(edit, field) for field in shown[1]}}
            if isinstance(edit, edits.SetAccess):
                owner, group, mode = msgspec.structs.astuple(edit.access)
                event |= {"owner": owner, "group": group, "mode": f"{mode:o}"}
            yield event

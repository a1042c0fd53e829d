"""Folders, files and their blocks. Uploads and downloads go through WebHDFS."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from urllib.parse import quote, unquote

from minihadoop.common.errors import InvalidRequest, MiniHadoopError
from minihadoop.console.views import preview
from minihadoop.console.views.health import natural_order
from minihadoop.console.visit import PAGE_ROWS, Done, Page, Redirect, Visit
from minihadoop.hdfs import paths
from minihadoop.hdfs.client import BlockLocation, FileStatus, FileSystem
from minihadoop.hdfs.client.trash import move_to_trash, trash_root

PREFIX = "/files"

_BLOCK_COLUMNS = 32


def browse(visit: Visit) -> Page | Redirect:
    fs = visit.clients.fs
    if typed := visit.query.get("go", "").strip():
        return Redirect(_link(fs.resolve(typed)))
    path = _path(visit)
    if path == fs.home:
        fs.make_home()
    status = fs.stat(path, locations=True)
    page = _folder(visit, status) if status.is_dir else _file(visit, status)
    names = paths.split(path)
    page.values |= {
        "crumbs": [(name, "/" + "/".join(names[:end])) for end, name in enumerate(names, 1)],
        "home": fs.home,
        "has_trash": bool(fs.config.hdfs.trash_interval_s)
        and not f"{path}/".startswith(f"{trash_root(fs)}/"),
    }
    return page


def change(visit: Visit) -> Done:
    fs, path = visit.clients.fs, _path(visit)
    folder, typed = posixpath.dirname(path), visit.query.get("value", "")
    # Only the page of the very thing that moves or goes has to be left.
    is_shown = visit.query.get("shown") == visit.path
    match visit.query.get("action"):
        case "mkdir":
            fs.mkdir(made := _beneath(fs, path, typed), parents=True)
            return Done(f"Made {made}.")
        case "rename":
            target = _beneath(fs, folder, typed)
            if target != path:
                fs.rename(path, target)
            return Done(f"Renamed to {target}.", _link(target) * is_shown)
        case "trash" if place := move_to_trash(fs, path):
            return Done(f"Moved to {place}.", _link(folder) * is_shown)
        case "delete":
            fs.delete(path, recursive=True)
            return Done(f"Deleted {path}.", _link(folder) * is_shown)
        case "replicate":
            if not re.fullmatch(r"\s*[0-9]{1,9}\s*", typed):
                raise InvalidRequest("Type a whole number, such as 3.")
            fs.set_replication(path, int(typed))
            return Done(f"Replication is now {int(typed)}.")
    raise InvalidRequest("That cannot be done here. Load the page again, and try once more.")


def _path(visit: Visit) -> str:
    return visit.clients.fs.resolve(unquote(visit.path).removeprefix(PREFIX) or "/")


def _link(path: str) -> str:
    return PREFIX + quote(path)


def _beneath(fs: FileSystem, folder: str, typed: str) -> str:
    if not typed.strip():
        raise InvalidRequest("Type a name.")
    return fs.resolve(posixpath.join(folder, typed.strip()))


def _folder(visit: Visit, folder: FileStatus) -> Page:
    prefix, after = visit.query.get("prefix", ""), visit.query.get("after", "")
    entries = list(islice(_entries(visit.clients.fs, folder.path, prefix, after), PAGE_ROWS + 1))
    has_more = len(entries) > PAGE_ROWS
    return Page("folder.html", entry=folder, entries=entries[:PAGE_ROWS], has_more=has_more)


def _entries(fs: FileSystem, folder: str, prefix: str, after: str) -> Iterator[FileStatus]:
    """Names are in order, so those with a prefix are found without reading the others."""
    if "/" in prefix:
        return
    if after < prefix and prefix not in (".", ".."):
        with suppress(FileNotFoundError, InvalidRequest):
            yield fs.stat(paths.join(folder, prefix))
    later = fs.scandir(folder, start_after=max(prefix, after))
    yield from takewhile(lambda entry: entry.name.startswith(prefix), later)


def _file(visit: Visit, file: FileStatus) -> Page:
    nodes = visit.clients.admin.report().nodes
    conditions = [_condition(block, file.replication) for block in file.blocks]
    return Page(
        "file.html",
        entry=file,
        nodes=sorted(nodes, key=lambda n: (natural_order(n.rack), natural_order(n.name))),
        usable=sum(n.state != "dead" and n.service == "in service" for n in nodes),
        conditions=Counter(conditions),
        held=Counter(node for block in file.blocks for node in block.nodes),
        part=visit.part_of(list(zip(file.blocks, conditions, strict=True)), _BLOCK_COLUMNS),
        preview=_preview(visit.clients.fs, file),
    )


def _condition(block: BlockLocation, replication: int) -> str:
    if block.is_open:
        return "open"
    if not block.endpoints:
        return "missing"
    return "short" if len(block.endpoints) < replication else "whole"


def _preview(fs: FileSystem, file: FileStatus) -> preview.Preview:
    try:
        head = b"".join(fs.read_range(file, 0, preview.bytes_needed(file.name)))
    except (MiniHadoopError, OSError) as error:
        return preview.Preview("unreadable", str(error))
    return preview.preview_of(file.name, file.size, head)

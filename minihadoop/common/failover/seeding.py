"""How a journal comes to be in etcd: new, or from the disk of a role's first master."""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from minihadoop.common import disk
from minihadoop.common.failover.journal import EtcdJournal
from minihadoop.common.failover.store import Content
from minihadoop.common.journal import REPLACES_ETCD_FILE, JournalError, LocalJournal

log = logging.getLogger(__name__)

_ID_FILE = "id"


async def seed(
    new_journal: Callable[[], EtcdJournal], folder: Path, first_pages: Callable[[], list[bytes]]
) -> None:
    """`folder` holds a journal after a life without failover, or after a restore."""
    journal = new_journal()
    while not (view := await journal.look()).checkpoint and not folder.exists():
        content = Content(first_pages(), [])
        await asyncio.to_thread(journal.store.replace, view, uuid.uuid4().hex, content)
    if not folder.exists():
        return

    # By its id, a journal is brought in once, even if we die before it is put away.
    if not (folder / _ID_FILE).exists():
        disk.write_atomically(folder / _ID_FILE, [uuid.uuid4().hex.encode()])
    id = (folder / _ID_FILE).read_text()
    while not view.checkpoint or view.checkpoint.journal != id:
        if view.checkpoint and not (folder / REPLACES_ETCD_FILE).exists():
            log.warning("etcd has a journal, so %s is put in %s", folder, _retire(folder, "unused"))
            return
        if view.checkpoint:
            await _set_aside(new_journal(), _beside(folder, "replaced"))
        with closing(LocalJournal(folder)) as local:
            content = Content(*map(list, local.recover()))
        await asyncio.to_thread(journal.store.replace, view, id, content)
        view = await journal.look()
    log.info("The journal is in etcd now. Its old files are in %s", _retire(folder, "imported"))


async def _set_aside(journal: EtcdJournal, folder: Path) -> None:
    try:
        await journal.load()
    except JournalError as error:
        log.warning("The journal that is being replaced cannot be kept: %s", error)
        return
    pages, entries = journal.recover()
    LocalJournal.seed(folder, list(pages))
    with closing(LocalJournal(folder)) as copy:
        list(copy.recover()[1])
        for entry in entries:
            copy.append(entry)
        await copy.sync()
    log.info("The journal that etcd held is kept in %s", folder)


def _beside(folder: Path, label: str) -> Path:
    return folder.with_name(f"{folder.name}.{label}-{time.time_ns() // 1_000_000}")


def _retire(folder: Path, label: str) -> Path:
    target = folder.rename(_beside(folder, label))
    disk.sync_path(folder.parent)
    return target

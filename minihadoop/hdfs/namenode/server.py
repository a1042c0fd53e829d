"""The NameNode daemon."""

import gc
import logging
import time
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing
from itertools import chain

from minihadoop.common.audit import AuditLog
from minihadoop.common.daemon import Daemon
from minihadoop.common.journal import Journal, LocalJournal
from minihadoop.hdfs import heap
from minihadoop.hdfs.errors import StorageError
from minihadoop.hdfs.identity import os_user
from minihadoop.hdfs.namenode import image, views
from minihadoop.hdfs.namenode.admin_service import AdminService
from minihadoop.hdfs.namenode.client_service import ClientService
from minihadoop.hdfs.namenode.core import Core
from minihadoop.hdfs.namenode.keeper import Keeper
from minihadoop.hdfs.namenode.namespace import Namespace
from minihadoop.hdfs.namenode.steward import Steward
from minihadoop.hdfs.storage import JOURNAL_FOLDER
from minihadoop.hdfs.wire.namenode import ClientProtocol, serve_clients

log = logging.getLogger(__name__)


def main(daemon: Daemon) -> None:
    daemon.run(serve(daemon))


@asynccontextmanager
async def serve(daemon: Daemon) -> AsyncIterator[None]:
    with (
        closing(LocalJournal(daemon.folder / JOURNAL_FOLDER)) as journal,
        closing(AuditLog(daemon.folder)) as audit,
    ):
        core = await _load(daemon, journal)
        keeper = Keeper(daemon, core, journal, audit if core.config.audit_log else None)
        steward = Steward(daemon, keeper)
        daemon.metrics = lambda: metrics(keeper)
        clients = ClientService(keeper, steward)
        await serve_clients(
            daemon, daemon.config.hdfs_addresses[0], ClientProtocol(keeper, clients).itself
        )
        await daemon.listen(daemon.config.namenode, clients, AdminService(keeper), steward)
        steward.start()
        yield


async def _load(daemon: Daemon, journal: Journal) -> Core:
    pages, entries = journal.recover()
    if first_page := next(pages, None):
        pages = chain([first_page], pages)
    elif next(entries, None) is None:
        fresh = first_pages()
        await journal.checkpoint(fresh)
        pages = iter(fresh)
        log.info("Formatted a new file system in %s", daemon.folder)
    else:
        raise StorageError(
            f"The journal in {daemon.folder} has lost its checkpoint. Use `minihadoop restore`."
        )
    return load_core(daemon, pages, entries)


def first_pages() -> list[bytes]:
    """The checkpoint of a new, empty file system."""
    now_ms = time.time_ns() // 1_000_000
    return list(image.save(Namespace(f"CID-{uuid.uuid4()}", os_user(), now_ms), {}, now_ms))


def load_core(daemon: Daemon, pages: Iterator[bytes], entries: Iterator[bytes]) -> Core:
    gc.disable()  # it would walk the growing namespace again and again
    core = Core.load(pages, entries, daemon.config.hdfs, os_user(), daemon.clock)
    gc.enable()
    heap.release_freed_buffers()
    log.info("Loaded %d files. %s", core.namespace.root.files, core.safety.reason())
    return core


def metrics(keeper: Keeper) -> dict[str, float]:
    report = views.cluster_report(keeper.core)
    counts = [field.name for field in report.DESCRIPTOR.fields if field.type == field.TYPE_UINT64]
    live = sum(node.state != "dead" for node in report.nodes)
    return {
        **{name: getattr(report, name) for name in counts},
        "safe_mode": bool(report.safe_mode),
        "live_datanodes": live,
        "dead_datanodes": len(report.nodes) - live,
        "checkpoint_copies": report.checkpoint_copies,
        "transactions_total": keeper.transactions,
    }

"""Where the daemons keep things, and bringing a namespace back from a copy."""

import time
from contextlib import suppress
from pathlib import Path

import msgspec

from minihadoop.common import disk
from minihadoop.common.config import Config
from minihadoop.common.daemon import LOCK_FILE, daemon_folder
from minihadoop.common.journal import REPLACES_ETCD_FILE, JournalError, LocalJournal
from minihadoop.common.journal.records import read_checkpoint
from minihadoop.common.lockfile import lock_holder
from minihadoop.hdfs.errors import StorageError

JOURNAL_FOLDER = "journal"
COPIES_FOLDER = "checkpoints"

# Far more stamps than a cluster can have issued since any backup.
_STAMP_GAP = 1 << 32


def data_folders(config: Config, node_name: str) -> list[Path]:
    own = daemon_folder(config, "datanode", node_name).absolute()
    folders = map(Path, config.hdfs.storage_of(node_name).folders)
    return list(dict.fromkeys(f / node_name if f.is_absolute() else own / f for f in folders))


def checkpoint_copies(folders: list[Path]) -> list[Path]:
    """The checkpoints that a DataNode keeps in these data folders, newest first."""
    found = [path for folder in folders for path in folder.glob(f"{COPIES_FOLDER}/checkpoint-*")]
    whole = [path for path in found if path.suffix != ".tmp"]
    return sorted(whole, key=lambda path: path.name, reverse=True)


class Restored(msgspec.Struct, frozen=True):
    source: Path
    saved_at: float
    files: int
    # Where the NameNode's former journal was put, if it had one.
    set_aside: Path | None


def restore(config: Config, source: Path | None = None, *, force: bool = False) -> Restored:
    """Give a stopped NameNode the namespace in `source`: a backup, or a checkpoint's copy.

    Without `source` it is the newest sound copy that this machine's DataNodes keep. A journal
    that holds files is replaced only with `force`, and is then set aside, never deleted.
    """
    from minihadoop.hdfs.namenode import image
    from minihadoop.hdfs.namenode.namespace import first_block_id

    folder = daemon_folder(config, "namenode")
    folders = [folder, daemon_folder(config, "namenode", "nn2")]
    if any(lock_holder(each / LOCK_FILE) is not None for each in folders):
        raise StorageError("The NameNode is running. Stop it first: `minihadoop down`.")
    source, pages = (source, read_checkpoint(source)) if source else _newest_copy(config)
    header = image.read_header(pages[0] if pages else b"")

    # Blocks written after the copy are still on the nodes. They are spared, and no new block
    # may take the id or the stamp of one.
    now_ms = time.time_ns() // 1_000_000
    next_id = max(first_block_id(now_ms), header.block_id_limit + (1 << 20))
    pages[0] = msgspec.msgpack.encode(
        msgspec.structs.replace(
            header,
            serial=max(now_ms, header.serial + 1),
            next_block_id=next_id,
            block_id_limit=next_id,
            last_stamp=max(header.last_stamp + _STAMP_GAP, next_id),
            spared=[*header.spared, (header.next_block_id, next_id)],
        )
    )

    journal, draft = folder / JOURNAL_FOLDER, folder / f"{JOURNAL_FOLDER}.restored-{now_ms}"
    set_aside = folder / f"{JOURNAL_FOLDER}.replaced-{now_ms}" if journal.exists() else None
    if set_aside and not force and _holds_files(journal, config):
        raise StorageError(
            f"The NameNode in {folder} has a namespace of its own, which may be newer. "
            "To replace it, restore with --force."
        )
    if config.ha and not force:
        raise StorageError(
            "etcd may hold a namespace of its own, which may be newer. To replace it, restore "
            "with --force; it is then set aside when nn1 starts."
        )
    LocalJournal.seed(draft, pages)
    if config.ha:
        disk.write_atomically(draft / REPLACES_ETCD_FILE, [])
    if set_aside:
        journal.rename(set_aside)
    draft.rename(journal)
    disk.sync_path(folder)
    return Restored(source, header.serial / 1000, header.files, set_aside)


def _newest_copy(config: Config) -> tuple[Path, list[bytes]]:
    from minihadoop.hdfs.namenode import image

    folders = [folder for node in config.nodes for folder in data_folders(config, node.name)]
    empty = None
    for path in checkpoint_copies(folders):
        with suppress(JournalError, OSError):
            pages = read_checkpoint(path)
            # A NameNode that has lost its disk starts afresh, and may hand out its empty state.
            if image.read_header(pages[0]).files:
                return path, pages
            empty = empty or (path, pages)
    if empty:
        return empty
    raise StorageError(
        "No DataNode on this machine keeps a sound checkpoint. Name a backup, or a file from "
        f"the `{COPIES_FOLDER}` folder in the data folder of a DataNode."
    )


def _holds_files(folder: Path, config: Config) -> bool:
    """False for one that was just formatted, as a NameNode does when it finds its disk empty."""
    from minihadoop.hdfs.namenode.core import Core

    journal = LocalJournal(folder)
    try:
        return bool(Core.load(*journal.recover(), config.hdfs, "", float).namespace.root.children)
    except (JournalError, StorageError, StopIteration):
        return False
    finally:
        journal.close()

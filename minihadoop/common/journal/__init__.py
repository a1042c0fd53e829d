"""A master's durable memory: a checkpoint of its state, and the entries written since."""

from minihadoop.common.journal.interface import Journal, JournalError
from minihadoop.common.journal.local import REPLACES_ETCD_FILE, LocalJournal

__all__ = ["REPLACES_ETCD_FILE", "Journal", "JournalError", "LocalJournal"]

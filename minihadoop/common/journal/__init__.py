"""A master's durable memory: a checkpoint of its state, and the entries written since."""

from minihadoop.common.journal.interface import Journal, JournalError
from minihadoop.common.journal.local import LocalJournal

__all__ = ["Journal", "JournalError", "LocalJournal"]

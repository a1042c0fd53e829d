"""The file system's errors, beyond those that Python has."""

import os

from minihadoop.common.errors import InvalidRequest, MiniHadoopError, Retriable


def os_error(number: int, path: str, message: str = "") -> OSError:
    """FileNotFoundError or its kin, as the operating system would raise it."""
    return OSError(number, message or os.strerror(number), path)


class InvalidPath(InvalidRequest):
    """No file can have this path."""


class SafeMode(Retriable):
    """The NameNode has started, and waits for DataNodes to report their blocks."""


class ManualSafeMode(MiniHadoopError, OSError):
    """An operator has made the file system read-only."""


class FileBusy(MiniHadoopError, OSError):
    """Another client is writing the file."""


class Recovering(Retriable):
    """The file of a lost writer is being closed."""


class LeaseLost(MiniHadoopError, OSError):
    """The writer may no longer write: its file was deleted, or closed for its silence."""


class NoDataNodes(MiniHadoopError, OSError):
    """No DataNode can take a block."""


class AwaitingDataNodes(Retriable):
    """No DataNode can take a block, but one may be back in a moment."""


class MissingBlock(MiniHadoopError, OSError):
    """No sound replica of a block can be reached."""


class ReservationLost(MiniHadoopError, OSError):
    """The NameNode no longer knows the blocks that it gave out; they must be written anew."""


class NoSuchReplica(MiniHadoopError):
    """The DataNode lacks the block, or has another version of it."""


class CorruptReplica(MiniHadoopError):
    """A replica does not match its checksums."""


class NodeRefused(MiniHadoopError):
    """The NameNode will not have this DataNode."""


class SessionOver(Retriable):
    """The NameNode has given the DataNode up, which must register again."""


class StorageError(MiniHadoopError):
    """A daemon cannot use what is in its folder."""

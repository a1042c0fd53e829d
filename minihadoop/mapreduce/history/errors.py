"""What can go wrong in asking about a job."""

from minihadoop.common.errors import MiniHadoopError


class UnknownJob(MiniHadoopError, LookupError):
    """No job or attempt has this id, or it has passed out of the history."""


class HistoryUnavailable(MiniHadoopError):
    """The history cannot be read or written."""

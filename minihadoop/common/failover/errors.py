"""What can go wrong between a master and etcd."""

from minihadoop.common.errors import MiniHadoopError
from minihadoop.common.journal import JournalError


class EtcdAway(MiniHadoopError):
    """etcd gave no answer. What was asked of it may or may not have been done."""


class EtcdFull(EtcdAway):
    """etcd has reached its quota, and takes no more writes."""


class StartOver(JournalError):
    """This master's memory no longer follows from the journal. It loads again, as a standby."""

"""YARN's errors. A request that can never succeed raises `InvalidRequest` from common."""

from minihadoop.common.errors import MiniHadoopError


class ApplicationNotFound(MiniHadoopError, LookupError):
    """No application, attempt or container has this id."""


class NodeNotFound(MiniHadoopError, LookupError):
    """No NodeManager has this name."""


class Deposed(MiniHadoopError):
    """This master no longer speaks for its application, and must change nothing more."""


class LaunchFailed(MiniHadoopError):
    """A container's program could not be started."""

"""Errors of running a cluster."""

from minihadoop.common.errors import MiniHadoopError


class ClusterError(MiniHadoopError):
    """A daemon could not be started, found or stopped."""

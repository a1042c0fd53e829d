"""Errors that users are meant to read. Each message names the cause and the remedy."""

from typing import ClassVar


class MiniHadoopError(Exception):
    """The base of our errors. A subclass takes one message, and crosses RPC as itself."""

    kinds: ClassVar[dict[str, type["MiniHadoopError"]]] = {}

    def __init_subclass__(cls) -> None:
        MiniHadoopError.kinds[cls.__name__] = cls


class ConfigError(MiniHadoopError):
    """The configuration is missing or wrong."""


class InvalidRequest(MiniHadoopError, ValueError):
    """The request can never succeed as it stands."""


class Unauthenticated(MiniHadoopError):
    """The call did not carry the cluster's token."""


class Retriable(MiniHadoopError):
    """The daemon cannot serve this yet; channels repeat the call for a while."""


class Unreachable(Retriable, ConnectionError):
    """The daemon is down, frozen or cut off."""


class Standby(Retriable):
    """This master is not the active one."""


class InternalError(MiniHadoopError):
    """A bug in a daemon. Its log has the traceback."""

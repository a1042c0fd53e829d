"""What can go wrong with a job."""

from minihadoop.common.errors import MiniHadoopError


class InvalidJob(MiniHadoopError, ValueError):
    """The job cannot work as written. A task that raises this is not tried again."""


class JobFailed(MiniHadoopError):
    """The job ended without its output."""


class JobKilled(JobFailed):
    """Someone killed the job."""


class DamagedRun(MiniHadoopError):
    """A sorted run cannot be read back. `origin` is the map attempt that wrote it, if one did."""

    origin = ""


class MissingSideFile(MiniHadoopError, FileNotFoundError):
    """One of a job's `files` or `archives` is not there."""

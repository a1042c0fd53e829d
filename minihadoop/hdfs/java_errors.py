"""Our errors under the Java class names that Hadoop's clients match, over HTTP and RPC alike."""

import errno
from typing import NamedTuple

from minihadoop.common.errors import InvalidRequest, Retriable, Standby
from minihadoop.hdfs import errors as hdfs

ACCESS_CONTROL = "org.apache.hadoop.security.AccessControlException"
FILE_NOT_FOUND = "java.io.FileNotFoundException"
ILLEGAL_ARGUMENT = "java.lang.IllegalArgumentException"
INVALID_PATH = "org.apache.hadoop.fs.InvalidPathException"
RUNTIME = "java.lang.RuntimeException"

_FS = "org.apache.hadoop.fs"
_PROTOCOL = "org.apache.hadoop.hdfs.protocol"
_SAFE_MODE = "org.apache.hadoop.hdfs.server.namenode.SafeModeException"

_BY_ERRNO = {
    errno.EACCES: ACCESS_CONTROL,
    errno.EPERM: ACCESS_CONTROL,
    errno.EEXIST: f"{_FS}.FileAlreadyExistsException",
    errno.EISDIR: f"{_FS}.FileAlreadyExistsException",
    errno.ENOTDIR: f"{_FS}.ParentNotDirectoryException",
    errno.ENOTEMPTY: f"{_FS}.PathIsNotEmptyDirectoryException",
}
# The first that fits is taken.
_BY_CLASS: list[tuple[type[Exception], str]] = [
    (hdfs.InvalidPath, INVALID_PATH),
    (InvalidRequest, ILLEGAL_ARGUMENT),
    (hdfs.SafeMode, _SAFE_MODE),
    (hdfs.ManualSafeMode, _SAFE_MODE),
    (hdfs.FileBusy, f"{_PROTOCOL}.AlreadyBeingCreatedException"),
    (hdfs.LeaseLost, "org.apache.hadoop.hdfs.server.namenode.LeaseExpiredException"),
    (Standby, "org.apache.hadoop.ipc.StandbyException"),
    (Retriable, "org.apache.hadoop.ipc.RetriableException"),
    (OSError, "java.io.IOException"),
    (Exception, RUNTIME),
]


class JavaError(NamedTuple):
    java_class: str
    message: str


def as_java(error: Exception) -> JavaError:
    message = str(error)
    if isinstance(error, OSError) and error.errno:
        if error.errno == errno.ENOENT:  # clients look for these very words
            return JavaError(FILE_NOT_FOUND, f"File does not exist: {error.filename}")
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror)
        if error.errno == errno.EDQUOT:
            kind = "NS" if "NameSpace quota" in message else "DS"
            return JavaError(f"{_PROTOCOL}.{kind}QuotaExceededException", message)
        if java_class := _BY_ERRNO.get(error.errno):
            return JavaError(java_class, message)
    return JavaError(next(name for kind, name in _BY_CLASS if isinstance(error, kind)), message)

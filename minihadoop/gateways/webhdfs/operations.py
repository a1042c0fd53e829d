"""The operations that need only the NameNode. Each blocks, and gives its JSON or None."""

import errno
import math
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from minihadoop.common.errors import InvalidRequest
from minihadoop.gateways.errors import file_not_found
from minihadoop.gateways.parameters import Parameters
from minihadoop.gateways.rest import Json
from minihadoop.gateways.webhdfs import shapes
from minihadoop.hdfs import paths
from minihadoop.hdfs.checksums import HADOOP_CHUNK_SIZE
from minihadoop.hdfs.client import BlockLocation, FileStatus, FileSystem
from minihadoop.hdfs.client.admin import NO_QUOTA, Admin
from minihadoop.hdfs.client.trash import trash_root
from minihadoop.hdfs.errors import os_error

_PAGE = 1000
_LEAVE_QUOTA = 2**63 - 1
_CRC32C = 2


@dataclass(frozen=True)
class Call:
    fs: FileSystem
    path: str
    parameters: Parameters

    def file(self, *, locations: bool = False) -> FileStatus:
        status = self.fs.stat(self.path, locations=locations)
        if status.is_dir:
            raise file_not_found(f"Path is not a file: {self.path}")
        return status

    def require_access(self, mode: str) -> None:
        if not self.fs.access(self.path, mode):
            reason = f"Permission denied: user={self.fs.user}, access={mode}"
            raise os_error(errno.EACCES, self.path, reason)


Operation = Callable[[Call], Json | None]

OPERATIONS: dict[tuple[str, str], Operation] = {}


def _operation(method: str, *names: str) -> Callable[[Operation], Operation]:
    def register(operation: Operation) -> Operation:
        OPERATIONS.update({(method, name): operation for name in names})
        return operation

    return register


def normal_path(text: str) -> str:
    path = re.sub("/+", "/", text).rstrip("/") or "/"
    paths.split(path)  # refuses `..` and the like
    return path


@_operation("GET", "GETFILESTATUS", "GETFILELINKSTATUS")
def _status(call: Call) -> Json:
    return {"FileStatus": shapes.file_status(call.fs.stat(call.path), call.path)}


@_operation("GET", "LISTSTATUS")
def _list(call: Call) -> Json:
    return shapes.file_statuses(call.fs.scandir(call.path), call.path)


@_operation("GET", "LISTSTATUS_BATCH")
def _list_page(call: Call) -> Json:
    entries = call.fs.scandir(call.path, start_after=call.parameters.text("startAfter"))
    page = shapes.file_statuses(islice(entries, _PAGE), call.path)
    # Clients ask only whether any remain, so no more than a page of them is counted.
    remaining = sum(1 for _ in islice(entries, _PAGE))
    return {"DirectoryListing": {"partialListing": page, "remainingEntries": remaining}}


@_operation("GET", "GETCONTENTSUMMARY")
def _summary(call: Call) -> Json:
    summary = call.fs.summary(call.path)
    totals = {"length": summary.size, "fileCount": summary.files, "directoryCount": summary.folders}
    return {"ContentSummary": totals | shapes.quotas(summary)}


@_operation("GET", "GETQUOTAUSAGE")
def _quota_usage(call: Call) -> Json:
    summary = call.fs.summary(call.path)
    names = {"fileAndDirectoryCount": summary.files + summary.folders}
    return {"QuotaUsage": names | shapes.quotas(summary)}


@_operation("GET", "GETFILEBLOCKLOCATIONS")
def _block_locations(call: Call) -> Json:
    blocks = _in_range(call, call.file(locations=True))
    return {"BlockLocations": {"BlockLocation": [shapes.block_location(b) for b in blocks]}}


@_operation("GET", "GET_BLOCK_LOCATIONS")
def _located_blocks(call: Call) -> Json:
    file = call.file(locations=True)
    return {"LocatedBlocks": shapes.located_blocks(file, _in_range(call, file))}


def _in_range(call: Call, file: FileStatus) -> list[BlockLocation]:
    offset, length = call.parameters.number("offset") or 0, call.parameters.number("length")
    end = file.size if length is None else offset + length
    return [b for b in file.blocks if offset < b.offset + b.length and b.offset < end]


@_operation("GET", "CHECKACCESS")
def _check_access(call: Call) -> None:
    call.require_access(call.parameters.text("fsaction", required=True))


@_operation("GET", "GETACLSTATUS")
def _acl_status(call: Call) -> Json:
    status = call.fs.stat(call.path)
    return {
        "AclStatus": {
            "entries": [],
            "owner": status.owner,
            "group": status.group,
            "permission": f"{status.mode:o}",
            "stickyBit": bool(status.mode & 0o1000),
        }
    }


@_operation("GET", "GETHOMEDIRECTORY")
def _home(call: Call) -> Json:
    return {"Path": call.fs.home}


@_operation("GET", "GETTRASHROOT")
def _trash_root(call: Call) -> Json:
    return {"Path": trash_root(call.fs)}


@_operation("GET", "GETSERVERDEFAULTS")
def _server_defaults(call: Call) -> Json:
    config = call.fs.config.hdfs
    return {
        "FsServerDefaults": {
            "blockSize": int(config.block_size),
            "replication": config.replication,
            "trashInterval": math.ceil(config.trash_interval_s / 60),
            "bytesPerChecksum": HADOOP_CHUNK_SIZE,
            "checksumType": _CRC32C,
            "writePacketSize": 65536,
            "fileBufferSize": 4096,
            "encryptDataTransfer": False,
            "keyProviderUri": "",
            "defaultStoragePolicyId": 0,
        }
    }


@_operation("GET", "GETSTATUS")
def _usage(call: Call) -> Json:
    return {"FsStatus": call.fs.usage()}


@_operation("GET", "GETDELEGATIONTOKEN")
def _delegation_token(call: Call) -> Json:
    return {"Token": None}  # as Hadoop answers without Kerberos


@_operation("PUT", "MKDIRS")
def _make_folders(call: Call) -> Json:
    permission = call.parameters.mode("permission")
    call.fs.mkdir(call.path, parents=True, exist_ok=True, permission=permission)
    return {"boolean": True}


@_operation("PUT", "RENAME")
def _rename(call: Call) -> Json:
    """Without options this is Hadoop's old rename, which moves into a folder and rarely raises."""
    target = normal_path(call.parameters.text("destination", required=True))
    if options := call.parameters.words("renameoptions"):
        call.fs.rename(call.path, target, overwrite="OVERWRITE" in options)
        return {"boolean": True}
    if call.fs.exists(target) and call.fs.stat(target).is_dir:
        target = paths.join(target, posixpath.basename(call.path))
    if target == call.path or target.startswith(call.path.rstrip("/") + "/"):
        return {"boolean": target == call.path and call.fs.exists(target)}
    try:
        call.fs.rename(call.path, target)
    except (FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError):
        return {"boolean": False}
    return {"boolean": True}


@_operation("DELETE", "DELETE")
def _delete(call: Call) -> Json:
    recursive = call.parameters.flag("recursive")
    if call.path == "/" or not call.fs.exists(call.path):
        return {"boolean": False}
    return {"boolean": call.fs.delete(call.path, recursive=recursive, missing_ok=True)}


@_operation("POST", "TRUNCATE")
def _truncate(call: Call) -> Json:
    call.parameters.text("newlength", required=True)
    call.fs.truncate(call.file().path, call.parameters.number("newlength") or 0)
    return {"boolean": True}


@_operation("PUT", "SETPERMISSION")
def _set_permission(call: Call) -> None:
    mode = call.parameters.mode("permission")
    call.fs.chmod(call.path, 0o755 if mode is None else mode)


@_operation("PUT", "SETOWNER")
def _set_owner(call: Call) -> None:
    owner, group = call.parameters.text("owner"), call.parameters.text("group")
    if not (owner or group):
        raise InvalidRequest("Both owner and group are empty.")
    call.fs.chown(call.path, owner or None, group or None)


@_operation("PUT", "SETREPLICATION")
def _set_replication(call: Call) -> Json:
    replication = call.parameters.number("replication", least=1)
    is_file = call.fs.exists(call.path) and not call.fs.stat(call.path).is_dir
    if is_file:
        call.fs.set_replication(call.path, replication or call.fs.config.hdfs.replication)
    return {"boolean": is_file}


@_operation("PUT", "SETTIMES")
def _set_times(call: Call) -> None:
    times_ms = (
        call.parameters.number(f"{kind}time", least=-1) for kind in ("modification", "access")
    )
    call.fs.set_times(call.path, *(None if ms is None or ms < 0 else ms / 1000 for ms in times_ms))


@_operation("PUT", "SETQUOTA")
def _set_quota(call: Call) -> None:
    asked = (
        call.parameters.number(f"{of}spacequota", least=NO_QUOTA) for of in ("name", "storage")
    )
    names, space = (None if quota == _LEAVE_QUOTA else quota for quota in asked)
    with Admin(call.fs.config, user=call.fs.user) as admin:
        admin.set_quota(call.path, names=names, space=space)

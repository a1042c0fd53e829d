"""Changes for `FileSystem.try_each`. Their paths are absolute and normal."""

from typing import Any

from minihadoop.proto import namenode_pb2 as pb
from minihadoop.proto.namenode_pb2 import Change

__all__ = ["Change", "delete", "make_folder", "rename", "set_attributes"]


def make_folder(path: str, *, parents: bool = False) -> Change:
    """With `parents`, a folder that exists is no failure."""
    return Change(
        make=pb.MakeDirectoriesRequest(paths=[path], mode=0o755, parents=parents, exist_ok=parents)
    )


def rename(source: str, target: str) -> Change:
    return Change(move=pb.RenameRequest.Move(source=source, target=target))


def delete(path: str, *, recursive: bool) -> Change:
    return Change(delete=pb.DeleteRequest(path=path, recursive=recursive))


def set_attributes(path: str, **attributes: Any) -> Change:
    return Change(assign=pb.AttributesRequest(path=path, **attributes))

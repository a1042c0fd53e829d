"""A real Hadoop-style cluster in Python."""

import os
from importlib import import_module
from typing import Any

# grpc reads these when it is first imported. Nothing here forks once it has used gRPC, so its
# fork handlers could only harm.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

# Each name loads on first use, so that a command pays only for what it needs.
_HOMES = {
    "FileSystem": "minihadoop.hdfs.client",
    "MiniCluster": "minihadoop.cluster.mini",
    "MiniHadoopError": "minihadoop.common.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'minihadoop' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

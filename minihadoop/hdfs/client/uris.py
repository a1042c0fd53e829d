"""From what users type to an absolute path. Nothing is unescaped: `%`, `?` and `#` are letters."""

import os
import re

from minihadoop.common.config import Config
from minihadoop.hdfs import paths
from minihadoop.hdfs.errors import InvalidPath

SCHEMES = ("hdfs", "minihadoop")

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):(?://([^/]*)|(?=/))(.*)", re.DOTALL)
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def resolve(config: Config, home: str, given: str | os.PathLike[str]) -> str:
    path = text = os.fspath(given)
    if not text:
        raise InvalidPath("The path is empty. Write `.` for your home folder.")
    paths.check_text(text)
    if uri := _URI.fullmatch(text):
        _check_address(config, text, uri[1].lower(), (uri[2] or "").lower())
        path = uri[3] or "/"
    names: list[str] = []
    for name in (path if path.startswith("/") else f"{home}/{path}").split("/"):
        if name == "..":
            if not names:
                raise InvalidPath(f"Invalid path name {text!r}: it leads above the root.")
            names.pop()
        elif name and name != ".":
            names.append(name)
    return "/" + "/".join(names)


def _check_address(config: Config, uri: str, scheme: str, authority: str) -> None:
    ours = config.hdfs_uri
    if scheme not in SCHEMES:
        raise InvalidPath(f"Wrong FS: {uri}, expected: {ours}. Only hdfs:// paths are kept here.")
    known = ["", ours.removeprefix("hdfs://")]
    known += (alias.lower().rpartition("://")[2].strip("/") for alias in config.hdfs.aliases)
    for address in (*config.hdfs_addresses, *config.addresses("namenode")):
        host, _, port = address.lower().rpartition(":")
        for each in _LOOPBACK if host in _LOOPBACK else (host,):
            known += each, f"{each}:{port}"
    if authority not in known:
        raise InvalidPath(
            f"Wrong FS: {uri}, expected: {ours}. If {authority} should mean this cluster, add "
            "it to `hdfs.aliases` in the config."
        )

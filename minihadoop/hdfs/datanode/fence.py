"""A DataNode obeys no NameNode older than the newest that it has met."""

import asyncio
from contextlib import suppress
from pathlib import Path

import msgspec

from minihadoop.common import disk
from minihadoop.common.errors import Standby
from minihadoop.proto.namenode_admin_pb2 import Term


class _Stored(msgspec.Struct):
    version: int
    journal: str
    epoch: int


class Fence:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._newest = _Stored(1, "", 0)
        self._writing = asyncio.Lock()
        with suppress(FileNotFoundError, msgspec.DecodeError):
            self._newest = msgspec.json.decode(file.read_bytes(), type=_Stored)

    def check(self, term: Term) -> None:
        """Epochs of different journals, as before and after a restore, have no order."""
        if term.epoch and term.journal == self._newest.journal and term.epoch < self._newest.epoch:
            raise Standby(f"The NameNode of epoch {term.epoch} has been replaced.")

    async def admit(self, term: Term) -> None:
        """Call before telling the NameNode of `term` anything that it might act on."""
        self.check(term)
        if term.epoch and (stored := _Stored(1, term.journal, term.epoch)) != self._newest:
            self._newest = stored
            async with self._writing:
                data = msgspec.json.encode(self._newest)
                with suppress(OSError):  # a full disk must not keep the node from its NameNode
                    await asyncio.to_thread(disk.write_atomically, self._file, [data])

"""What a master asks of its journal, wherever that is stored."""

from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Protocol

from minihadoop.common.errors import MiniHadoopError


class JournalError(MiniHadoopError):
    """The journal cannot be read or written. The master must not go on."""


class Journal(Protocol):
    """Entries and pages are opaque bytes. An entry survives a crash whole or not at all."""

    def recover(self) -> tuple[Iterator[bytes], Iterator[bytes]]:
        """The last checkpoint's pages and the entries since. Exhaust both before appending."""

    def append(self, entry: bytes) -> None:
        """Queue an entry. Nothing that depends on it may be told to anyone before `sync`."""

    async def sync(self) -> None:
        """Wait until every entry appended so far is durable. Waiters share one write."""

    @property
    def wants_checkpoint(self) -> bool:
        """Whether replay has grown long enough to be worth a checkpoint."""

    @property
    def low_on_space(self) -> bool:
        """Whether only a small reserve is left, which should go to entries that free space."""

    async def checkpoint(self, pages: Sequence[bytes]) -> None:
        """Store the state as of every entry appended so far. An OSError here loses nothing."""

    def last_checkpoint(self) -> AsyncIterator[bytes]:
        """The pages of the newest checkpoint, for a copy to be kept elsewhere."""

    def close(self) -> None: ...

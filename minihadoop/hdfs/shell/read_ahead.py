"""Reading many files in order, without waiting out a round trip for each small one."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from minihadoop.hdfs.client import FileSystem
from minihadoop.hdfs.client.batches import SMALL_FILE_SIZE
from minihadoop.hdfs.shell.places import Chunks, Item

_THREADS = 8
_FILES_AHEAD = 16


def read_ahead(items: Iterable[Item]) -> Iterator[Chunks]:
    """The chunks of each item. What is wrong with one is raised only when they are taken."""
    ahead: deque[Chunks] = deque()
    pool = ThreadPoolExecutor(_THREADS)
    try:
        for item in items:
            ahead.append(_chunks(item, pool.submit(item.read) if _is_worth_it(item) else None))
            if len(ahead) > _FILES_AHEAD:
                yield ahead.popleft()
        yield from ahead
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _is_worth_it(item: Item) -> bool:
    """What is read straight from this machine's disk is only slowed down by threads."""
    if not isinstance(item.fs, FileSystem) or item.status.size > SMALL_FILE_SIZE:
        return False
    config = item.fs.config
    return not (item.status.blocks and config.is_local and config.hdfs.short_circuit)


def _chunks(item: Item, fetched: Future[bytes] | None) -> Chunks:
    yield from [fetched.result()] if fetched else item.chunks()

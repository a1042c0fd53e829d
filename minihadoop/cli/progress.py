"""Progress bars for transfers that take a while."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_S = 0.5


@contextmanager
def transfer_progress(description: str, total_bytes: int | None) -> Iterator[Callable[[int], None]]:
    """Gives a callback that takes the bytes moved since its last call, from any thread.

    A bar appears only on a terminal, and only once the transfer has lasted half a second.
    """
    if not sys.stderr.isatty():
        yield lambda delta: None
        return
    bar = _LateBar(description, total_bytes)
    try:
        yield bar.advance
    finally:
        bar.close()


class _LateBar:
    def __init__(self, description: str, total_bytes: int | None) -> None:
        self._description = description
        self._total_bytes = total_bytes
        self._done_bytes = 0
        self._due = time.monotonic() + _QUIET_S
        self._lock = threading.Lock()
        self._display: Progress | None = None

    def advance(self, delta: int) -> None:
        with self._lock:
            self._done_bytes += delta
            if self._display:
                self._display.update(self._display.task_ids[0], completed=self._done_bytes)
            elif time.monotonic() >= self._due:
                self._display = self._show()

    def close(self) -> None:
        with self._lock:
            self._due = float("inf")
            if self._display:
                self._display.stop()

    def _show(self) -> "Progress":
        from rich import progress
        from rich.console import Console

        display = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.DownloadColumn(binary_units=True),
            progress.TransferSpeedColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        name = "".join(each if each.isprintable() else "?" for each in self._description)
        display.add_task(name, total=self._total_bytes, completed=self._done_bytes)
        display.start()
        return display

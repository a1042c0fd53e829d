"""A command's stderr: counters and status for the job, and everything else for the task's log."""

import re
import sys
from collections import Counter as Tally

from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.counters import MAX_NAME_LENGTH

_TAIL_SIZE, _TAIL_LINES = 8000, 30
_MAX_LINE = 1 << 16
_COUNTER = re.compile(r"([^,]*),([^,]*),([+-]?[0-9]{1,18})")


class Reporter:
    def __init__(self, context: Context, keep_counters: bool) -> None:
        self._context = context
        self._keep_counters = keep_counters
        prefix = context.settings.get("stream.stderr.reporter.prefix", "reporter:")
        self._reports = re.compile(b"^%s(counter|status):(.*)\n" % re.escape(prefix.encode()), re.M)
        self._unfinished = b""
        self._tail = b""

    def take(self, data: bytes) -> None:
        """The next bytes of stderr, or none at its end."""
        text, end, self._unfinished = (self._unfinished + data).rpartition(b"\n")
        text += end
        if self._unfinished and (not data or len(self._unfinished) > _MAX_LINE):
            text, self._unfinished = text + self._unfinished + b"\n", b""
        reports = self._reports.findall(text)
        self._log(self._reports.sub(b"", text) if reports else text)
        # A counter is often raised for every record, by the same line each time.
        for (kind, report), times in Tally(reports).items():
            if kind == b"counter" and self._keep_counters:
                self._count(report.decode(errors="replace").strip(), times)
        if status := next((each for each in reversed(reports) if each[0] == b"status"), None):
            self._context.status = status[1].decode(errors="replace").strip()

    def tail(self) -> str:
        return "\n".join(self._tail.decode(errors="replace").rstrip().splitlines()[-_TAIL_LINES:])

    def _count(self, report: str, times: int) -> None:
        if match := _COUNTER.fullmatch(report):
            group, name, amount = (field[:MAX_NAME_LENGTH] for field in match.groups())
            self._context.count(group, name, int(amount) * times)
        else:
            self._log(f"Cannot parse counter line, which must be GROUP,NAME,N: {report}\n".encode())

    def _log(self, text: bytes) -> None:
        if text:
            self._tail = (self._tail + text)[-_TAIL_SIZE:]
            sys.stderr.buffer.write(text)
            sys.stderr.buffer.flush()

"""Daemon logs: one rotated file for each daemon."""

import logging
import os
import sys
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from minihadoop.cluster.roles import DaemonId
from minihadoop.common.config import Config

MAX_LOG_SIZE = 10 << 20
OLD_LOGS = 3


def log_file(config: Config, daemon: DaemonId) -> Path:
    return Path(config.data_dir, "logs", f"{daemon}.log")


def start_logging(config: Config, daemon: DaemonId, *, foreground: bool) -> None:
    file = log_file(config, daemon)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    kind = RotatingFileHandler if foreground else _CapturingHandler
    handlers: list[logging.Handler] = [
        kind(file, maxBytes=MAX_LOG_SIZE, backupCount=OLD_LOGS, errors="backslashreplace")
    ]
    if foreground:
        handlers.append(logging.StreamHandler())
    logging.raiseExceptions = False  # a full disk costs log lines and nothing else
    logging.basicConfig(
        level=logging.INFO,
        format="%(asctime)s %(levelname)s %(name)s: %(message)s",
        handlers=handlers,
        force=True,
    )


class _CapturingHandler(RotatingFileHandler):
    """Also takes in what the process prints, such as a native library's last words."""

    def _open(self) -> TextIOWrapper:
        stream = super()._open()
        for output in (sys.stdout, sys.stderr):
            os.dup2(stream.fileno(), output.fileno())
        return stream

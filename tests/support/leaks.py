"""Finding processes that tests have left behind, however far they have detached."""

import os
import uuid
from contextlib import suppress

import psutil

_MARK = "MINIHADOOP_TEST_RUN"


def mark_descendants():
    """Give every process started from now on a mark in its environment, and return it."""
    os.environ[_MARK] = uuid.uuid4().hex
    return os.environ[_MARK]


def processes_with(variable, value):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get(variable) == value:
                found.append(process)
    return found


def marked_processes(mark):
    return [each for each in processes_with(_MARK, mark) if not _serves_this_process(each)]


def _serves_this_process(process):
    with suppress(psutil.Error):
        return "multiprocessing.resource_tracker" in " ".join(process.cmdline())
    return True

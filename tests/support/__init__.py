"""What tests of every part share."""

import glob
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def wait_until(condition, timeout_s=30.0, message=None):
    """Wait until `condition()` is true, and return what it gave."""
    start = time.monotonic()
    while not (result := condition()):
        waited_s = time.monotonic() - start
        if waited_s > timeout_s:
            pytest.fail(message or f"{condition.__qualname__} was still false after {timeout_s} s")
        time.sleep(min(0.005 + waited_s / 10, 0.2))
    return result


def find(folder, pattern):
    """What matches in a tree that daemons are changing. Path.glob raises if a folder vanishes."""
    return [Path(folder, name) for name in glob.glob(pattern, root_dir=folder, recursive=True)]


def require(present, reason):
    """Skip for want of a tool, except in CI, which must have them all."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def run(*command, check=True, **options):
    """Run a command and capture its text. A failure shows what it printed."""
    options = {"text": True, "timeout": 120} | options
    result = subprocess.run([str(word) for word in command], capture_output=True, **options)
    assert not (check and result.returncode), (
        f"{result.args} exited with {result.returncode}\n{result.stdout}\n{result.stderr}"
    )
    return result


def minihadoop(*arguments, **options):
    """Run the `minihadoop` command, as `run` does."""
    return run(sys.executable, "-m", "minihadoop", *arguments, **options)

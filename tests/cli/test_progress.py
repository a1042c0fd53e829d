import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

SCRIPT = """
import sys
from minihadoop.cli import progress
progress._QUIET_S = float(sys.argv[1])
with progress.transfer_progress("[red]a\\x1b]0;.txt", 2048) as advance:
    advance(1024)
    advance(1024)
print("rich" in sys.modules)
"""


def transfer(quiet_s, on_terminal):
    """Whether rich was imported, and what was drawn."""
    reader, writer = pty.openpty() if on_terminal else os.pipe()
    command = [sys.executable, "-c", SCRIPT, str(quiet_s)]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=writer, env=environment) as child:
        os.close(writer)
        drawn = b""
        with suppress(OSError):  # a terminal ends with EIO
            while data := os.read(reader, 4096):
                drawn += data
        os.close(reader)
        return child.stdout.read().strip() == b"True", drawn.decode()


def test_a_long_transfer_is_drawn_with_its_name_as_plain_text():
    _, drawn = transfer(quiet_s=0, on_terminal=True)
    assert "[red]a?]0;.txt" in drawn
    assert "2.0/2.0 KiB" in drawn


@pytest.mark.parametrize(("quiet_s", "on_terminal"), [(3600, True), (0, False)])
def test_a_short_or_unwatched_transfer_costs_nothing(quiet_s, on_terminal):
    assert transfer(quiet_s, on_terminal) == (False, "")

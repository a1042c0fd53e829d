"""Loaded into the daemons of a test, through PYTHONPATH, to watch and spoil their disk calls.

It keeps a shadow of whatever has been synced, from which `harness.cut_power` rebuilds the disks.
While the file `plan` exists, the calls that it names fail, or kill their process.
"""

import errno
import json
import os
import shutil
import signal
import stat
import threading
from contextlib import suppress
from pathlib import Path

from minihadoop.common import disk

CONTROL = Path(os.environ["SABOTEUR"])
SHADOW = CONTROL / "shadow"

_replace = os.replace
_lock = threading.Lock()
_steps = 0


def remember(path):
    found = os.stat(path)
    draft = SHADOW / f"draft-{os.getpid()}"
    with _lock:
        if stat.S_ISDIR(found.st_mode):
            entries = {entry.name: (entry.inode(), entry.is_dir()) for entry in os.scandir(path)}
            for name, (inode, _) in entries.items():
                with suppress(OSError):  # a link keeps the inode's number from being used again
                    os.link(f"{path}/{name}", SHADOW / f"pin-{inode}")
            draft.write_text(json.dumps(entries))
        else:
            shutil.copyfile(path, draft)
        _replace(draft, SHADOW / str(found.st_ino))


def remember_volume(draft):
    for path in Path(draft).parents[1].rglob("*"):
        with suppress(FileNotFoundError):
            remember(path)


def follow_plan(call, path):
    global _steps
    try:
        plan = json.loads((CONTROL / "plan").read_text())
    except FileNotFoundError:
        return
    if call not in plan["calls"] or plan["path"] not in str(path):
        return
    if "while" in plan and not os.path.exists(plan["while"]):
        return
    _steps += 1
    if _steps <= plan.get("skip", 0):
        return
    if plan["fault"] == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    number = getattr(errno, plan["fault"])
    raise OSError(number, os.strerror(number))


def watch(call, then=None):
    real = getattr(os, call)

    def watched(target, *arguments, **keywords):
        path = f"/proc/self/fd/{target}" if isinstance(target, int) else target
        follow_plan(call, os.path.realpath(path))
        return then(path) if then else real(target, *arguments, **keywords)

    setattr(os, call, watched)


for name in ("pwrite", "replace", "unlink"):
    watch(name)
watch("fsync", then=remember)
disk.sync_file_system = remember_volume

"""Running rounds. Each has its own processes, mounts and network, which all end with it."""

import json
import os
import shutil
import subprocess
import sys

from minihadoop.common.hash_seed import SAME_HASHES
from minihadoop.yarn.nodemanager.runtimes.helper import THREADLESS_IMPORTS
from tests.support import ROOT

NEEDS = "needs Linux, root, loop devices, iproute2, nftables and e2fsprogs; with failover, etcd"

_UNSHARE = ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
# The shell is the namespace's first process, and so collects its orphans.
_INIT = ["sh", "-c", '"$@"; exit', "init"]


def can_play(ha):
    tools = ["unshare", "ip", "nft", "mkfs.ext4", *["etcd"] * ha]
    is_root = os.getuid() == 0
    return is_root and os.path.exists("/dev/loop-control") and all(map(shutil.which, tools))


def play(home, seed, ha=False, fault_count=25, sabotage=None):
    """The verdict of a round. Its logs stay in `home`."""
    home.mkdir(parents=True)
    arguments = [str(home), seed, ha, fault_count, sabotage]
    command = [*_UNSHARE, *_INIT, sys.executable, "-m", "tests.chaos.round", json.dumps(arguments)]
    with (home / "round.log").open("w") as log:
        subprocess.run(
            command,
            cwd=ROOT,
            env=os.environ | THREADLESS_IMPORTS | SAME_HASHES,  # as the launcher has them
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    if (home / "verdict.json").exists():
        return json.loads((home / "verdict.json").read_text())
    last_words = (home / "round.log").read_text()[-2000:]
    return {"objections": [f"no verdict: {last_words}"], "faults": {}, "counts": {}, "seconds": 0}


def describe(home, seed, ha, verdict):
    kind, objections = "ha" if ha else "plain", verdict["objections"]
    line = f"seed {seed} {kind}: {sum(verdict['faults'].values())} faults, {verdict['seconds']} s"
    if not objections:
        return f"{line}, clean"
    again = f"make chaos CHAOS='--seed {seed} --rounds 1 --cluster {kind}'"
    return "\n  ".join([f"{line}, FAILED", *objections[:10], f"Logs: {home}", f"Again: {again}"])

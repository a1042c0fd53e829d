"""Conformance cases: a bash script, and the text that it prints on Apache Hadoop.

A test that takes `case` runs once for each case in the YAML files that its module's `CASES` names.
Each script runs in an empty local folder, with `$D` naming an empty folder on the cluster and the
helpers below defined. Whatever `hadoop` is on the PATH of the given environment is under test.
"""

import re
import subprocess
import uuid
from pathlib import Path

import pytest
import yaml

HELPERS = r"""
KFC=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator
KFP=org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner
put() {
    case $1 in */*) hadoop fs -mkdir -p "$(dirname "$D/$1")";; esac
    { if [ $# = 2 ]; then printf -- "$2"; else cat; fi; } | hadoop fs -put - "$D/$1"
}
job() {
    [ ! -e job.log ] || hadoop fs -rm -r -f -skipTrash "$D/out" >/dev/null
    hadoop jar hadoop-streaming.jar "$@" -output "$D/out" >job.log 2>&1
    echo "exit $?"
}
fetch() { rm -rf got; hadoop fs -get "$D/out" got; }
parts() { fetch || return; for f in $(cd got; LC_ALL=C ls); do echo "[$f]"; cat -A "got/$f"; done; }
lines() { fetch || return; cat got/part-* | LC_ALL=C sort | cat -A; }
fs() { hadoop fs "$@" 2>err.log; echo "exit $?"; head -n 1 err.log | sed 's/^/stderr: /'; }
tree() { hadoop fs -ls -R -C "$D" | LC_ALL=C sort; }

# Where the GNU tools are missing, as on macOS.
command -v md5sum >/dev/null || md5sum() { echo "$(md5 -q)  -"; }
cat -A </dev/null 2>/dev/null || cat() {
    if [ "$1" = -A ]; then shift; LC_ALL=C command cat -vet "$@"; else command cat "$@"; fi
}
"""


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        files = [Path(__file__).with_name(name) for name in metafunc.module.CASES]
        cases = [case for file in files for case in yaml.safe_load(file.read_text())]
        metafunc.parametrize("case", cases, ids=[case["name"] for case in cases])


@pytest.fixture
def transcript(cluster, tmp_path):
    """A function from a script to all that it prints, with the folder's name turned into `$D`."""

    def run(script, env=None):
        remote = f"/tmp/conformance-{uuid.uuid4().hex[:12]}"
        cluster.fs.mkdir(remote, parents=True)
        done = subprocess.run(
            ["bash", "-c", HELPERS + script],
            cwd=tmp_path,
            env={**(env or cluster.env), "D": remote},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=170,
        )
        cluster.fs.delete(remote, recursive=True, missing_ok=True)
        text = done.stdout.decode(errors="backslashreplace")
        return re.sub(rf"(\w+:(//[^/\s]*)?)?{remote}", "$D", text)

    return run

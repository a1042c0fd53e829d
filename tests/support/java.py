"""Apache Hadoop's own client, from pyspark's jars. A JVM is slow to start, so one serves on."""

import importlib.util
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from tests.support import require

_JARS = ("hadoop-client-*", "slf4j-api-*", "jcl-over-*", "snappy-java-*")

# Hands its words to the JVM, in a folder that also takes the answer.
_STAND_IN = """#!/usr/bin/env bash
call=$(mktemp -d {folder}/call.XXXXXX)
trap 'rm -r "$call"' EXIT
mkfifo "$call/status"
printf '%s\\0' "$PWD" "$HADOOP_CONF_DIR" "$HADOOP_USER_NAME" "$@" > "$call/words"
case " $* " in *" - "*) cat;; esac > "$call/in"
echo "$call" > {folder}/calls
read -r status < "$call/status"
cat "$call/out"; cat "$call/err" >&2
exit "$status"
"""


def has_java():
    return bool(shutil.which("javac") and importlib.util.find_spec("pyspark"))


def require_java():
    require(has_java(), "needs a JDK, 17 or newer, and pyspark")


def hadoop_jars():
    jars = Path(importlib.util.find_spec("pyspark").origin).parent / "jars"
    return [jar for pattern in _JARS for jar in jars.glob(pattern)]


class Jvm:
    """`folder/hadoop` is a command whose words JavaClient.java describes."""

    def __init__(self, folder, *options):
        self.folder = folder
        classpath = os.pathsep.join(map(str, [*hadoop_jars(), folder]))
        source = Path(__file__).with_name("JavaClient.java")
        subprocess.run(
            ["javac", "-J-XX:TieredStopAtLevel=1", "-cp", classpath, "-d", folder, source],
            check=True,
        )
        (folder / "hadoop").write_text(_STAND_IN.format(folder=shlex.quote(str(folder))))
        (folder / "hadoop").chmod(0o755)
        os.mkfifo(folder / "calls")
        with open(folder / "calls", "r+b", buffering=0) as calls:
            command = ["java", *options, "-cp", classpath, "JavaClient"]
            self._process = subprocess.Popen(command, stdin=calls)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()

    def environment(self, env):
        """`env`, with Java's `hadoop` in place of ours."""
        return env | {"PATH": f"{self.folder}{os.pathsep}{env['PATH']}"}

    def client(self, conf_dir, user=""):
        """A function that runs one command and gives its output. A failure raises JavaFailed."""
        env = os.environ | {"HADOOP_CONF_DIR": str(conf_dir), "HADOOP_USER_NAME": user}

        def run(*words, input=b""):
            command = [self.folder / "hadoop", *map(str, words)]
            done = subprocess.run(command, input=input, env=env, capture_output=True, timeout=170)
            if done.returncode:
                raise JavaFailed(done.stderr.decode())
            return done.stdout

        return run


class JavaFailed(Exception):
    pass

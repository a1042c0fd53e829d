"""Running one of Spark's own commands as the driver of a borrowed cluster."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence

from minihadoop.apps.spark import arguments, installation
from minihadoop.apps.spark.client import SparkCluster

# Its input ends early only if this process is killed outright. It then ends the driver, which
# would wait for its master for ever, and removes the file with the secret.
_UNDERTAKER = 'read -r _; kill "$0"; rm -rf "$1"'


def run(tool: str, words: Sequence[str]) -> int:
    """Returns the tool's exit code."""
    given = arguments.parse(tool, words)
    program = installation.spark_home() / "bin" / tool
    if not given.needs_cluster:
        variables = {"PYSPARK_PYTHON": sys.executable} | os.environ | installation.variables()
        return subprocess.call([program, *given.passed_on], env=variables)

    cluster = SparkCluster(given.name, given.settings, None)
    problem = "The driver did not run to its end."
    try:
        print(f"Submitted application {cluster.application.id}", file=sys.stderr)
        command = [str(program), "--properties-file", str(cluster.properties_file)]
        code = _drive(cluster, [*command, *given.passed_on])
        problem = f"The driver exited with code {code}." if code else ""
        return code
    finally:
        cluster.close(problem)


def _drive(cluster: SparkCluster, command: list[str]) -> int:
    driver = subprocess.Popen(command, env=os.environ | cluster.env)
    undertaker = subprocess.Popen(
        ["/bin/sh", "-c", _UNDERTAKER, str(driver.pid), cluster.folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    losses: list[installation.SparkError] = []

    def abandon(loss: installation.SparkError) -> None:
        losses.append(loss)
        driver.terminate()

    cluster.on_loss(abandon)
    # The terminal sends Ctrl-C to the driver too, and a shell takes it to cancel one statement.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: driver.terminate())
    with undertaker:
        code = driver.wait()
        undertaker.kill()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if losses:
        raise losses[0]
    return code if code >= 0 else 128 - code

"""Reading Spark's command lines and default settings, as far as they concern the cluster."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from minihadoop.apps.spark import properties
from minihadoop.common.errors import InvalidRequest

_SETTINGS = {
    "--master": "spark.master",
    "--remote": "spark.remote",
    "--deploy-mode": "spark.submit.deployMode",
    "--queue": "spark.yarn.queue",
    "--num-executors": "spark.executor.instances",
    "--executor-cores": "spark.executor.cores",
    "--executor-memory": "spark.executor.memory",
    "--total-executor-cores": "spark.cores.max",
}
_OURS = {*_SETTINGS, "--conf", "-c", "--properties-file", "--name"}
_SWITCHES = {"--verbose", "-v", "--supervise", "--load-spark-defaults"}
_QUESTIONS = {"--help", "-h", "--version"}


class Arguments(NamedTuple):
    settings: dict[str, str]
    passed_on: list[str]
    name: str
    needs_cluster: bool


def default_settings() -> dict[str, str]:
    folder = os.environ.get("SPARK_CONF_DIR")
    file = Path(folder or "", "spark-defaults.conf")
    return properties.read(file) if folder and file.exists() else {}


def parse(tool: str, words: Sequence[str]) -> Arguments:
    """Settings come from options, then `--conf`, then files, which is Spark's own order."""
    options: dict[str, str] = {}
    settings: dict[str, str] = {}
    passed_on: list[str] = []
    program = None if tool == "spark-submit" else tool
    rest = iter(words)
    for word in rest:
        option, equals, value = word.partition("=")
        if word in _QUESTIONS:
            return Arguments({}, [word], tool, needs_cluster=False)
        if option in _OURS:
            if not (value := value if equals else next(rest, "")):
                raise InvalidRequest(f"{option} needs a value.")
            options[option] = value
            if option in ("--conf", "-c"):
                key, equals, value = value.partition("=")
                if not equals:
                    raise InvalidRequest(f"{option} takes KEY=VALUE, not {key}.")
                settings[key] = value
            elif option == "--name":
                passed_on += [option, value]
        elif program or word in _SWITCHES or (word.startswith("-") and equals):
            passed_on.append(word)
        elif word.startswith("-"):
            passed_on += [word, next(rest, "")]
        else:
            program = word
            passed_on += [word, *rest]  # what follows is the program's own
            if ":" not in program:
                os.stat(program)  # a slip of the finger should not cost the start of a cluster
    if not program:
        raise InvalidRequest("Name the program to run: minihadoop spark-submit [OPTIONS] app.py")

    file = options.get("--properties-file")
    defaults = default_settings() if not file or "--load-spark-defaults" in passed_on else {}
    settings = defaults | (properties.read(Path(file)) if file else {}) | settings
    settings |= {key: options[option] for option, key in _SETTINGS.items() if option in options}
    name = options.get("--name") or settings.get("spark.app.name") or os.path.basename(program)
    return Arguments(settings, passed_on, name, needs_cluster=True)

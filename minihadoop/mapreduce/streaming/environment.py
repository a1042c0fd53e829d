"""The environment that a task gives its command."""

import os
from collections import defaultdict
from string import Template

from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.history.ids import task_id
from minihadoop.mapreduce.streaming.properties import Properties
from minihadoop.mapreduce.streaming.steps import Command

# Linux starts no program that has a longer variable, as a list of thousands of inputs would be.
_MAX_VALUE = 120_000


def inherited(command: Command) -> dict[str, str]:
    """The container's own variables."""
    variables = dict(os.environ)
    variables.pop("PYTHONUNBUFFERED", None)  # a write for every line is several times as slow
    variables["PATH"] = os.pathsep.join(filter(None, [command.path, *os.get_exec_path()]))
    return variables


def environment_of(command: Command, context: Context, base: dict[str, str]) -> dict[str, str]:
    """`base`, under the job's properties and what the job sets on purpose."""
    properties = Properties([*context.settings.items(), *_about_task(context).items()])
    limit = properties.whole("stream.jobconf.truncate.limit", -1, least=-1)
    limit = _MAX_VALUE if limit < 0 else limit
    folder, temporary = os.getcwd(), os.path.abspath("tmp")
    os.makedirs(temporary, exist_ok=True)
    known = defaultdict(str, base, PWD=folder)
    return {
        **base,
        **{name: Template(text).safe_substitute(known) for name, text in command.task_env.items()},
        **{name: value[:limit] for name, value in properties.as_environment().items()},
        **command.own_env,
        "PWD": folder,
        "TMPDIR": temporary,
    }


def _about_task(context: Context) -> dict[str, str]:
    facts = {
        "fs.defaultFS": context.fs.uri,
        "mapreduce.job.id": context.job_id,
        "mapreduce.job.user.name": context.fs.user,
        "mapreduce.job.maps": context.maps,
        "mapreduce.job.reduces": context.reducers,
        "mapreduce.task.id": task_id(context.attempt_id),
        "mapreduce.task.attempt.id": context.attempt_id,
        "mapreduce.task.ismap": str(context.is_map).lower(),
        "mapreduce.task.partition": context.index,
    }
    if context.is_map:
        facts["mapreduce.map.input.file"] = context.fs.uri + context.input_file
        facts["mapreduce.map.input.start"] = context.input_start
        facts["mapreduce.map.input.length"] = context.input_length
    return {name: str(value) for name, value in facts.items()}

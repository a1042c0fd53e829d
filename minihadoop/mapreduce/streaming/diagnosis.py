"""Telling the author of a command why it failed."""

import os
import re
import shlex
import signal
from textwrap import indent

from minihadoop.common.errors import MiniHadoopError
from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.streaming.steps import Command

_NOT_FOUND = 127  # as shells exit
_SYNTAX = re.compile(r"(Syntax|Indentation|Tab)Error: ")
_PYTHON_2 = re.compile(
    r"Missing parentheses in call to|multiple exception types must be"
    r"|name '(xrange|unicode|raw_input|basestring|long|reload)' is not defined"
    r"|object has no attribute '(iter(items|keys|values)|has_key)'"
    r"|No module named '(cPickle|c?StringIO|urllib2|urlparse)'"
)


class CommandFailed(MiniHadoopError):
    """A Streaming command ended with an error."""


def failure(command: Command, code: int, stderr: str, context: Context) -> MiniHadoopError:
    """The error to raise: an InvalidJob, which is not retried, if every attempt would meet it."""
    # Without the task's folder, the paths in a traceback are short, and alike in every attempt.
    stderr = re.sub(rf"{re.escape(os.getcwd())}/(\./)?", "", stderr)
    last_line = stderr.rpartition("\n")[2]
    ending = f"exited with code {code}"
    if code < 0:
        ending = f"was ended by signal {-code} ({signal.strsignal(-code)})"
    lines = [f"The {command.role} `{shlex.join(command.words)}` {ending}."]
    if context.is_map:
        start, end = context.input_start, context.input_start + context.input_length
        lines.append(f"Its input was {context.input_file}, bytes {start} to {end}.")
    lines += (
        ["Its stderr ends with:", indent(stderr, "    ")] if stderr else ["Its stderr is empty."]
    )
    lines += _hints(command, code, last_line)
    is_certain = code == _NOT_FOUND or _SYNTAX.match(last_line) or _PYTHON_2.search(last_line)
    return (InvalidJob if is_certain else CommandFailed)("\n".join(lines))


def unstartable(command: Command, error: OSError) -> MiniHadoopError:
    return CommandFailed(
        f"The {command.role} `{shlex.join(command.words)}` cannot be started: {error.strerror}."
    )


def _hints(command: Command, code: int, last_line: str) -> list[str]:
    if _PYTHON_2.search(last_line):
        return ["The script is written in Python 2, and was run by Python 3. Port it."]
    if {"|", "<", ">", "&&", ";"} & set(command.words):
        return ["A command gets no shell. For pipes, write it as: \"sh -c 'first | second'\"."]
    if any(word.endswith("\\") for word in command.words):
        return ["In a command a backslash escapes nothing. Nest one kind of quote in the other."]
    if re.search("No such file or directory|No module named", last_line):
        return ["A task sees only the files of yours that the job takes along: see -files."]
    if code == 1 and not last_line and command.words[0].endswith("grep"):
        return ["grep does so when nothing matches. Add -D stream.non.zero.exit.is.failure=false."]
    return []

"""From a command as it was typed to the arguments that run it on this node.

The kernel would refuse many a script that works on its author's machine: its `#!` line names a
Python that is not here, or ends in CRLF, or is missing. So scripts are given to their interpreter
by name.
"""

import os
import re
import shutil
import sys
from codecs import BOM_UTF8
from pathlib import Path

from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.streaming.environment import environment_of, inherited
from minihadoop.mapreduce.streaming.steps import Command
from minihadoop.yarn.client import this_container

_PYTHON_3 = re.compile(r"python(3(\.\d+)?)?")
_OR_PYTHON_3 = ["/bin/sh", "-c", 'exec "$(command -v "$0" || echo python3)" "$@"']
_SHELLS = ("sh", "bash", "dash", "ksh", "zsh")
_HEAD_SIZE = 512


def launch_of(command: Command, context: Context) -> tuple[list[str], dict[str, str]]:
    """The arguments and the environment of the process to start."""
    name, *rest = command.words
    # The task's folder comes before the PATH. An absolute path may mean a file of the image.
    if os.path.isfile(name) and not (command.image and os.path.isabs(name)):
        script = os.path.join(os.curdir, name)
        words = [*interpreter_of(script), script, *rest]
        name, *rest = words
    if Path(name).name in _SHELLS:
        script = next((word for word in rest if not word.startswith("-")), "")
        rest = [_with_unix_line_ends(word) if word == script else word for word in rest]
    if not command.image:
        environment = environment_of(command, context, inherited(command))
        program = shutil.which(name, path=environment["PATH"]) or _stand_in(name, command)
        return [program, *rest], environment
    fallback = _OR_PYTHON_3 if name != "python3" and _PYTHON_3.fullmatch(Path(name).name) else []
    relay = this_container().in_image(
        [*fallback, name, *rest],
        command.image,
        env=environment_of(command, context, {}),
        mounts=command.mounts,
    )
    return relay, dict(os.environ)


def interpreter_of(program: str) -> list[str]:
    """The words that run `program` when they stand before it: none if it is machine code."""
    with open(program, "rb") as file:
        head = file.read(_HEAD_SIZE).removeprefix(BOM_UTF8)
    if head.startswith(b"#!") and (words := os.fsdecode(head[2:].split(b"\n")[0]).split()):
        is_plain_env = Path(words[0]).name == "env" and re.fullmatch(
            r"[^-=]+", " ".join(words[1:2])
        )
        return words[1:] if is_plain_env else words
    if b"\0" in head:
        return []
    return ["python3" if program.endswith(".py") else "/bin/sh"]


def _stand_in(name: str, command: Command) -> str:
    """What runs in the place of a program that this node lacks."""
    base, written = Path(name).name, command.words[0]
    if _PYTHON_3.fullmatch(base):
        return sys.executable
    if base.startswith("python2"):
        remedy = "Install Python 2 on the nodes, or port the script and name python3."
    elif name != written and os.path.isfile(written):
        remedy = f"Install it on the nodes, or change the first line of {written}."
    else:
        remedy = "Install it on the nodes or, if it is a file of yours, send it with -files."
    raise InvalidJob(
        f"The {command.role} `{' '.join(command.words)}` needs `{name}`, which is neither in the "
        f"task's folder nor on the node's PATH. {remedy}"
    )


def _with_unix_line_ends(script: str) -> str:
    """A shell would take each CR for part of a word, so it gets a copy without them."""
    if not os.path.isfile(script):
        return script
    text = Path(script).read_bytes()
    if not (text.startswith(BOM_UTF8) or text.partition(b"\n")[0].endswith(b"\r")):
        return script
    copy = Path(f".lf-{Path(script).name}")
    copy.write_bytes(text.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n"))
    return os.path.join(os.curdir, copy)

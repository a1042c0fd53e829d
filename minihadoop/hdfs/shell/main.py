"""Running one `hdfs dfs` command line."""

import inspect
import sys
import textwrap
from contextlib import closing

from minihadoop.common.errors import InvalidRequest, MiniHadoopError
from minihadoop.common.spelling import did_you_mean

# Importing these registers their commands.
from minihadoop.hdfs.shell import (  # noqa: F401
    copying,
    editing,
    listing,
    permissions,
    reading,
    removing,
    space,
)
from minihadoop.hdfs.shell.command import (
    BAD_USAGE,
    COMMANDS,
    FAILED,
    Command,
    Options,
    UsageError,
    command,
)
from minihadoop.hdfs.shell.session import Progress, Shell
from minihadoop.hdfs.shell.settings import take_generic_options

# Each old name, and what Hadoop's warning says to use.
_DEPRECATED = {"rmr": "-rm -r", "lsr": "ls -R", "dus": "du -s"}
_MISSING_FEATURES = {
    **dict.fromkeys(("createSnapshot", "deleteSnapshot", "renameSnapshot"), "snapshots"),
    **dict.fromkeys(("getfattr", "setfattr"), "extended attributes"),
    "setfacl": "access control lists; use -chmod and -chown",
    "concat": "concat; use -cat with -appendToFile",
    "moveToLocal": "-moveToLocal, nor has Hadoop; use -get, then -rm",
}
_GENERIC_OPTIONS = """
Generic options come before the command:
-D <property=value>    dfs.replication, dfs.blocksize, fs.defaultFS or fs.trash.interval=0
-fs <file:///|hdfs://namenode:port>  where paths without a scheme are
-conf <file>           read such properties from a Hadoop XML file"""


def run(words: list[str], progress: Progress, *, dashless: bool = False) -> int:
    """Carry out the command line that follows `hdfs dfs`, and return its exit code.

    With `dashless`, the command's name may be written without its dash.
    """
    try:
        settings, words = take_generic_options(words)
    except UsageError as error:
        return _refuse(str(error))
    if not words:
        return _refuse(_overview())
    typed, *words = words
    name = typed.removeprefix("-")
    if typed in ("-h", "--help") or words == ["--help"]:
        name, words = "help", [name] * bool(words)
    lacks_dash = not (dashless or typed.startswith("-"))
    with closing(Shell(name, settings, progress)) as shell:
        if lacks_dash or name not in (*COMMANDS, *_DEPRECATED, *_MISSING_FEATURES):
            return _refuse(f"{typed}: Unknown command", _hint(typed), _overview())
        if replacement := _DEPRECATED.get(name):
            shell.warn(f"{name}: DEPRECATED: Please use '{replacement}' instead.")
            name, flag = replacement.lstrip("-").split()
            words.insert(0, flag)
        try:
            if name in _MISSING_FEATURES:
                raise InvalidRequest(f"minihadoop has no {_MISSING_FEATURES[name]}.")
            COMMANDS[name].action(shell, *COMMANDS[name].parse(words))
        except UsageError as error:
            shell.out.flush()
            return _refuse(f"{typed}: {error}", _usage(COMMANDS[name]))
        except BrokenPipeError:
            raise
        except (OSError, MiniHadoopError) as error:
            shell.fail(error)
        return FAILED if shell.failures else 0


@command("help", "[cmd ...]", least=0, dashed_operands=True)
def help_(shell: Shell, options: Options, operands: list[str]) -> None:
    """Explain the named commands, or all of them."""
    if not operands:
        shell.say(_overview() + "\n")
    for each in _named(operands or sorted(COMMANDS)):
        explanation = textwrap.indent(inspect.getdoc(each.action) or "", "  ")
        shell.say(f"-{each.name} {each.usage} :\n{explanation}\n")


@command("usage", "[cmd ...]", least=0, dashed_operands=True)
def usage(shell: Shell, options: Options, operands: list[str]) -> None:
    """Print the syntax of the named commands, or of all of them."""
    shell.say("\n".join(map(_usage, _named(operands))) or _overview())


def _named(names: list[str]) -> list[Command]:
    try:
        return [COMMANDS[name.removeprefix("-")] for name in names]
    except KeyError as error:
        raise UsageError(f"`{error.args[0]}': Unknown command") from None


def _hint(typed: str) -> str:
    if typed in COMMANDS:
        return f"Did you mean -{typed}?  This command begins with a dash."
    return did_you_mean(typed, (f"-{name}" for name in COMMANDS))


def _usage(each: Command) -> str:
    return f"Usage: hadoop fs [generic options] -{each.name} {each.usage}"


def _overview() -> str:
    lines = (f"\t[-{name} {COMMANDS[name].usage}]" for name in sorted(COMMANDS))
    return "\n".join(("Usage: hadoop fs [generic options]", *lines, _GENERIC_OPTIONS))


def _refuse(*lines: str) -> int:
    print(*lines, sep="\n", file=sys.stderr)
    return BAD_USAGE

"""A container's first process, from the fork to the user's program."""

import atexit
import errno
import os
import pkgutil
import signal
import socket
import sys
import time
import traceback
from contextlib import suppress
from typing import NoReturn

import msgspec

from minihadoop.common.errors import MiniHadoopError
from minihadoop.yarn.errors import LaunchFailed
from minihadoop.yarn.nodemanager import processes


class Program(msgspec.Struct, frozen=True, kw_only=True):
    container_id: str
    entry: str | None  # called in the fork itself
    command: list[str]  # or else executed
    env: dict[str, str]
    work_folder: str
    log_folder: str


def await_program(parent: socket.socket) -> NoReturn:
    """Run the program that `parent` sends. If it cannot be started, send back why."""
    status = 1
    try:
        os.setsid()
        processes.adopt_orphans()
        with parent.makefile("rb") as stream:
            message = stream.read()
        if message:
            status = _run(msgspec.msgpack.decode(message, type=Program), parent)
    finally:
        os._exit(status)  # a fork must not return into its parent's code


def _run(program: Program, parent: socket.socket) -> int:
    try:
        _enter(program)
        if not program.entry:
            execute(program.command)
        return call_entry(program.entry)
    except (LaunchFailed, OSError) as error:
        parent.sendall(str(error).encode(errors="replace")[:4000])
        return 127


def _enter(program: Program) -> None:
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        log = os.open(f"{program.log_folder}/{name}", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        os.dup2(log, descriptor)
        os.close(log)
    os.chdir(program.work_folder)
    os.environ.update(program.env)
    if program.entry:
        # Line by line, so that logs can be followed.
        sys.stdout = open(1, "w", 1, "utf-8", "surrogateescape", closefd=False)  # noqa: SIM115
        sys.stderr = open(2, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
        sys.argv = [program.entry]
        sys.path[:0] = filter(None, program.env.get("PYTHONPATH", "").split(os.pathsep))
        time.tzset()
        atexit._clear()
        if random := sys.modules.get("numpy.random"):
            random.seed()  # or every container would draw the same numbers
        if tempfile := sys.modules.get("tempfile"):
            vars(tempfile)["tempdir"] = None  # it may have settled on the daemon's


def execute(command: list[str]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)  # Python ignores them, and that would be inherited
    try:
        os.execvp(command[0], command)
    except OSError as error:
        hint = ""
        if isinstance(error, FileNotFoundError):
            hint = (
                " The interpreter on its #! line is missing, or that line ends in CRLF."
                if "/" in command[0] and os.path.exists(command[0])
                else " Install it on the nodes, or ship it and run it as ./NAME."
            )
        elif error.errno == errno.ENOEXEC:
            hint = " A script must begin with a #! line, with no byte order mark before it."
        raise LaunchFailed(f"Cannot run {command[0]!r}: {error.strerror}.{hint}") from None


def call_entry(entry: str) -> int:
    """Import and call `module:function`. Returns the exit code."""
    sys.path.insert(0, os.getcwd())
    try:
        function = pkgutil.resolve_name(entry)
    except Exception as error:
        traceback.print_exc()
        raise LaunchFailed(f"Cannot import {entry}: {error!r}") from None
    try:
        function()
        return 0
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except MiniHadoopError as error:
        print(error, file=sys.stderr)
        return 1
    except BaseException as error:
        ours = error.__traceback__
        traceback.print_exception(error.with_traceback(ours and ours.tb_next))
        return 1
    finally:
        atexit._run_exitfuncs()
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()


if __name__ == "__main__":  # an entry that starts cold, in another Python or in an image
    try:
        os._exit(call_entry(sys.argv[1]))
    except LaunchFailed as failure:
        print(failure, file=sys.stderr)
        sys.exit(127)

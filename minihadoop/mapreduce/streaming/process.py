"""Running a command, with one thread tending all three of its pipes."""

import fcntl
import os
import selectors
import subprocess
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from typing import IO

from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.streaming.diagnosis import failure, unstartable
from minihadoop.mapreduce.streaming.launch import launch_of
from minihadoop.mapreduce.streaming.reporter import Reporter
from minihadoop.mapreduce.streaming.steps import Command

_DOCKER_FAILURES = (127, 137)  # it could not start the command, or killed it
_PIPE_SIZE = 1 << 20
_OUTPUT_CHUNK = 1 << 19
# After moving this little, wait a moment: a command that flushes each line must not wake us
# for each.
_TRICKLE, _TRICKLE_PAUSE_S = 1 << 15, 0.002


def run_command(
    command: Command, chunks: Iterable[memoryview], context: Context, *, keep_counters: bool = True
) -> Generator[bytes, None, None]:
    """What the command prints when it reads `chunks`. It may stop reading whenever it likes."""
    arguments, environment = launch_of(command, context)
    reporter = Reporter(context, keep_counters)
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            arguments, env=environment, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0
        )
    except OSError as error:
        raise unstartable(command, error) from None
    with process:
        try:
            yield from _exchange(process, iter(chunks), reporter, context)
        except BaseException:
            process.kill()
            raise
    is_forgiven = command.may_exit_nonzero and not (
        command.image and process.returncode in _DOCKER_FAILURES
    )
    if process.returncode and not is_forgiven:
        raise failure(command, process.returncode, reporter.tail(), context)


def _exchange(
    process: subprocess.Popen[bytes],
    chunks: Iterator[memoryview],
    reporter: Reporter,
    context: Context,
) -> Iterator[bytes]:
    stdin, stdout, stderr = process.stdin, process.stdout, process.stderr
    assert stdin and stdout and stderr
    roomy = all(list(map(_prepare, (stdin, stdout, stderr))))
    unsent: memoryview | None = memoryview(b"")
    output: list[bytes] = []
    held = 0
    with selectors.PollSelector() as selector:
        selector.register(stdin, selectors.EVENT_WRITE)
        selector.register(stdout, selectors.EVENT_READ)
        selector.register(stderr, selectors.EVENT_READ)
        while selector.get_map():
            moved = 0
            for key, _ in selector.select():
                if key.fileobj is stdin:
                    unsent = unsent or next(chunks, None)
                    size = _write(key.fd, unsent) if unsent else 0
                    unsent = unsent[size:] if unsent and size else None
                else:
                    data = os.read(key.fd, _PIPE_SIZE)
                    size = len(data)
                    if key.fileobj is stderr:
                        reporter.take(data)
                    else:
                        output.append(data)
                        held += size
                if not size:
                    selector.unregister(key.fileobj)
                    if key.fileobj is stdin:
                        stdin.close()
                moved += size or _TRICKLE
            context.progress()
            if held >= _OUTPUT_CHUNK:
                yield b"".join(output)
                output, held = [], 0
            elif moved < (_TRICKLE if roomy else _TRICKLE // 16):
                time.sleep(_TRICKLE_PAUSE_S)
    yield b"".join(output)


def _prepare(pipe: IO[bytes]) -> bool:
    """Returns whether the pipe could be enlarged, as only Linux allows, up to a user's quota."""
    os.set_blocking(pipe.fileno(), False)
    with suppress(AttributeError, PermissionError):
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        return True
    return False


def _write(descriptor: int, data: memoryview) -> int:
    """How much the pipe took: 0 when the command has closed it."""
    try:
        return os.write(descriptor, data)
    except BrokenPipeError:
        return 0

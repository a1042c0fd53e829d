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
_PIPE_SIZE, _LEAST_PIPE_SIZE = 1 << 20, 1 << 14
_OUTPUT_CHUNK = 1 << 19
_MAX_PAUSE_S = 0.01
_MAX_PAUSE_SHARE = 0.02  # of a command's time so far, so that a short one is not kept waiting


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
    pace = _Pace(min(map(_prepare, (stdin, stdout, stderr))))
    unsent: memoryview | None = memoryview(b"")
    output: list[bytes] = []
    held = 0
    with selectors.PollSelector() as selector:
        selector.register(stdin, selectors.EVENT_WRITE)
        selector.register(stdout, selectors.EVENT_READ)
        selector.register(stderr, selectors.EVENT_READ)
        while selector.get_map():
            moved, may_rest = 0, True
            for key, _ in selector.select():
                if key.fileobj is stdin:
                    unsent = unsent or next(chunks, None)
                    size = _write(key.fd, unsent) if unsent else 0
                    unsent = unsent[size:] if unsent and size else None
                    may_rest &= bool(unsent)  # else the pipe has room for the next chunk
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
                    may_rest = False
                    if key.fileobj is stdin:
                        stdin.close()
                moved += size
            context.progress()
            pause_s = pace.pause_after(moved)
            if held >= _OUTPUT_CHUNK:
                yield b"".join(output)
                output, held = [], 0
            elif may_rest and pause_s:
                time.sleep(pause_s)
    yield b"".join(output)


class _Pace:
    """A command reads and prints a few KB at a time, or a line. It must not wake us for each."""

    def __init__(self, pipe_size: int) -> None:
        self._enough = pipe_size // 4
        self._began = time.monotonic()
        self._total = 0

    def pause_after(self, moved: int) -> float:
        """The seconds in which the command, at its rate so far, moves enough to wake for."""
        self._total += moved
        if moved >= self._enough:
            return 0
        share = min(self._enough / max(self._total, 1), _MAX_PAUSE_SHARE)
        return min(share * (time.monotonic() - self._began), _MAX_PAUSE_S)


def _prepare(pipe: IO[bytes]) -> int:
    """Returns the pipe's size. Only Linux allows a larger one, up to a user's quota."""
    os.set_blocking(pipe.fileno(), False)
    with suppress(AttributeError, PermissionError):
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        return _PIPE_SIZE
    return _LEAST_PIPE_SIZE


def _write(descriptor: int, data: memoryview) -> int:
    """How much the pipe took: 0 when the command has closed it."""
    try:
        return os.write(descriptor, data)
    except BrokenPipeError:
        return 0

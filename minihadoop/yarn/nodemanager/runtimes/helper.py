"""The warm helper: the parent of every container on a node.

It has imported the heavy libraries, and has one thread and no channel, so it can fork safely. It
keeps one child forked ahead. When the NodeManager dies, however that happens, the helper's
socket closes and it kills every container.
"""

import gc
import logging
import os
import select
import signal
import socket
import struct
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, NoReturn, TypeAlias

import msgspec

from minihadoop.yarn.nodemanager import processes
from minihadoop.yarn.nodemanager.runtimes import child, docker

LENGTH = struct.Struct(">I")
_HANDLED = (signal.SIGCHLD, signal.SIGTERM)
# Forking ahead waits this long, so as not to compete with the container that has just started.
_SPARE_DELAY_S = 0.05
# Else NumPy and Arrow start threads on import, and a process with threads cannot fork safely.
THREADLESS_IMPORTS = {
    "OPENBLAS_NUM_THREADS": "1",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}


class Start(msgspec.Struct, tag=True):
    program: child.Program


class Signal(msgspec.Struct, tag=True):
    container_id: str
    number: int


class Ready(msgspec.Struct, tag=True):
    failure: str = ""


class Running(msgspec.Struct, tag=True):
    container_id: str
    pid: int


class Exited(msgspec.Struct, tag=True):
    """The container's whole tree is dead."""

    container_id: str
    exit_code: int
    launch_failure: str = ""


Order: TypeAlias = Start | Signal
News: TypeAlias = Ready | Running | Exited


def frame(message: Order | News) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body


class _Child(NamedTuple):
    pid: int
    link: socket.socket


class _Helper:
    def __init__(self, manager: socket.socket) -> None:
        self._manager = manager
        self._wakeup, self._waker = socket.socketpair()
        self._spare: _Child | None = None
        self._running: dict[str, tuple[_Child, child.Program]] = {}

    def serve(self) -> None:
        self._waker.setblocking(False)
        signal.set_wakeup_fd(self._waker.fileno(), warn_on_full_buffer=False)
        for number in _HANDLED:
            signal.signal(number, lambda *_: None)
        self._manager.sendall(frame(Ready()))
        may_fork_ahead = True
        while True:
            timeout_s = _SPARE_DELAY_S if may_fork_ahead and not self._spare else None
            ready = select.select([self._manager, self._wakeup], [], [], timeout_s)[0]
            may_fork_ahead = bool(ready)
            if not ready:
                with suppress(OSError):
                    self._spare = self._fork()
            if self._wakeup in ready:
                if signal.SIGTERM in self._wakeup.recv(4096):
                    return
                self._reap()
            if self._manager in ready:
                self._obey(self._read_order())

    def _read_order(self) -> Order:
        (length,) = LENGTH.unpack(self._read(LENGTH.size))
        order: Order = msgspec.msgpack.decode(self._read(length), type=Order)
        return order

    def _read(self, length: int) -> bytes:
        data = b""
        while len(data) < length:
            if not (more := self._manager.recv(length - len(data))):
                raise ConnectionResetError
            data += more
        return data

    def _obey(self, order: Order) -> None:
        if isinstance(order, Start):
            self._manager.sendall(frame(self._start(order.program)))
        elif running := self._running.get(order.container_id):
            processes.signal_tree(running[0].pid, signal.Signals(order.number))

    def _start(self, program: child.Program) -> News:
        try:
            started, self._spare = self._spare or self._fork(), None
        except OSError as error:
            return Exited(program.container_id, 127, f"Cannot start a process: {error.strerror}.")
        self._running[program.container_id] = started, program
        with suppress(OSError):  # it has died, which `_reap` will find
            started.link.sendall(msgspec.msgpack.encode(program))
            started.link.shutdown(socket.SHUT_WR)
        return Running(program.container_id, started.pid)

    def _fork(self) -> _Child:
        ours, theirs = socket.socketpair()
        # A SIGTERM that reached the child before it shed our handlers would be taken as ours.
        signal.pthread_sigmask(signal.SIG_BLOCK, _HANDLED)
        try:
            if not (pid := os.fork()):
                signal.set_wakeup_fd(-1)
                for number in _HANDLED:
                    signal.signal(number, signal.SIG_DFL)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _HANDLED)
        if not pid:
            links = (running.link for running, _ in self._running.values())
            for inherited in (ours, self._manager, self._wakeup, self._waker, *links):
                inherited.close()
            child.await_program(theirs)
        theirs.close()
        return _Child(pid, ours)

    def _reap(self) -> None:
        exits = []
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                exits += self._ended(*ended)
        if exits:
            self._kill_strays()
            self._manager.sendall(b"".join(map(frame, exits)))

    def _ended(self, pid: int, status: int) -> list[Exited]:
        if self._spare and self._spare.pid == pid:
            self._spare.link.close()
            self._spare = None
        for id, (running, _) in self._running.items():
            if running.pid == pid:
                del self._running[id]
                with suppress(OSError):  # a group's id is not reused while it has members
                    os.killpg(pid, signal.SIGKILL)
                failure = b""
                with running.link, suppress(OSError):
                    failure = running.link.recv(4096, socket.MSG_DONTWAIT)
                code = os.waitstatus_to_exitcode(status)
                code = code if code >= 0 else 128 - code
                return [Exited(id, code, failure.decode(errors="replace"))]
        return []

    def _kill_strays(self) -> None:
        """Orphans stay with their container's first process while it lives, and then come to us."""
        kept = {running.pid for running, _ in self._running.values()}
        kept.add(self._spare.pid if self._spare else 0)
        while strays := [pid for pid in processes.children(os.getpid()) if pid not in kept]:
            for pid in strays:
                try:
                    os.kill(pid, signal.SIGKILL)
                    os.waitpid(pid, 0)
                except OSError:
                    kept.add(pid)  # it has changed its user, and is beyond our reach

    def kill_everything(self) -> None:
        running = list(self._running.values())
        for process, _ in running:
            processes.signal_tree(process.pid, signal.SIGKILL)
        self._running, self._spare = {}, None
        self._kill_strays()
        for _, program in running:
            docker.remove_leftovers(Path(program.work_folder).parent)


def run_helper(manager: socket.socket, preload: Sequence[str]) -> NoReturn:
    try:
        _detach(keep=manager.fileno())
        os.environ.update(THREADLESS_IMPORTS)
        for module in preload:
            try:
                import_module(module)
            except Exception as error:
                manager.sendall(frame(Ready(f"Cannot import {module} (yarn.preload): {error!r}")))
                raise
        gc.freeze()  # else each fork's collector writes to, and so copies, every page of objects
        helper = _Helper(manager)
        try:
            with suppress(ConnectionError):
                helper.serve()
        finally:
            helper.kill_everything()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _detach(keep: int) -> None:
    """Shed the daemon's session, files and logging, which containers must not inherit."""
    os.setsid()  # to outlive a signal sent to the NodeManager's whole group
    processes.adopt_orphans()
    with suppress(OSError):
        Path("/proc/self/comm").write_text("yarn-container")
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/dev/fd")):
        # Replaced rather than closed, since objects that own these numbers may yet close them.
        if descriptor not in (2, keep, nothing):
            os.dup2(nothing, descriptor, inheritable=descriptor < 2)
    os.close(nothing)
    logging.root.handlers.clear()
    logging.root.setLevel(logging.WARNING)
    sys.excepthook = sys.__excepthook__


if __name__ == "__main__":  # in place of a helper that died
    run_helper(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])

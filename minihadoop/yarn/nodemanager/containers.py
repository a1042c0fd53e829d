"""The containers of one node, each from its launch until its last process and file are gone."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from minihadoop.common.daemon import Daemon
from minihadoop.yarn import ids
from minihadoop.yarn.client.container import ThisContainer
from minihadoop.yarn.errors import LaunchFailed
from minihadoop.yarn.messages import Launch, Started, Stop
from minihadoop.yarn.model import NO_EXIT_CODE, Container, Finished, Reason
from minihadoop.yarn.nodemanager import processes
from minihadoop.yarn.nodemanager.folders import Folders, plain_files, remove_tree
from minihadoop.yarn.nodemanager.localizer import Localizer
from minihadoop.yarn.nodemanager.runtimes import docker
from minihadoop.yarn.nodemanager.runtimes.helper import Exited, Running
from minihadoop.yarn.nodemanager.runtimes.programs import image_of, program_for
from minihadoop.yarn.nodemanager.runtimes.warm import WarmHelper

log = logging.getLogger(__name__)

_STDERR_TAIL_BYTES = 4096
_KEPT_WHOLE = 256
_IDENTITY_FILE = "process"


@dataclass(eq=False)
class _Run:
    container: Container
    folder: Path
    in_docker: bool = False  # the engine limits its memory; our tree holds only the relay
    preparing: "asyncio.Task[None] | None" = None
    exit: "asyncio.Future[Exited] | None" = None  # from when the helper has it
    pid: int = 0
    identity: str = ""
    resident_bytes: int = 0
    stop: Stop | None = None
    done: asyncio.Event = field(default_factory=asyncio.Event)


class Containers:
    def __init__(
        self, daemon: Daemon, folders: Folders, helper: WarmHelper, localizer: Localizer
    ) -> None:
        self._daemon = daemon
        self._settings = daemon.config.yarn
        self._folders = folders
        self._helper = helper
        self._localizer = localizer
        self._runs: dict[str, _Run] = {}
        # By application, for as long as it lasts: a restarted ResourceManager asks again.
        self._finished: dict[str, dict[str, Finished]] = {}
        self.on_change: Callable[[Started | Finished], None] = lambda _: None
        self.launched = 0
        for folder in folders.containers.iterdir():
            _clear_away(folder)

    def running(self) -> list[Started]:
        return [Started(run.container, run.pid) for run in self._runs.values()]

    def finished(self) -> list[Finished]:
        """The older ones' diagnostics are cut short, so that all fit in one message."""
        return [
            replace(each, diagnostics=each.diagnostics[:100]) if age >= _KEPT_WHOLE else each
            for ended in self._finished.values()
            for age, each in enumerate(reversed(ended.values()))
        ]

    def forget(self, application_id: str) -> None:
        self._finished.pop(application_id, None)

    @property
    def resident_mb(self) -> int:
        return sum(run.resident_bytes for run in self._runs.values()) >> 20

    def launch(self, launch: Launch) -> None:
        id = launch.container.id
        if id not in self._runs and id not in self._finished.get(ids.application_of(id), ()):
            self.launched += 1
            run = self._runs[id] = _Run(launch.container, self._folders.containers / id)
            self._daemon.spawn(self._live(run, launch))

    def stop(self, stop: Stop, *, at_once: bool = False) -> None:
        if not (run := self._runs.get(stop.container_id)):
            return
        run.stop = run.stop or stop
        if run.preparing:
            run.preparing.cancel()
        if not at_once:
            self._helper.signal(stop.container_id, signal.SIGTERM)
        grace_s = 0 if at_once else self._settings.stop_grace_s
        loop = asyncio.get_running_loop()
        loop.call_later(grace_s, self._helper.signal, stop.container_id, signal.SIGKILL)

    async def kill(self, doomed: Callable[[str], bool], why: str) -> None:
        """Returns when the containers whose ids are `doomed` are gone."""
        runs = [run for id, run in self._runs.items() if doomed(id)]
        for run in runs:
            self.stop(Stop(run.container.id, Reason.STOPPED, why), at_once=True)
        for run in runs:
            await run.done.wait()

    async def _live(self, run: _Run, launch: Launch) -> None:
        id = run.container.id
        try:
            exited = await self._run_to_exit(run, launch)
        except (LaunchFailed, OSError) as error:
            exited = Exited(id, NO_EXIT_CODE, str(error))
        if docker.has_leftovers(run.folder):
            await asyncio.to_thread(docker.remove_leftovers, run.folder)
        finished = self._verdict(run, exited)
        del self._runs[id]
        self._finished.setdefault(ids.application_of(id), {})[id] = finished
        self.on_change(finished)
        run.done.set()
        log.info("%s ended: %s, exit code %d", id, finished.reason, finished.exit_code)
        await asyncio.to_thread(remove_tree, run.folder)
        await self._localizer.release(id)

    async def _run_to_exit(self, run: _Run, launch: Launch) -> Exited:
        id, here = run.container.id, self._make_folders(run, launch)
        run.in_docker = bool(image_of(launch.spec))
        if launch.spec.files and not run.stop:
            run.preparing = asyncio.create_task(
                self._localizer.provide(id, launch.user, launch.spec.files, here.work_folder)
            )
            await asyncio.wait([run.preparing])
            if not run.preparing.cancelled():
                run.preparing.result()
        await self._helper.ready.wait()
        if run.stop:
            return Exited(id, NO_EXIT_CODE)
        self._helper.start(program_for(launch.spec, here))
        run.exit = asyncio.get_running_loop().create_future()
        return await run.exit

    def _make_folders(self, run: _Run, launch: Launch) -> ThisContainer:
        container, folders = run.container, self._folders
        here = ThisContainer(
            id=container.id,
            application_id=ids.application_of(container.id),
            attempt=ids.attempt_of(container.id),
            user=launch.user,
            node=container.node,
            rack=container.rack,
            host=self._daemon.node.host,
            node_address=self._daemon.address,
            resources=container.resources,
            payload=launch.spec.payload,
            config=self._daemon.config,
            folder=run.folder,
            app_folder=folders.app(container.id),
            log_folder=folders.container_logs(container.id),
            nodes=launch.nodes,
        )
        for folder in (here.work_folder, here.app_folder, here.log_folder):
            folder.mkdir(parents=True, exist_ok=True)
        if not (owner := folders.owner_file(container.id)).exists():
            owner.write_text(launch.user)
        here.save()
        return here

    def _verdict(self, run: _Run, exited: Exited) -> Finished:
        code, reason, why = exited.exit_code, Reason.EXITED, ""
        if run.stop:
            reason, why = run.stop.reason, run.stop.diagnostics
        elif exited.launch_failure or (code and docker.failed_to_launch(run.folder)):
            reason, why = Reason.LAUNCH_FAILED, exited.launch_failure
        elif code and docker.ran_out_of_memory(run.folder):
            reason, why = Reason.OUT_OF_MEMORY, _too_much_memory(run.container, "more memory")
        elif code > 128 and code - 128 in signal.valid_signals():
            why = f"It was ended by a signal: {signal.strsignal(code - 128)}."
        if code and reason not in (Reason.STOPPED, Reason.PREEMPTED):
            why = f"{why}\n{self._stderr_tail(run.container.id)}".strip()
        return Finished(run.container, code, reason, why.encode(errors="replace").decode())

    def _stderr_tail(self, container_id: str) -> str:
        with suppress(OSError):
            size = (self._folders.container_logs(container_id) / "stderr").stat().st_size
            start = max(0, size - _STDERR_TAIL_BYTES)
            tail = self._folders.read_log(container_id, "stderr", start, _STDERR_TAIL_BYTES)
            return "..." * bool(start) + tail.decode(errors="replace")
        return ""

    def on_helper_news(self, news: Running | Exited) -> None:
        run = self._runs[news.container_id]
        if isinstance(news, Running):
            run.pid, run.identity = news.pid, processes.identify(news.pid)
            self.on_change(Started(run.container, run.pid))
            with suppress(OSError):
                (run.folder / _IDENTITY_FILE).write_text(run.identity)
        elif run.exit and not run.exit.done():
            run.exit.set_result(news)

    def on_helper_death(self) -> None:
        """Nobody is left to tell how these end, so they are ended now."""
        for id, run in self._runs.items():
            if run.exit and not run.exit.done():
                processes.kill_identified(run.identity)
                run.stop = run.stop or Stop(id, Reason.NODE_LOST, "The node's helper process died.")
                run.exit.set_result(Exited(id, NO_EXIT_CODE))

    async def enforce_limits(self) -> None:
        while True:
            await asyncio.sleep(self._settings.memory_check_s)
            if runs := [run for run in self._runs.values() if run.pid and not run.stop]:
                for stop in await asyncio.to_thread(list, map(self._inspect, runs)):
                    if stop:
                        self.stop(stop, at_once=True)

    def _inspect(self, run: _Run) -> Stop | None:
        id, limit = run.container.id, run.container.resources.memory_mb << 20
        run.resident_bytes = processes.resident_bytes(run.pid, limit)
        if run.resident_bytes > limit and not run.in_docker:
            used = f"{-(-run.resident_bytes >> 20)} MB of resident memory"
            return Stop(id, Reason.OUT_OF_MEMORY, _too_much_memory(run.container, used))
        logged = sum(file.st_size for _, file in plain_files(self._folders.container_logs(id)))
        if logged > self._settings.max_log_size:
            why = f"It wrote {logged >> 20} MB of logs, above yarn.max_log_size, and was killed."
            return Stop(id, Reason.EXITED, why)
        return None


def _too_much_memory(container: Container, used: str) -> str:
    return (
        f"Container {container.id} was killed: it used {used}, and its limit is "
        f"{container.resources.memory_mb} MB. Raise the memory_mb that it asks for."
    )


def _clear_away(folder: Path) -> None:
    """End what an earlier NodeManager left, in case its helper died with it."""
    with suppress(OSError, ValueError):
        processes.kill_identified((folder / _IDENTITY_FILE).read_text())
    docker.remove_leftovers(folder)
    remove_tree(folder)

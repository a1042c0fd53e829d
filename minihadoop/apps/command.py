"""Running one command in many containers: the application behind `minihadoop run`."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import msgspec
from msgspec.structs import replace

from minihadoop.common.errors import InvalidRequest
from minihadoop.hdfs.client import FileSystem
from minihadoop.yarn import checks
from minihadoop.yarn.client import (
    Application,
    ApplicationMaster,
    ApplicationReport,
    ApplicationSpec,
    ContainerSpec,
    Finished,
    Granted,
    LocalFile,
    LogChunk,
    Reason,
    Request,
    Resources,
    YarnClient,
    this_container,
)

_MASTER = Resources(cores=0, memory_mb=128)
_DEFAULT_MEMORY_MB = 1024
_ASKED_AHEAD = 2000  # with the next, it keeps the master small however many copies there are
_MAX_FAILURES_SHOWN = 10
_MAX_PLACES = 5000
_MAX_INTERRUPTIONS = 10  # of one copy, before it counts as failed
_MAX_LINE_BYTES = 1 << 20


class Command(msgspec.Struct, frozen=True):
    spec: ContainerSpec
    resources: Resources
    copies: int = 1
    places: Sequence[Sequence[str]] = ()  # the nodes that each copy prefers, repeating


def submit(
    client: YarnClient,
    spec: ContainerSpec,
    *,
    copies: int = 1,
    cores: int = 1,
    memory_mb: int | None = None,
    near: str | None = None,
    uploads: Mapping[str, LocalFile] | None = None,
    queue: str | None = None,
    name: str | None = None,
) -> Application:
    """`uploads` are like the spec's `files`, but lie on this machine."""
    uploads = uploads or {}
    checks.check_container(replace(spec, files={**spec.files, **uploads}))
    if memory_mb is None:
        halves = [node.capacity.memory_mb // 2 for node in client.nodes(running_only=True)]
        memory_mb = min([_DEFAULT_MEMORY_MB, *halves])
    staging = f"/tmp/run-{os.urandom(8).hex()}"
    with FileSystem(client.config, user=client.user) as fs:
        places = _block_nodes(fs, near, min(copies, _MAX_PLACES)) if near else []
        files = {name: replace(f, path=fs.stat(f.path).path) for name, f in spec.files.items()}
        try:
            files |= _stage(fs, uploads, staging)
            command = Command(
                replace(spec, files=files), Resources(cores, memory_mb), copies, places
            )
            master = ContainerSpec(entry=f"{__name__}:lead", payload=msgspec.json.encode(command))
            return client.submit(
                ApplicationSpec(
                    name or shlex.join(spec.command)[:80].encode(errors="replace").decode(),
                    master,
                    _MASTER,
                    queue=queue,
                    type="COMMAND",
                    max_attempts=1,  # a second master would repeat the copies that had finished
                    cleanup=[staging] if uploads else [],
                    container_resources=[command.resources],
                )
            )
        except BaseException:
            if uploads:
                fs.delete(staging, recursive=True, missing_ok=True)
            raise


def _stage(fs: FileSystem, uploads: Mapping[str, LocalFile], folder: str) -> dict[str, LocalFile]:
    staged = {}
    for number, (name, file) in enumerate(uploads.items()):
        staged[name] = replace(file, path=f"{folder}/{number}-{Path(name).name.replace(':', '_')}")
        fs.mkdir(folder, parents=True, exist_ok=True, permission=0o700)
        fs.put(file.path, staged[name].path)
    return staged


def _block_nodes(fs: FileSystem, path: str, limit: int) -> list[tuple[str, ...]]:
    top = fs.stat(path)
    files = (status for status in fs.walk(path) if not status.is_dir) if top.is_dir else [top]
    blocks = (block for file in files for block in fs.block_locations(file.path))
    if not (places := [block.nodes for block in islice(blocks, limit)]):
        raise InvalidRequest(f"{top.path} holds no data, so there is nothing to run near.")
    return places


def lead() -> None:
    """The master. It runs each copy once, or again if the cluster took its container away."""
    command = msgspec.json.decode(this_container().payload, type=Command)
    copy_in: dict[str, int] = {}
    interruptions = [0] * command.copies
    failures: list[tuple[int, Finished]] = []
    unasked = iter(range(command.copies))
    done = failed = 0

    def ask(copy: int) -> None:
        nodes = command.places[copy % len(command.places)] if command.places else ()
        master.request(Request(str(copy), command.resources, nodes=nodes))

    with ApplicationMaster() as master:
        for copy in islice(unasked, _ASKED_AHEAD):
            ask(copy)
        for event in master.events():
            if isinstance(event, Granted):
                copy_in[event.container.id] = int(event.request_id)
                env = {
                    "MINIHADOOP_INDEX": event.request_id,
                    "MINIHADOOP_COUNT": str(command.copies),
                }
                master.launch(event.container, replace(command.spec, env=env | command.spec.env))
                for copy in islice(unasked, 1):
                    ask(copy)
            elif isinstance(event, Finished):
                copy = copy_in.pop(event.container.id)
                if event.interrupted and interruptions[copy] < _MAX_INTERRUPTIONS:
                    interruptions[copy] += 1
                    print(f"Copy {copy} starts again. {event.diagnostics}")
                    ask(copy)
                    continue
                done += 1
                failed += not event.succeeded
                if not event.succeeded and len(failures) < _MAX_FAILURES_SHOWN:
                    failures.append((copy, event))
                master.report(done / command.copies)
                if done == command.copies:
                    code = max(failures[0][1].exit_code, 1) if failures else 0
                    master.finish(not failures, _explain(failures, failed), str(code).encode())


def _explain(failures: Sequence[tuple[int, Finished]], failed: int) -> str:
    """A line for each. The rest of its diagnostics is its stderr, which the user has seen."""
    lines = []
    for copy, end in failures:
        cause = end.diagnostics.partition("\n")[0]
        how = (
            f"exited with code {end.exit_code}."
            if end.reason is Reason.EXITED
            else f"failed. {cause}"
        )
        lines.append(f"Copy {copy} on {end.container.node} {how}")
    if more := failed - len(lines):
        lines.append(f"{more} more failed.")
    return "\n".join(lines)


def exit_code(report: ApplicationReport) -> int:
    """That of the first copy to fail."""
    return int(report.detail or 1)


def whole_lines(chunks: Iterator[LogChunk]) -> Iterator[LogChunk]:
    """Cut at line ends, so that the output of several containers can be interleaved."""
    partial: dict[tuple[str, str], LogChunk] = {}
    for chunk in chunks:
        key = (chunk.file.container_id, chunk.file.name)
        if earlier := partial.pop(key, None):
            chunk = chunk._replace(offset=earlier.offset, data=earlier.data + chunk.data)
        end = chunk.data.rfind(b"\n") + 1
        if len(chunk.data) - end > _MAX_LINE_BYTES:
            end = len(chunk.data)
        if end:
            yield chunk._replace(data=chunk.data[:end])
        if end < len(chunk.data):
            partial[key] = chunk._replace(offset=chunk.offset + end, data=chunk.data[end:])
    for chunk in partial.values():
        yield chunk._replace(data=chunk.data + b"\n")

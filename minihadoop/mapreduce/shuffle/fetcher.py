"""A reducer's side of the shuffle: gathering its run of every map's output on the local disk."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TypeAlias

from minihadoop.common.config import Config
from minihadoop.common.errors import MiniHadoopError
from minihadoop.common.rpc import channel, unpack
from minihadoop.mapreduce.context import Context
from minihadoop.mapreduce.counters import Standard
from minihadoop.mapreduce.records.runs import Run
from minihadoop.mapreduce.shuffle.layout import output_path, read_extents
from minihadoop.proto.mapreduce_pb2 import FetchRequest, Manifest, MapOutput, WorkerOrder
from minihadoop.proto.mapreduce_pb2_grpc import ShuffleStub

Inbox: TypeAlias = SimpleQueue[WorkerOrder]
Fetched = list[list[Run] | None]  # for each output asked for; None if it could not be had

_PARALLEL_NODES = 5
_OUTPUTS_PER_CALL = 1000
_TRIES = 2
_PAUSE_S = 0.5


class Fetcher:
    """Lives as long as its container, so that its reducers share the connections."""

    def __init__(self, config: Config, application: str, node: str, app_folder: Path) -> None:
        self._config = config
        self._application = application
        self._node = node
        self._app_folder = app_folder
        self._stubs: dict[str, ShuffleStub] = {}

    def gather(
        self,
        context: Context,
        inbox: Inbox,
        scratch: Path,
        give_up: Callable[[list[str]], None],
    ) -> list[Run]:
        """Fetch outputs as the master announces them in `inbox`, until every map's is here.

        The master is told through `give_up` of those that cannot be had, and makes them again.
        """
        runs: dict[int, Sequence[Run]] = {}
        wanted: dict[int, MapOutput] = {}
        failures: Counter[str] = Counter()
        context.add(Standard.REDUCE_SHUFFLE_BYTES, 0)
        with ThreadPoolExecutor(_PARALLEL_NODES) as pool:
            while len(runs) < context.maps:
                for news in _drain(inbox):
                    wanted |= {new.index: new for new in news.outputs if new.index not in runs}
                    empty = {index for index in news.empty_maps if index not in runs}
                    runs |= dict.fromkeys(empty, ())
                    for index in empty & wanted.keys():
                        del wanted[index]
                    context.add(Standard.SHUFFLED_MAPS, len(empty))
                by_node: dict[str, list[MapOutput]] = defaultdict(list)
                for output in wanted.values():
                    by_node[output.node].append(output)
                rounds = list(by_node.values())
                fetch = partial(self._fetch, context=context, scratch=scratch)
                hopeless = []
                for outputs, fetched in zip(rounds, pool.map(fetch, rounds), strict=True):
                    for output, found in zip(outputs, fetched, strict=True):
                        if found is not None:
                            runs[output.index] = found
                            _count(context, output, found)
                        else:
                            context.add(Standard.FAILED_SHUFFLE, 1)
                            failures[output.attempt] += 1
                            if failures[output.attempt] < _TRIES:
                                continue
                            hopeless.append(output.attempt)
                        del wanted[output.index]
                if hopeless:
                    give_up(hopeless)
                context.fraction_done = len(runs) / context.maps / 3
                context.progress()  # waiting for maps is not hanging
        return [run for index in sorted(runs) for run in runs[index]]

    def _fetch(self, outputs: list[MapOutput], context: Context, scratch: Path) -> Fetched:
        if outputs[0].node == self._node:
            return [self._in_place(output, context.index) for output in outputs]
        fetched: Fetched = []
        copies = scratch / f"from-{outputs[0].node}"
        for first in range(0, len(outputs), _OUTPUTS_PER_CALL):
            fetched += self._copy(outputs[first : first + _OUTPUTS_PER_CALL], copies, context)
        return fetched

    def _in_place(self, output: MapOutput, partition: int) -> list[Run] | None:
        path = output_path(self._app_folder, output.attempt)
        extents = read_extents(path, partition)
        return None if extents is None else [Run(path, *each, output.attempt) for each in extents]

    def _copy(self, outputs: list[MapOutput], path: Path, context: Context) -> Fetched:
        address, attempts = outputs[0].address, [output.attempt for output in outputs]
        if address not in self._stubs:
            self._stubs[address] = ShuffleStub(
                channel(self._config, address, "NodeManager", retry=False)
            )
        request = FetchRequest(
            application=self._application, partition=context.index, attempts=attempts
        )
        manifest = Manifest()
        with path.open("ab") as file:
            offset = file.tell()
            frames = self._stubs[address].Fetch(request)
            while True:
                try:
                    header, payload = unpack(Manifest, next(frames))
                except StopIteration:
                    break
                except (MiniHadoopError, OSError):  # the node's trouble, unlike a failed write
                    return [None] * len(outputs)
                manifest.MergeFrom(header)
                file.write(payload)
                context.progress()
        fetched: Fetched = []
        for attempt, output in zip(attempts, manifest.outputs, strict=True):
            runs = []
            for size in output.run_sizes:
                runs.append(Run(path, offset, size, attempt))
                offset += size
            fetched.append(None if output.missing else runs)
        return fetched


def _drain(inbox: Inbox) -> list[WorkerOrder]:
    news = []
    with suppress(Empty):
        news.append(inbox.get(timeout=_PAUSE_S))
        while True:
            news.append(inbox.get_nowait())
    return news


def _count(context: Context, output: MapOutput, runs: list[Run]) -> None:
    size = sum(run.size for run in runs)
    context.add(Standard.SHUFFLED_MAPS, 1)
    context.add(Standard.REDUCE_SHUFFLE_BYTES, size)
    context.shuffled[output.node] += size

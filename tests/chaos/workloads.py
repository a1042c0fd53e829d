"""The clients of a round. Each takes small steps in a thread, and tells the ledger of them."""

import logging
import random
import threading
import time
from collections import Counter
from contextlib import contextmanager
from itertools import count

from minihadoop import FileSystem, Job
from minihadoop.common.errors import MiniHadoopError
from minihadoop.mapreduce.errors import JobFailed
from tests.chaos.lab import BLOCK_SIZE
from tests.chaos.ledger import ABSENT, Prefix

log = logging.getLogger(__name__)

FILES, JOBS = "/files", "/jobs"

_FILES_KEPT = 6


class Client(threading.Thread):
    PAUSE_S = 0.25

    def __init__(self, name, seed, ledger, stopping):
        super().__init__(name=name, daemon=True)
        self.dice = random.Random(f"{seed} {name}")
        self.ledger = ledger
        self.fs = FileSystem()
        self.files = {}  # those whose content is certain, and that may so be changed again
        self.paths = (f"{FILES}/{name}/{number}" for number in count())
        self._stopping = stopping

    def run(self):
        while not self._stopping.wait(self.dice.uniform(0, 2 * self.PAUSE_S)):
            try:
                self.step()
            except (FileNotFoundError, FileExistsError) as error:
                self.ledger.object(f"a change was lost, or made twice: {error!r}")
            except (MiniHadoopError, OSError) as error:
                # It may yet take effect, so its files have been taken out of `files` for good.
                log.warning("%s was refused: %r", self.name, error)
                self.ledger.count(f"refused with {type(error).__name__}")
            except Exception as error:
                log.exception("%s crashed", self.name)
                self.ledger.object(f"a client crashed: {error!r}")

    def noise(self):
        size = self.dice.choice([100, 5000, BLOCK_SIZE, 2 * BLOCK_SIZE])
        return self.dice.randbytes(self.dice.choice([size, self.dice.randint(1, size)]))

    def take(self):
        path = self.dice.choice(list(self.files))
        return path, self.files.pop(path)

    def put(self, files):
        with self.ledger.change(files):
            self.fs.write_many(files)
        self.files |= files

    def delete(self):
        path, _ = self.take()
        with self.ledger.change({path: ABSENT}):
            self.fs.delete(path)


class Writer(Client):
    """Creates, replaces and deletes files: whole, in batches and as streams."""

    def step(self):
        choice = self.dice.random()
        if len(self.files) > _FILES_KEPT:
            self.delete()
        elif choice < 0.3:
            self.put({next(self.paths): self.noise() for _ in range(self.dice.randint(1, 3))})
        elif choice < 0.5 and self.files:
            self.put({self.take()[0]: self.noise()})
        else:
            path, data = next(self.paths), self.noise() + self.noise()
            with (
                self.ledger.change({path: data}, {path: Prefix(data, 0)}),
                self.fs.open(path, "xb") as file,
            ):
                file.write(data[: len(data) // 2])
                time.sleep(self.PAUSE_S)
                file.write(data[len(data) // 2 :])
            self.files[path] = data


class Appender(Client):
    """Appends with syncs, truncates, and now and then falls silent with its file open."""

    def step(self):
        if len(self.files) < 2:
            return self.put({next(self.paths): self.noise()})
        path, data = self.take()
        if len(data) > 4 * BLOCK_SIZE:
            data = data[: self.dice.randrange(len(data))]
            with self.ledger.change({path: data}):
                self.fs.truncate(path, len(data))
            self.files[path] = data
            return None
        with self._appending(path) as file:
            for _ in range(self.dice.randint(1, 4)):
                more = self.noise()[: BLOCK_SIZE // 2]
                before, data = len(data), data + more
                with self.ledger.change({path: data}, {path: Prefix(data, before)}):
                    file.write(more)
                    if self.dice.random() < 0.3:
                        file.flush()
                    file.sync()
                time.sleep(self.dice.uniform(0, 2 * self.PAUSE_S))
            if self.dice.random() < 0.15:
                file._end()  # as a killed writer leaves it: the NameNode must close the file
                return self.ledger.count("abandoned files")
        self.files[path] = data
        return None

    @contextmanager
    def _appending(self, path):
        self.fs.stat(path)  # appending would make a lost file anew
        with self.fs.open(path, "ab") as file:
            yield file


class Renamer(Client):
    PAUSE_S = 0.15

    def step(self):
        if len(self.files) < _FILES_KEPT:
            return self.put({next(self.paths): self.dice.randbytes(50)})
        source, data = self.take()
        replacing = self.dice.random() < 0.15
        target = self.take()[0] if replacing else next(self.paths)
        with self.ledger.move(source, target, data):
            self.fs.rename(source, target, overwrite=replacing)
        self.files[target] = data
        return None


class Reader(Client):
    PAUSE_S = 0.1

    def step(self):
        if paths := self.ledger.paths():
            path = self.dice.choice(paths[-self.dice.choice([10, 40, len(paths)]) :])
            self.ledger.witness(path, lambda: self.fs.read_bytes(path))


class Submitter(Client):
    """Counts words, in containers and sometimes inside the job's master."""

    PAUSE_S = 0.5

    def __init__(self, *arguments):
        super().__init__(*arguments)
        words = [f"w{self.dice.randrange(300)}" for _ in range(4000)]
        self.text = "".join(f"{' '.join(words[i : i + 100])}\n" for i in range(0, 4000, 100))
        self.expected = sorted(f"{word}\t{times}" for word, times in Counter(words).items())
        self.succeeded, self.failed = [], []
        self._outputs = (f"{JOBS}/out{number}" for number in count())

    def prepare(self):
        self.fs.write_bytes(f"{JOBS}/text", self.text.encode(), block_size=len(self.text) // 4 + 1)

    def step(self):
        def mapper(offset, line):
            time.sleep(0.1)
            return ((word, 1) for word in line.split())

        def reducer(word, counts):
            time.sleep(0.005)
            yield word, sum(counts)

        tuning = {"uber_max_size": self.dice.choice([0, 0, 0, 1 << 20])}
        job = Job(mapper, reducer, reducers=2, pack_small_files=False, tuning=tuning)
        output = next(self._outputs)
        try:
            result = job.run(f"{JOBS}/text", output)
        except JobFailed as error:
            log.warning("%s", error)
            self.failed.append(output)
            return self.ledger.count("failed jobs")
        self.succeeded.append(output)
        self.ledger.count("jobs")
        if result.counters["MAP_OUTPUT_RECORDS"] != 4000:
            self.ledger.object(f"wrong counters: {result}")
        return self.check(output)

    def check(self, output):
        names = [file.name for file in self.fs.listdir(output)]
        parts = [self.fs.read_bytes(f"{output}/{name}") for name in names if "part-" in name]
        lines = sorted(b"".join(parts).decode().splitlines())
        if names != ["_SUCCESS", "part-r-00000", "part-r-00001"] or lines != self.expected:
            self.ledger.object(f"wrong output: {output} holds {names}, with {len(lines)} lines")

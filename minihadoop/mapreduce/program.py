"""A job's code as a task needs it, and how it is packed for the journey and unpacked."""

import importlib
import io
import linecache
import marshal
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.formats import InputFormat
from minihadoop.mapreduce.job import Job, MapStep
from minihadoop.mapreduce.spec import PYTHON_VERSION, Code

# The module name of a file given to `minihadoop submit`.
JOB_MODULE = "__job__"
_SCRIPT_MODULES = ("__main__", JOB_MODULE)
_MODULES_FOLDER = ".job.modules"


@dataclass
class Source:
    """One input of a job, with the job's defaults filled in."""

    path: str
    format: InputFormat
    mappers: list[MapStep]


@dataclass
class Program:
    job: Job
    sources: list[Source]

    def functions(self) -> list[tuple[str, Any]]:
        mappers = [("mapper", mapper) for source in self.sources for mapper in source.mappers]
        return mappers + self.job.functions()

    def dumps(self) -> bytes:
        try:
            return _dumps(self)
        except Exception as error:
            raise InvalidJob(
                f"The job's {self._unpicklable_part()} cannot be sent to the cluster: {error}. "
                "Make locks, connections and open files inside the step, as in Mapper.setup."
            ) from None

    def _unpicklable_part(self) -> str:
        for role, step in self.functions():
            try:
                _dumps(step)
            except Exception:
                return f"{role} `{getattr(step, '__name__', type(step).__name__)}`"
        return "settings"


def check_python(code: Code) -> None:
    if code.python_version != PYTHON_VERSION:
        raise InvalidJob(
            f"The job was submitted from Python {code.python_version}, but runs on Python "
            f"{PYTHON_VERSION} ({sys.executable}). Name a matching one with Job(python=...)."
        )


def _install(code: Code) -> None:
    """Make this container able to import what the code needs, if that is not yet done."""
    folder = Path(_MODULES_FOLDER).absolute()
    if any(entry.endswith(_MODULES_FOLDER) for entry in sys.path):
        return
    check_python(code)
    for name, content in code.modules.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    # The working folder holds the job's side files, which may be modules too.
    sys.path[:0] = [str(folder), str(folder.parent), *code.sys_path]
    importlib.invalidate_caches()


def load(code: Code) -> Program:
    """A fresh copy of the program: what one task changes in it, the next does not see."""
    _install(code)
    unpickler = pickle.Unpickler(io.BytesIO(code.pickle))
    try:
        program: Program = unpickler.load()
    except ModuleNotFoundError as error:
        raise InvalidJob(
            f"The job needs the module `{error.name}`, which the nodes' Python does not have. "
            f"Install it there, or send it along with Job(packages=[{error.name!r}])."
        ) from None
    script_classes, sources = unpickler.load()
    for path, lines in sources.items():
        linecache.cache[path] = (0, None, lines, path)
    # With a name to find it by, a script's class need not be pickled along with every value.
    for kind in script_classes:
        module = sys.modules.setdefault(kind.__module__, type(sys)(kind.__module__))
        setattr(module, kind.__qualname__, kind)
    return program


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.script_classes: list[type] = []
        self.sources: dict[str, list[str]] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            # cloudpickle would drop the file's name. Tracebacks need it, and a notebook's lines.
            self.sources[value.co_filename] = linecache.getlines(value.co_filename)
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, type) and value.__module__ in _SCRIPT_MODULES:
            self.script_classes.append(value)
        return super().reducer_override(value)


def _dumps(value: object) -> bytes:
    stream = io.BytesIO()
    pickler = _Pickler(stream)
    pickler.dump(value)
    pickler.dump((list(pickler.script_classes), dict(pickler.sources)))
    return stream.getvalue()

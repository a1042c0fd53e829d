"""Choosing the Python files that travel with a job."""

import importlib.util
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import minihadoop
from minihadoop.common.units import format_size
from minihadoop.mapreduce.errors import InvalidJob
from minihadoop.mapreduce.program import Program
from minihadoop.mapreduce.spec import PYTHON_VERSION, Code

MAX_CODE_SIZE = 256 << 20

# What lies under these is installed, and expected to be on the nodes too.
_INSTALLED = tuple(
    f"{folder}/"
    for folder in (
        *site.getsitepackages(),
        site.getusersitepackages(),
        sysconfig.get_path("stdlib"),
        *minihadoop.__path__,
    )
)


def pack_code(program: Program, *, same_machine: bool) -> Code:
    """The program, the modules beside the files that define its steps, and the packages named."""
    files: dict[str, Path] = {}
    for root in dict.fromkeys(filter(None, (_root_of(step) for _, step in program.functions()))):
        files = dict(_modules_in(root)) | files
    for name in program.job.packages:
        files |= _package_files(name)
    pickle = program.dumps()
    size = len(pickle) + sum(path.stat().st_size for path in files.values())
    if size > MAX_CODE_SIZE:
        raise InvalidJob(
            f"The job's code, with the data that its functions refer to, is {format_size(size)}; "
            f"the limit is {format_size(MAX_CODE_SIZE)}. Pass large data as Job(files=...)."
        )
    return Code(
        pickle=pickle,
        python_version=PYTHON_VERSION,
        modules={name: path.read_bytes() for name, path in files.items()},
        sys_path=[str(Path(entry).absolute()) for entry in sys.path] if same_machine else [],
    )


def _root_of(step: object) -> Path | None:
    """The folder that the step's module is imported from, unless the module is installed."""
    while isinstance(step, partial):
        step = step.func
    if inspect.isfunction(step):
        names = step.__globals__
    else:
        kind = step if inspect.isclass(step) else type(step)
        names = getattr(sys.modules.get(kind.__module__), "__dict__", {})
    if not names:
        return None
    if not (file := names.get("__file__")):
        return Path.cwd() if names.get("__name__") == "__main__" else None  # as in a notebook
    path = Path(file).absolute()
    if str(path).startswith(_INSTALLED):
        return None
    package = names.get("__package__") or ""
    return path.parents[min(len(package.split(".")) if package else 0, len(path.parents) - 1)]


def _modules_in(root: Path) -> Iterator[tuple[str, Path]]:
    """The modules directly in `root`, and those of its packages that have been imported."""
    yield from _named(root.glob("*.py"), root)
    for folder in root.iterdir():
        package = sys.modules.get(folder.name)
        if str(folder) in getattr(package, "__path__", ()) and package is not minihadoop:
            yield from _named(folder.rglob("*.py"), root)


def _package_files(name: str) -> dict[str, Path]:
    found = importlib.util.find_spec(name.partition(".")[0])
    if not found or not (found.submodule_search_locations or found.has_location):
        raise InvalidJob(f"Cannot send the package {name!r}: this Python has no files for it.")
    if not found.submodule_search_locations:
        path = Path(str(found.origin))
        return {path.name: path}
    return {
        relative: path
        for folder in map(Path, found.submodule_search_locations)
        for relative, path in _named(folder.rglob("*"), folder.parent)
        if "__pycache__" not in path.parts
    }


def _named(paths: Iterable[Path], root: Path) -> Iterator[tuple[str, Path]]:
    return ((str(path.relative_to(root)), path) for path in paths if path.is_file())

"""How many workers an application gets, where, and how large."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from minihadoop.common.errors import InvalidRequest
from minihadoop.common.units import parse_size
from minihadoop.yarn.client import Resources

MASTER = Resources(cores=0, memory_mb=448)
_DEFAULT_HEAP_MB = 1024
_MIN_HEAP_MB = 480  # Spark refuses much less
# Beside an executor's heap, a container holds the worker, the executor's own code and buffers,
# and one Python process for each core.
_WORKER_MB = 320
_MIN_OVERHEAD_MB = 384
_PYTHON_MB = 192


class Workers(Struct, frozen=True):
    """Each runs one executor."""

    nodes: Sequence[str]  # those that can hold one
    count: int
    resources: Resources
    heap_mb: int


def size_workers(
    capacities: Mapping[str, Resources], share: float, ceiling: float, settings: Mapping[str, str]
) -> Workers:
    """One on each node, sized by the queue's `share`; fewer if they would pass its `ceiling`."""
    if not capacities:
        raise InvalidRequest("No node is running, so Spark has no room. See `minihadoop status`.")
    least_cores = min(each.cores for each in capacities.values())
    least_mb = min(each.memory_mb for each in capacities.values()) - MASTER.memory_mb
    most_cores = _number(settings, "spark.cores.max")
    cores = _number(settings, "spark.executor.cores") or max(1, int(least_cores * share))
    if most_cores and "spark.executor.cores" not in settings:
        cores = min(cores, max(1, most_cores // len(capacities)))

    def overhead_mb(heap_mb: int) -> int:
        usual_mb = max(_MIN_OVERHEAD_MB, heap_mb // 10) + _PYTHON_MB * cores
        return _WORKER_MB + (_megabytes(settings, "spark.executor.memoryOverhead") or usual_mb)

    heap_mb = _megabytes(settings, "spark.executor.memory")
    if "spark.executor.cores" not in settings:
        while cores > 1 and (heap_mb or _MIN_HEAP_MB) + overhead_mb(heap_mb) > least_mb:
            cores -= 1
    if not heap_mb:
        ample_mb = _DEFAULT_HEAP_MB * max(1, cores // 2)
        heap_mb = max(_MIN_HEAP_MB, min(ample_mb, int(least_mb * share) - overhead_mb(ample_mb)))
    if heap_mb < _MIN_HEAP_MB:
        raise InvalidRequest(f"An executor needs {_MIN_HEAP_MB}m of memory or more.")

    size = Resources(cores, heap_mb + overhead_mb(heap_mb))
    if not (nodes := [name for name, room in capacities.items() if size.fits_in(room)]):
        raise InvalidRequest(
            f"A Spark worker needs {size}, and the largest node has {max(capacities.values())}. "
            "Lower --executor-memory or --executor-cores, or raise the nodes' memory_mb and cores."
        )
    total = sum(capacities.values(), Resources(0, 0))
    allowed = min(
        int(total.cores * ceiling) // cores,
        (int(total.memory_mb * ceiling) - MASTER.memory_mb) // size.memory_mb,
        most_cores // cores if most_cores else len(nodes),
        _number(settings, "spark.executor.instances") or len(nodes),
        len(nodes),
    )
    return Workers(nodes, max(1, allowed), size, heap_mb)


def _number(settings: Mapping[str, str], key: str) -> int:
    text = settings.get(key, "0").strip()
    if not text.isdecimal():
        raise InvalidRequest(f"{key} must be a whole number, not {text!r}.")
    return int(text)


def _megabytes(settings: Mapping[str, str], key: str) -> int:
    text = settings.get(key, "0").strip()
    try:
        return int(text) if text.isdecimal() else parse_size(text) >> 20 or 1
    except ValueError:
        raise InvalidRequest(f"{key} must be a size such as 512m or 2g, not {text!r}.") from None

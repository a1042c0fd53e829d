"""How a task divides its container's memory."""

from dataclasses import dataclass

from minihadoop.common.config.mapreduce import MapReduceConfig
from minihadoop.mapreduce.records.batch import ROW_OVERHEAD
from minihadoop.mapreduce.records.byte_sort import MAX_ROWS

# Python, Arrow and the buffers of HDFS, before any record is held.
_BASE_MB = 100
_MIN_CHUNK, _MAX_CHUNK = 256 << 10, 1 << 20


@dataclass(frozen=True)
class Budget:
    """Sizes are batch weights. Sorting takes up to three times the weight of what is sorted."""

    spill: int  # the map output that is sorted at once
    chunk: int  # the unit in which runs are written and read
    slice: int  # the sorted records that a reducer is handed at once
    merge_width: int

    @classmethod
    def of(cls, memory_mb: int, tuning: MapReduceConfig) -> "Budget":
        spill = tuning.sort_buffer_size or (max(memory_mb - _BASE_MB, 20) << 20) // 5
        spill = min(spill, MAX_ROWS * ROW_OVERHEAD // 2)
        # A merge holds a few chunks of each run. Small chunks cost more than a second pass does.
        chunks = spill // 2
        chunk = min(max(chunks // tuning.merge_width, _MIN_CHUNK), _MAX_CHUNK, max(1, chunks // 4))
        width = max(2, min(tuning.merge_width, chunks // chunk))
        return cls(spill, chunk, 4 * chunk, width)

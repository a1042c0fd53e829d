"""How a task divides its container's memory."""

from dataclasses import dataclass

from minihadoop.common.config.mapreduce import MapReduceConfig
from minihadoop.mapreduce.records.batch import ROW_OVERHEAD
from minihadoop.mapreduce.records.sorting import MAX_ROWS

# Python, Arrow and the buffers of HDFS, before any record is held.
_BASE_MB = 100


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
        # A merge holds up to three chunks of each run.
        chunk = max(1, min(spill // (3 * tuning.merge_width), 1 << 20))
        return cls(spill, chunk, min(8 * chunk, 4 << 20), tuning.merge_width)

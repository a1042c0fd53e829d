"""The `mapreduce` section of the config: defaults for every job."""

from typing import Annotated

import msgspec

from minihadoop.common.config.section import Count, Fraction, Seconds, Section, Size


class MapReduceConfig(Section, frozen=True):
    # Left out, a task gets 1024 MB, or its share of the smallest node if that is less.
    task_memory_mb: Count | None = None
    master_memory_mb: Count = 512
    max_attempts: Count = 4
    # Failures of a job's tasks on one node before the job avoids it.
    max_node_failures: Count = 3
    # A task that shows no progress for this long is taken as hung.
    task_timeout_s: Seconds = 600.0
    # The share of maps that must finish before reducers are asked for.
    reduce_slowstart: Fraction = 0.05
    speculation: bool = True
    # No attempt younger than this gets a twin.
    speculation_after_s: Seconds = 10.0
    # A job with no more input than this, in few tasks, runs inside its master.
    uber_max_size: Size = Size(1 << 20)
    # How much map output is sorted at once. Left out, it is a fifth of the task's free memory.
    sort_buffer_size: Size | None = None
    # The most runs that a reducer merges in one pass.
    merge_width: Annotated[int, msgspec.Meta(ge=2)] = 100
    history_max_jobs: Count = 1000
    history_retention_s: Seconds = 7 * 24 * 3600.0

"""A running job's progress, on a terminal."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from minihadoop.mapreduce.client.running import JobResult, RunningJob


def wait_showing_progress(job: RunningJob) -> JobResult:
    bars = Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        transient=True,
    )
    with bars:
        maps, reduces = (bars.add_task(name, total=1, note="") for name in ("map", "reduce"))
        for status in job.watch():
            for bar, tasks in ((maps, status.maps), (reduces, status.reduces)):
                note = f"{tasks.done} of {tasks.total} done, {tasks.running} running"
                bars.update(bar, completed=tasks.progress, note=note, visible=bool(tasks.total))
            if not status.maps.total:
                bars.update(maps, note=status.waiting_reason or job.id, visible=True)
    return job.wait()

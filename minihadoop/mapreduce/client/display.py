"""A running job's progress, on a terminal."""

from statistics import fmean

from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from minihadoop.mapreduce.client.running import JobResult, RunningJob


def progress_bars() -> Progress:
    return Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        transient=True,
    )


def wait_showing_progress(job: RunningJob) -> JobResult:
    with progress_bars() as bars:
        maps, reduces = (bars.add_task(name, total=1, note="") for name in ("map", "reduce"))
        for status in job.watch():
            for bar, tasks in ((maps, status.maps), (reduces, status.reduces)):
                note = f"{tasks.done} of {tasks.total} done, {tasks.running} running"
                bars.update(bar, completed=tasks.progress, note=note, visible=bool(tasks.total))
            if not status.maps.total:
                bars.update(maps, note=status.waiting_reason or job.id, visible=True)
    return job.wait()


def wait_on_one_bar(job: RunningJob, bars: Progress) -> JobResult:
    """For a job among others. Its bar gives way to a line of text when it succeeds."""
    bar = bars.add_task(escape(job.name), total=1, note=job.id)
    for status in job.watch():
        phases = [each.progress for each in (status.maps, status.reduces) if each.total]
        bars.update(bar, completed=fmean(phases or [0]), note=status.waiting_reason or job.id)
    bars.remove_task(bar)
    result = job.wait()
    bars.console.print(
        f"{job.id} ({job.name}) succeeded in {result.elapsed_s:.2f} s",
        markup=False,
        highlight=False,
    )
    return result

"""A running job in Hadoop's log lines, which people know and which tools such as mrjob parse."""

import sys
from datetime import datetime

from minihadoop.common.config import load_config
from minihadoop.mapreduce.client.running import JobResult, RunningJob
from minihadoop.mapreduce.counters import Counters
from minihadoop.proto.mapreduce_pb2 import FAILED, KILLED, RUNNING, JobStatus

_JOB = "mapreduce.Job"


def log(level: str, logger: str, message: str) -> None:
    time = datetime.now().isoformat(" ", "milliseconds").replace(".", ",")
    print(f"{time} {level} {logger}: {message}", file=sys.stderr, flush=True)


def log_submitted(job: RunningJob) -> None:
    config = load_config()
    console = config.web.console_url(tls=config.tls)
    log("INFO", "impl.YarnClientImpl", f"Submitted application {job.application.id}")
    log("INFO", _JOB, f"The url to track the job: {console}jobs/{job.id}")
    log("INFO", _JOB, f"Running job: {job.id}")


def wait_logging(job: RunningJob) -> JobResult:
    """Follow the job to its end; Ctrl-C kills it. A JobFailed from here has been logged."""
    account = _Account(job.id)
    with job:
        log_submitted(job)
        for status in job.watch():
            for message in account.news(status):
                log("INFO", _JOB, message)
        return job.wait()


class _Account:
    """Says each thing once."""

    def __init__(self, job_id: str) -> None:
        self._job_id = job_id
        self._attempts: set[str] = set()
        self._errors: set[str] = set()
        self._progress = self._waiting = ""

    def news(self, status: JobStatus) -> list[str]:
        news = []
        if status.waiting_reason and status.waiting_reason != self._waiting:
            news.append(f"Job {self._job_id} is waiting: {status.waiting_reason}")
        self._waiting = status.waiting_reason
        if status.maps.total or status.reduces.total:
            if not self._progress:
                news.append(f"Job {self._job_id} running in uber mode : {str(status.uber).lower()}")
            maps, reduces = (int(100 * each.progress) for each in (status.maps, status.reduces))
            if (progress := f" map {maps}% reduce {reduces}%") != self._progress:
                news.append(progress)
            self._progress = progress
        for attempt in status.failed_attempts:
            if attempt.id not in self._attempts:
                error = "as above" if attempt.error in self._errors else attempt.error
                news.append(f"Task Id : {attempt.id}, Status : FAILED\nError: {error}")
                self._attempts.add(attempt.id)
                self._errors.add(attempt.error)
        if status.state != RUNNING:
            news += [self._ending(status), str(Counters(status.counters))]
        return news

    def _ending(self, status: JobStatus) -> str:
        state = {FAILED: "FAILED", KILLED: "KILLED"}.get(status.state)
        if not state:
            return f"Job {self._job_id} completed successfully"
        summary, _, details = status.error.partition("\n")
        cause = f"{summary} see above." if details in self._errors else status.error
        return f"Job {self._job_id} failed with state {state} due to: {cause}"

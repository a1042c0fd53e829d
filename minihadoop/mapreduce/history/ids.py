"""Hadoop's ids of jobs, tasks and attempts. Each holds its parent's."""

import re

from minihadoop.common.errors import InvalidRequest


def job_id(text: str) -> str:
    """The id of a job, given that or its application's."""
    if not (found := re.fullmatch(r"(?:job|application)_(\d+)_(\d{1,18})", text.strip())):
        raise InvalidRequest(
            f"JobId string : {text} is not properly formed. Job ids look like "
            "job_1700000000000_0001; `mapred job -list all` shows them."
        )
    return f"job_{found[1]}_{int(found[2]):04}"


def application_id(job: str) -> str:
    return "application_" + job.removeprefix("job_")


def task_id(attempt: str) -> str:
    return "task_" + attempt.removeprefix("attempt_").rpartition("_")[0]


def attempt_prefix(job: str, of: str) -> str:
    """How the attempts' ids begin, for all of a job (""), "m", "r", a task or an attempt."""
    if of in ("m", "r"):
        return f"attempt_{job.removeprefix('job_')}_{of}_"
    return f"attempt_{of.removeprefix('task_')}_" if of.startswith("task_") else of

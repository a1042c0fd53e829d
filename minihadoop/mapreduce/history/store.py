"""The history on disk: one SQLite file. Any one thread at a time may use it.

A write survives the server's death at once, and a power cut from the next checkpoint on. No job
waits for a sync: a master runs again what it cannot recall, and YARN tells how each job ended.
"""

import copy
import logging
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from minihadoop.common.config.mapreduce import MapReduceConfig
from minihadoop.mapreduce.history import accounts
from minihadoop.mapreduce.history.accounts import Account
from minihadoop.mapreduce.history.errors import HistoryUnavailable
from minihadoop.mapreduce.spec import job_id_of
from minihadoop.proto.history_pb2 import AttemptPage, JobQuery, JobRecord, JobUpdate
from minihadoop.proto.mapreduce_pb2 import RUNNING, AttemptRecord
from minihadoop.yarn.reports import ApplicationReport

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
PAGE_SIZE = 1 << 20

_SCHEMA = f"""
BEGIN;
CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    user TEXT NOT NULL,
    running INTEGER NOT NULL,
    submitted_at REAL NOT NULL,
    settled_at REAL,
    record BLOB NOT NULL
);
CREATE INDEX jobs_by_age ON jobs (settled_at);
CREATE TABLE attempts (
    job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    id TEXT NOT NULL,
    running INTEGER NOT NULL,
    record BLOB NOT NULL,
    PRIMARY KEY (job, id)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Store:
    def __init__(self, path: Path, limits: MapReduceConfig) -> None:
        self._limits = limits
        try:
            self._db = _open(path)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode not in _DAMAGE:
                raise HistoryUnavailable(f"Cannot open {path}: {error}.") from None
            # A cluster must not stay down for its history's sake.
            aside = f"damaged-{time.time_ns()}"
            log.error(
                "%s is damaged (%s). It is now %s.*, and history starts anew", path, error, aside
            )
            for file in list(path.parent.glob(f"{path.name}*")):
                file.rename(file.with_name(f"{aside}.{file.name}"))
            self._db = _open(path)

    def close(self) -> None:
        self._db.close()

    def record(self, update: JobUpdate) -> None:
        known = self.account(update.job.id)
        if not (account := accounts.told_by_master(known, update.job)):
            return
        job = account.job
        with self._db:
            self._put(account)
            if known and 0 < known.job.master_attempt < job.master_attempt:
                self._cut_short(job.id, "Its master was replaced.", update.job.started_at)
            self._put_attempts(job.id, update.attempts)
            if account.settled:
                self._end_attempts(job)

    def follow(self, report: ApplicationReport, now: float) -> None:
        known = self.account(job_id_of(report.id))
        if (account := accounts.told_by_yarn(known, report)) != known:
            self._replace(account, now)

    def give_up(self, job_id: str, now: float) -> None:
        """YARN does not know the job."""
        if (known := self.account(job_id)) and not known.settled:
            self._replace(accounts.forgotten_by_yarn(known, now), now)

    def expire(self, now: float) -> None:
        with self._db:
            self._db.execute(
                """DELETE FROM jobs WHERE rowid IN (
                    SELECT rowid FROM jobs WHERE settled_at < :oldest UNION ALL
                    SELECT * FROM (SELECT rowid FROM jobs WHERE settled_at NOT NULL
                                   ORDER BY settled_at DESC LIMIT -1 OFFSET :most))""",
                {
                    "oldest": now - self._limits.history_retention_s,
                    "most": self._limits.history_max_jobs,
                },
            )

    def account(self, job_id: str) -> Account | None:
        query = "SELECT record, settled_at FROM jobs WHERE id = ?"
        row = self._db.execute(query, [job_id]).fetchone()
        return Account(JobRecord.FromString(row[0]), row[1] is not None) if row else None

    def unsettled(self) -> list[str]:
        return [id for (id,) in self._db.execute("SELECT id FROM jobs WHERE settled_at IS NULL")]

    def summaries(self, query: JobQuery) -> list[JobRecord]:
        rows = self._db.execute(
            """SELECT record FROM jobs WHERE ? IN ('', user) AND running >= ?
               ORDER BY submitted_at DESC, id DESC LIMIT ?""",
            [query.user, query.running_only, query.limit or -1],
        )
        return [_summary(record) for (record,) in rows]

    def attempts(self, job_id: str, prefix: str = "", after: str = "") -> AttemptPage:
        """One page of those whose ids begin with `prefix` and come after `after`."""
        query = """SELECT record FROM attempts
                   WHERE job = ? AND id >= ? AND id < ? ORDER BY id"""
        least = max(prefix, after and after + "\1")
        page, size = AttemptPage(), 0
        with closing(self._db.execute(query, [job_id, least, prefix + "\x7f"])) as rows:
            for (record,) in rows:
                page.attempts.add().MergeFromString(record)
                if (size := size + len(record)) >= PAGE_SIZE:
                    break
        return page

    def _replace(self, account: Account, now: float) -> None:
        with self._db:
            self._put(account)
            if account.settled:
                self._end_attempts(account.job)
                self.expire(now)

    def _put(self, account: Account) -> None:
        job = account.job
        self._db.execute(
            """INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
               SET running = excluded.running, submitted_at = excluded.submitted_at,
                   settled_at = excluded.settled_at, record = excluded.record""",
            [
                job.id,
                job.user,
                job.status.state == RUNNING,
                job.submitted_at,
                job.finished_at if account.settled else None,
                job.SerializeToString(),
            ],
        )

    def _put_attempts(self, job_id: str, attempts: Iterable[AttemptRecord]) -> None:
        # An update that was delayed on its way must not bring an attempt back to life.
        self._db.executemany(
            """INSERT INTO attempts VALUES (?, ?, ?, ?) ON CONFLICT (job, id) DO UPDATE
               SET (running, record) = (excluded.running, excluded.record)
               WHERE running OR NOT excluded.running""",
            [(job_id, a.id, a.state == RUNNING, a.SerializeToString()) for a in attempts],
        )

    def _end_attempts(self, job: JobRecord) -> None:
        self._cut_short(job.id, "The job ended before its master reported on it.", job.finished_at)

    def _cut_short(self, job_id: str, why: str, now: float) -> None:
        rows = self._db.execute("SELECT record FROM attempts WHERE job = ? AND running", [job_id])
        running = [AttemptRecord.FromString(record) for (record,) in rows]
        self._put_attempts(job_id, (accounts.cut_short(each, why, now) for each in running))


def _open(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, check_same_thread=False)
    try:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise HistoryUnavailable(
                f"{path} has format {version}, from a later minihadoop; this one reads up to "
                f"{FORMAT_VERSION}. Upgrade, or move the file away to start with no history."
            )
        db.executescript(
            """PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
               PRAGMA journal_size_limit = 8388608; PRAGMA foreign_keys = ON;"""
        )
        if not version:
            db.executescript(_SCHEMA)
        db.execute("SELECT sum(length(record)) FROM jobs").fetchone()  # finds most damage
    except BaseException:
        db.close()
        raise
    return db


def _summary(record: bytes) -> JobRecord:
    job = JobRecord.FromString(record)
    job.ClearField("settings")
    job.status.ClearField("counters")
    job.status.ClearField("failed_attempts")
    return copy.copy(job)  # cleared fields keep their memory

"""Polling Slurm's accounting, so that each run is charged once, however late it is reported."""

import time
from functools import partial
from typing import Any, NamedTuple

from tenure.authority.connectors import passes
from tenure.authority.reading import Record
from tenure.authority.usage.recording import record_runs
from tenure.connectors.claims import Claim
from tenure.connectors.slurm.commands import Slurm
from tenure.contract.usage import MAX_RUNS
from tenure.core.ledger.jobs import JobRun
from tenure.core.times import DAY, MINUTE

_FIRST_WINDOW = DAY
# How long slurmctld gets to deliver what it kept while slurmdbd was away.
_SETTLING_TIME = 10 * MINUTE
_MOST_ASKED_AGAIN = 2000


class Cursor(NamedTuple):
    """A window starts at `settled`: a poll that another followed at least a settling time ago."""

    settled: int
    latest: int
    # The jobs that hold budget, whose ends must not be missed.
    running: list[str]

    def advanced(self, now: int, running: list[str]) -> "Cursor":
        if now - self.latest < _SETTLING_TIME:
            return self._replace(running=running)
        return Cursor(self.latest, now, running)


class Charged(NamedTuple):
    jobs: int
    reported: set[str]
    errors: list[str]


def charge(slurm: Slurm, claim: Claim, cluster: Record, stored: Any) -> Charged:
    # Slurm's history goes by the real clock, whichever the authority has been given.
    now = int(time.time())
    cursor = Cursor(*stored) if stored else Cursor(now - _FIRST_WINDOW, now, [])
    rows = list(slurm.runs(min(cursor.settled, now) - MINUTE))
    missing = set(cursor.running).difference(row.id for row in rows if isinstance(row, JobRun))
    asked_again = sorted(missing)[:_MOST_ASKED_AGAIN]
    if asked_again:
        rows += slurm.runs(None, asked_again)
    runs = [row for row in rows if isinstance(row, JobRun) and row.has_started]
    errors = [
        f"sacct: A job is not charged: {row[1]}" for row in rows if not isinstance(row, JobRun)
    ]
    count = 0
    for first in range(0, len(runs), MAX_RUNS):
        batch = runs[first : first + MAX_RUNS]
        recorded = claim.write(partial(record_runs, cluster=cluster, runs=batch, hold=True))
        count += recorded.new + recorded.updated
        errors += [f"Job {label} is too large to be charged." for label in recorded.too_large]
    running = {run.id for run in runs if not run.is_finished} | missing.difference(asked_again)
    if (advanced := list(cursor.advanced(now, sorted(running)))) != stored:
        claim.write(lambda tx: passes.store_cursor(tx, cluster.id, advanced))
    return Charged(count, {run.id for run in runs}, errors)

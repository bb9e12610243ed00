"""Polling Slurm's accounting, so that each run is charged once, however late it is reported."""

from collections.abc import Set
from functools import partial
from typing import NamedTuple

from tenure.authority import Authority
from tenure.authority.connectors import passes
from tenure.authority.reading import Reading, Record
from tenure.authority.usage.job_rows import recorded_until
from tenure.authority.usage.recording import record_runs
from tenure.authority.writing import Writing
from tenure.connectors.claims import Claim
from tenure.connectors.slurm.commands import Slurm
from tenure.core.batches import batched
from tenure.core.ledger.jobs import CLOCKS_DIFFER_BY, JobRun
from tenure.core.times import DAY, MINUTE

_LONGEST_FIRST_WINDOW = 31 * DAY
# How long slurmctld gets to deliver what it kept while slurmdbd was away.
_SETTLING_TIME = 10 * MINUTE
_MOST_ASKED_AGAIN = 2000
# Few enough that other writers hardly wait.
_RUNS_AT_ONCE = 1000


class Cursor(NamedTuple):
    """A window starts at `settled`: a poll that another followed at least a settling time ago."""

    settled: int
    latest: int
    # The jobs that hold budget, whose ends must not be missed, each with its `_terms`.
    running: dict[str, str]

    def advanced(self, now: int) -> "Cursor":
        return self if now - self.latest < _SETTLING_TIME else Cursor(self.latest, now, {})


class Charged(NamedTuple):
    jobs: int
    reported: set[str]
    errors: list[str]


def first_cursor(tx: Reading, cluster_id: str, now: int) -> Cursor:
    """It goes on from where the imported history ends."""
    since = min(recorded_until(tx, cluster_id) or now, now) - DAY
    return Cursor(max(since, now - _LONGEST_FIRST_WINDOW), now, {})


def charge(
    authority: Authority, slurm: Slurm, claim: Claim, cluster: Record, live: Set[str]
) -> Charged:
    """`live` has the jobs that slurmctld showed as running a moment ago."""
    now, stored = authority.read(lambda tx: (tx.now, passes.cursor_of(tx, cluster.id)))
    if stored:
        cursor = Cursor(*stored)
    else:
        cursor = authority.read(lambda tx: first_cursor(tx, cluster.id, now))
    rows = list(slurm.runs(min(cursor.settled, now) - CLOCKS_DIFFER_BY))
    missing = sorted(cursor.running.keys() - {row.id for row in rows if isinstance(row, JobRun)})
    if missing:
        rows += slurm.runs(None, missing[:_MOST_ASKED_AGAIN])
    runs = [row for row in rows if isinstance(row, JobRun) and row.has_started]
    # For its first seconds a job may have a start, and yet be pending with no size.
    runs = [run for run in runs if run.state != "PENDING"]
    # After an outage, slurmdbd hears of a job's end late, and counts its time up until then.
    unsure = {run.id for run in runs if run.end is None and (run.is_finished or run.id not in live)}
    runs = [run for run in runs if run.end is not None or run.id not in unsure]
    cursor = cursor.advanced(now)
    # Each report of a running job adds to the ledger, and its hold covers the time in between.
    news = [run for run in runs if run.is_finished or cursor.running.get(run.id) != _terms(run)]
    count, errors = _record(claim, cluster, news)
    errors += [f"A job is not charged: {row[1]}" for row in rows if not isinstance(row, JobRun)]
    running = dict.fromkeys([*missing[_MOST_ASKED_AGAIN:], *sorted(unsure)], "")
    running |= {run.id: _terms(run) for run in runs if not run.is_finished}
    document = list(cursor._replace(running=running))
    if document != stored:
        claim.write(lambda tx: passes.store_cursor(tx, cluster.id, document))
    return Charged(count, {run.id for run in runs}, errors)


def distrust_latest_poll(tx: Writing, cluster_id: str) -> None:
    """Slurm has failed within its settling time, so what it owed then may still be on its way."""
    if stored := passes.cursor_of(tx, cluster_id):
        cursor = Cursor(*stored)
        passes.store_cursor(tx, cluster_id, list(cursor._replace(latest=cursor.settled)))


def _record(claim: Claim, cluster: Record, runs: list[JobRun]) -> tuple[int, list[str]]:
    count, errors = 0, []
    for batch in batched(runs, _RUNS_AT_ONCE):
        recorded = claim.write(partial(record_runs, cluster=cluster, runs=batch, hold=True))
        count += recorded.new + recorded.updated
        errors += [f"Job {label} is too large to be charged." for label in recorded.too_large]
    return count, errors


def _terms(run: JobRun) -> str:
    """What changes when a running job needs another hold."""
    return f"{run.submit}+{run.time_limit}"
